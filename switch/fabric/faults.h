/*
 * Lets a driver decide which frames the random faults lose: a link's or a port's loss, and a rule
 * that drops or corrupts only some. A replay thus loses what a lab lost. The worker only.
 */
#pragma once

#include "dataplane/api/rule.h"
#include "switch/fabric/backend.h"

/* A frame that meets such a fault. */
struct fault {
	const struct port *sender, *receiver;
	const struct rte_mbuf *frame;
	const struct rule *rule; /* or NULL for loss */
	double loss;
};

struct fault_source {
	/* `loses` is what the fabric has drawn, and may stay so. It must not call the fabric. */
	void (*override)(struct fault_source *source, const struct fault *fault, bool *loses);
};

/* For what the node sends. The source is borrowed. */
static inline void faults_set_source(struct node *node, struct fault_source *source)
{
	fabric_node_of(node)->faults = source;
}

static inline void faults_override(const struct fault *fault, bool *loses)
{
	struct fault_source *source = fabric_node_of(fault->sender->node)->faults;

	if (unlikely(source) && frame_is_counted(fault->frame))
		source->override(source, fault, loses);
}
