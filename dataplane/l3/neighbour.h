/*
 * The neighbour cache. IPv4 and IPv6 both follow the states and timers of RFC 4861, section 7.3, as
 * they do in Linux. A neighbour that is not in use has no timer. The node's worker only.
 */
#pragma once

#include "dataplane/l3/message.h"
#include "dataplane/l3/state.h"

/* A link-local address is unique only in its VLAN, which takes the place of two bytes of zeros. */
static inline struct ip_address neighbour_key(struct ip_address address, uint16_t vlan)
{
	if (ip_is_link_local(address))
		be16_write(address.bytes + 2, vlan);
	return address;
}

static inline struct ip_address neighbour_address(const struct neighbour *neighbour)
{
	return neighbour_key(neighbour->key, 0);
}

/* Whether a packet may be sent to it without neighbour_resolve. */
static inline bool neighbour_is_ready(const struct neighbour *neighbour, uint64_t now_ns)
{
	return now_ns < neighbour->due_ns && neighbour->state != NEIGHBOUR_INCOMPLETE;
}

/* The next hop with that address. Or NULL, and then it has taken the frame: see hold.h. */
struct neighbour *neighbour_resolve(struct node *node, struct port *in, struct rte_mbuf *frame,
				    const struct vlan *vlan, struct ip_address address);
/* Returns whether it gave a MAC address that was not known. Held packets may have been released. */
bool neighbour_learn(struct node *node, const struct vlan *vlan, const struct discovery *message);

void neighbours_expire(struct node *node);
/* Forgets them all, and drops the packets that wait for them. */
void neighbours_flush(struct node *node, enum drop_reason reason);
/* After a change of the node's network: forgets only those that it contradicts. */
void neighbours_follow_network(struct node *node);

/* For a list. */
enum neighbour_state neighbour_state_at(const struct neighbour *neighbour, uint64_t now_ns);
