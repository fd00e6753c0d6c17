/* Gives a node a source of faults (faults.h). The worker only. */
#pragma once

#include "switch/fabric/faults.h"
#include "switch/fabric/link.h"

/* For what the node sends. The source is borrowed. */
static inline void faults_attach(struct node *node, struct fault_source *source)
{
	fabric_node_of(node)->faults = source;
	for (unsigned slot = 0; slot < node->link_count; slot++) {
		struct cable *cable = &link_end_of_port(node->slots[slot])->cable;

		cable_configure(cable, cable->flight.limit);
	}
}
