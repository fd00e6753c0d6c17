/*
 * Routing in full, one packet at a time, in the order of RFC 1812, section 5.2.1. route.h has the
 * fast path. The node's worker only.
 */
#pragma once

#include "dataplane/l3/packet.h"
#include "dataplane/l3/state.h"

/* Takes the frame. `rank` is its next hop if that is settled (ranks.h), or NULL. */
void route_slowly(struct node *node, struct port *in, struct rte_mbuf *frame,
		  const struct vlan *from, struct neighbour *rank);
/* Takes a frame that is too long to enter the fabric at all. */
void route_refuse_oversized(struct node *node, struct port *in, struct rte_mbuf *frame);

/* False for most sources, by their first byte. Otherwise the routing table decides. */
static __rte_always_inline bool
source_may_be_martian(const struct vlan *from, const struct rte_mbuf *frame, enum ip_family family)
{
	const uint8_t *source = packet_addresses(frame, family);
	size_t bytes = ip_address_bytes(family);
	bool is_odd = family == IP_V4 ? (uint8_t)(source[0] - 1) >= 223 || source[0] == 127 ||
						source[0] == 169
				      : (uint8_t)(source[0] - 1) >= 0xfd;

	return is_odd ||
	       memcmp(source, (const uint8_t *)(&from->gateways[family] + 1) - bytes, bytes) == 0;
}

/* ECMP by the packet's addresses, as is Linux's default. Every switch chooses alike. */
static inline const struct route *route_choose_way(const struct route *route,
						   const struct rte_mbuf *frame)
{
	if (route->way_count == 1)
		return route;

	enum ip_family family = packet_family(frame);
	const struct ip_address addresses[] = {packet_source(frame, family),
					       packet_destination(frame, family)};
	uint64_t words[4], hash = 0;

	memcpy(words, addresses, sizeof(words));
	for (unsigned i = 0; i < ARRAY_SIZE(words); i++)
		hash = hash_mix(hash + words[i]);
	return route + hash % route->way_count;
}
