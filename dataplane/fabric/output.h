/*
 * Unicast output: the FIB gives the next-hop group of a frame's target node, ECMP picks a next hop,
 * and the frame's metadata picks the class. These functions take the frames. `in` is NULL for a
 * frame that this node made. The node's worker only.
 */
#pragma once

#include "dataplane/packet/batch.h"
#include "dataplane/state/node.h"

/* Towards the target in the metadata. On a NIC with no target, to a switch. */
void output_to_target(struct node *node, struct port *in, struct batch batch, uint64_t now_ns);
/* The same for one frame, in that class. */
void output_frame(struct node *node, struct port *in, struct rte_mbuf *frame,
		  enum egress_class class, uint64_t now_ns);
/* To a port that takes the frames as they are, and to one whose VLANs decide. */
void output_as_is(struct node *node, struct port *in, struct port *out, struct batch batch,
		  uint64_t now_ns);
void output_in_vlan(struct node *node, struct port *in, struct port *out, struct batch batch,
		    uint64_t now_ns);

static inline void output_to_port(struct node *node, struct port *in, struct port *out,
				  struct batch batch, uint64_t now_ns)
{
	if (out->vlans)
		output_in_vlan(node, in, out, batch, now_ns);
	else
		output_as_is(node, in, out, batch, now_ns);
}

/* Whether the metadata already says where the frame goes next, so that it skips the FDB. */
static inline bool output_needs_no_lookup(const struct node *node, const struct frame_meta *meta)
{
	return meta->for_any_switch || meta->target_port ||
	       (meta->target < TARGET_UNKNOWN && meta->target != node->config.index);
}
