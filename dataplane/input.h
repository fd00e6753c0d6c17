/* Where frames enter a node. These functions take the frames. The node's worker only. */
#pragma once

#include "dataplane/state/node.h"

/* The two halves of node_receive, for frames that wait in between. The first is for access ports.
 */
void node_classify(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count);
void node_receive_classified(struct node *node, struct port *port, struct rte_mbuf **frames,
			     unsigned count, uint64_t now_ns);

/* Up to FRAME_BURST frames from one port. */
static inline void node_receive(struct node *node, struct port *port, struct rte_mbuf **frames,
				unsigned count, uint64_t now_ns)
{
	if (!port->is_link)
		node_classify(node, port, frames, count);
	node_receive_classified(node, port, frames, count, now_ns);
}

/* For a frame that was received earlier, or by another shard. */
void input_forward(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns);
/* Forwards the frames that the reorder buffer has released. */
void input_forward_resequenced(struct node *node, uint64_t now_ns);
