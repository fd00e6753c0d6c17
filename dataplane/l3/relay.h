/*
 * Every switch has the same gateway, so a host's answer to one switch's ARP request ends at the
 * switch next to that host. That switch relays it to all nodes that route, and to its own other
 * shards. A relay is the host's frame, addressed to the gateway and sent along the flood tree. It
 * reaches no host, and it also shows every FDB where the host is. The node's worker only.
 */
#pragma once

#include "dataplane/l3/state.h"

/* These two send copies. */
void relay_to_shards(struct node *node, const struct rte_mbuf *frame);
void relay_to_nodes(struct node *node, struct port *in, const struct vlan *vlan,
		    const struct rte_mbuf *frame);
/* Takes a relay, and sends it on. */
void relay_forward(struct node *node, struct port *in, const struct vlan *vlan,
		   struct rte_mbuf *frame);

/*
 * For a routed frame that another node had to flood. What a host sends to the gateway gets another
 * source address, so no other FDB learns from it. If the host is here, an empty relay tells them.
 */
void relay_announce(struct node *node, const struct vlan *vlan, struct mac host);
