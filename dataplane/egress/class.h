/* Chooses a frame's egress class at a port. Inline, for the fast path. No state. */
#pragma once

#include "dataplane/egress/queue.h"

/* Our own feedback cannot be given a DSCP of its own, so it keeps its class, as trees do. */
static inline bool class_follows_dscp(const struct frame_meta *meta)
{
	return meta->is_ip && meta->traffic != TRAFFIC_TREE &&
	       !(meta->traffic == TRAFFIC_PEER && meta->feedback);
}

/*
 * Only switches may use the feedback and reduce classes of a switch, or any host could starve a
 * tree.
 */
static inline enum egress_class class_choose(const struct node *node, const struct port *out,
					     struct batch batch)
{
	const struct frame_meta *meta = batch_meta(batch);
	const struct settings *settings = &node->config.settings;
	bool was_trimmed = meta->dscp == WIRE_DSCP_TRIMMED || meta->dscp == WIRE_DSCP_TRIMMED_LAST;

	if (meta->traffic == TRAFFIC_TREE && node->config.is_nic)
		return meta->feedback ? CLASS_FEEDBACK : CLASS_REDUCE;
	if (meta->class != CLASS_DEFAULT)
		return meta->class;
	if (unlikely(out->has_qos) && class_follows_dscp(meta) &&
	    node->qos.class_of_dscp[meta->dscp])
		return node->qos.class_of_dscp[meta->dscp];
	if (settings->feedback_priority && (meta->feedback || (was_trimmed && meta->unordered)))
		return CLASS_PRIORITY;
	if (queue_is_trimmable(node, out, batch.frames[0]))
		return CLASS_TRIMMABLE;
	return out->is_nic_link && meta->hops ? CLASS_TRANSIT : CLASS_DEFAULT;
}
