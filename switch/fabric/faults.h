/*
 * Lets a driver decide which frames the random faults take: a link's or a port's loss and
 * duplicates, and a rule that drops or corrupts only some. A replay thus loses what a lab lost. The
 * worker only.
 */
#pragma once

#include "dataplane/api/rule.h"
#include "switch/fabric/backend.h"

enum fault_kind {
	FAULT_LOSS,
	FAULT_DUPLICATE,
	FAULT_RULE,
};

/* A frame that meets such a fault. */
struct fault {
	const struct port *sender, *receiver;
	const struct rte_mbuf *frame;
	enum fault_kind kind;
	double share;            /* of loss or duplicates */
	const struct rule *rule; /* for FAULT_RULE */
};

/* Its functions must not call the fabric. */
struct fault_source {
	/* `takes` is what the fabric has drawn, and may stay so. */
	void (*override)(struct fault_source *source, const struct fault *fault, bool *takes);
	/* For each frame that a switch sends to a host: why to drop it, or DROP_REASON_COUNT. */
	enum drop_reason (*last_hop)(struct fault_source *source, const struct port *sender,
				     const struct rte_mbuf *frame);
};

static inline void faults_override(const struct fault *fault, bool *takes)
{
	struct fault_source *source = fabric_node_of(fault->sender->node)->faults;

	if (unlikely(source) && frame_is_counted(fault->frame))
		source->override(source, fault, takes);
}

/* NULL unless there is one, and the port is plugged and leads from a switch to a host. */
static inline struct fault_source *faults_last_hop_source(const struct port *port)
{
	if (!port || !port->node || !port->is_link || likely(!fabric_node_of(port->node)->faults))
		return NULL;

	struct fabric_node *owner = fabric_node_of(port->node);

	return !port->is_nic_link && owner->all[port->far].node.config.is_nic ? owner->faults
									      : NULL;
}
