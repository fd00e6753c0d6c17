/*
 * What a node that routes has learned. Each shard's copy of a switch is a router of its own: see
 * relay.h. The node's worker only.
 */
#pragma once

#include "base/clock.h"
#include "dataplane/l3/table.h"
#include "dataplane/network/network.h"
#include "dataplane/packet/tag.h"
#include "dataplane/state/node.h"
#include "dataplane/state/token_bucket.h"

#define HELD_MAX 256

/* A packet that waits for its next hop's address, as it came. */
struct held_packet {
	struct rte_mbuf *frame;
	struct port *in;
	struct neighbour *neighbour; /* NULL once that is known */
};

struct router {
	struct neighbour_table neighbours;
	struct neighbour_table ranks;   /* see ranks.h */
	TAILQ_HEAD(, neighbour) timers; /* all have one period, so the first is due first */
	struct held_packet *held;       /* oldest first */
	uint32_t held_count, held_buffers;
	bool has_released; /* false only if all that are held wait for a neighbour */
	uint16_t ip_id;    /* of the last IPv4 packet that it made */
};

/* Control-plane policing. Each port has its own budgets, so that no host can use up another's. */
enum limit {
	LIMIT_ANSWERS,     /* to ARP requests and neighbour solicitations */
	LIMIT_RELAYS,      /* of what the port tells of its addresses */
	LIMIT_RESOLUTIONS, /* that its packets start */
	LIMIT_ECHOES,
	LIMIT_ERRORS,
	LIMIT_ANNOUNCEMENTS,
	LIMIT_COUNT,
};

static_assert(LIMIT_COUNT == RTE_DIM(((struct port *)NULL)->gateway_due_ns), "one for each");

/* Each allows a burst, and then one in every millisecond. */
static inline bool port_may(struct port *port, enum limit limit)
{
	/* For errors, these are Linux's icmp_msgs_burst and icmp_msgs_per_sec. */
	static const unsigned bursts[LIMIT_COUNT] = {
		[LIMIT_ANSWERS] = 256, [LIMIT_RELAYS] = 1024, [LIMIT_RESOLUTIONS] = 1024,
		[LIMIT_ECHOES] = 256,  [LIMIT_ERRORS] = 50,   [LIMIT_ANNOUNCEMENTS] = 4,
	};

	return take_token(&port->gateway_due_ns[limit], NS_PER_MS, bursts[limit],
			  port->node->now_ns);
}

static inline const struct vlan *node_vlan(const struct node *node, uint16_t id)
{
	return &node->network->vlans[id];
}

static inline void neighbour_set_vlan(struct neighbour *neighbour, const struct vlan *vlan)
{
	neighbour->gateway_mac = vlan->mac;
	neighbour->vlan = vlan->id;
	neighbour->mtu = vlan->mtu;
}

/* Names the routing table of the VLAN's VRF for that family. Not 0 if the VLAN is routed. */
static inline uint16_t vlan_table_id(const struct vlan *vlan, enum ip_family family)
{
	return vlan->vrf * IP_FAMILY_COUNT + family;
}
