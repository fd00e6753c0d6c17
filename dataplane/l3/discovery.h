/* What a gateway does with ARP and neighbour discovery. The node's worker only. */
#pragma once

#include "dataplane/l3/state.h"

/*
 * For a frame from one of the node's own hosts, to the gateway or to a group. It learns from the
 * message, relays it and answers it. Returns whether it has taken the frame: not if it is no such
 * message, or if others are to get it too.
 */
bool discovery_input(struct node *node, struct port *in, const struct vlan *vlan,
		     struct rte_mbuf *frame);
/* Learns from a relay (relay.h). False if it holds no message. */
bool discovery_learn_relayed(struct node *node, const struct vlan *vlan,
			     const struct rte_mbuf *frame);
