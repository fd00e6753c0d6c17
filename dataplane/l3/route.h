/*
 * The fast path of routing, for ordinary packets whose next hop is known. Consecutive packets with
 * the same addresses share one lookup, and those with the same next hop leave as one batch. Any
 * other packet goes to slow_path.h. The node's worker only.
 */
#pragma once

#include "dataplane/l3/state.h"
#include "dataplane/packet/batch.h"

/* All take IP packets without a tag, of a family that the VLAN has a gateway for. */

void route_ipv4(struct node *node, struct port *in, struct batch batch, const struct vlan *from);
void route_ipv6(struct node *node, struct port *in, struct batch batch, const struct vlan *from);

static inline void route_input(struct node *node, struct port *in, struct batch batch,
			       const struct vlan *from)
{
	(batch_meta(batch)->is_ipv6 ? route_ipv6 : route_ipv4)(node, in, batch, from);
}

/* See ranks.h. */
void route_to_rank(struct node *node, struct port *in, struct batch batch, const struct vlan *from,
		   struct neighbour *rank);
