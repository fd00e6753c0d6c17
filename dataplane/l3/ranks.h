/*
 * The ranks of jobs that span VLANs, from the manager. A rank addresses the others as if they were
 * on its link, and one with a bypass attachment shares its IP address with its host, so ARP could
 * not find it. The first switch routes their datagrams by this table instead:
 *
 *   - a bypass attachment sends to the other rank's own MAC address
 *   - a kernel asks for the rank's address or alias, gets the gateway's MAC address (proxy ARP, RFC
 *     1027), and sends there
 *
 * Nothing else is routed so. The node's worker only.
 */
#pragma once

#include "dataplane/l3/state.h"

#define RANK_KEYS_MAX 32768

/* Of one job. */
void ranks_learn(struct node *node, const struct attachment *members, size_t count);
void ranks_flush(struct node *node);

/* These find only a rank in another VLAN of the same VRF, and otherwise return NULL. */
struct neighbour *ranks_find(struct node *node, const struct vlan *from, struct mac mac,
			     struct ip_address address);

static inline struct neighbour *ranks_find_address(struct node *node, const struct vlan *from,
						   struct ip_address address)
{
	return ranks_find(node, from, (struct mac){0}, address);
}
