/*
 * The fast path of routing, for ordinary packets whose next hop is known. Consecutive packets with
 * the same addresses share one lookup. Any other packet goes to slow_path.h. The node's worker
 * only.
 */
#pragma once

#include "dataplane/l3/state.h"
#include "dataplane/packet/batch.h"

/* Both take IP packets without a tag, of a family that the VLAN has a gateway for. */

void route_input(struct node *node, struct port *in, struct batch batch, const struct vlan *from);
/* See ranks.h. */
void route_to_rank(struct node *node, struct port *in, struct batch batch, const struct vlan *from,
		   const struct neighbour *rank);
