/*
 * What routing changes in a packet, once its next hop is known, and the way out. Inline, for the
 * fast path. The node's worker only.
 */
#pragma once

#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/output.h"
#include "dataplane/l3/packet.h"

/* The same for all the packets of a next hop. */
struct rewrite {
	struct mac to, from;
	uint16_t vlan;
};

static inline struct rewrite rewrite_for(const struct node *node, const struct neighbour *next_hop)
{
	return (struct rewrite){next_hop->mac, node_vlan(node, next_hop->vlan)->mac,
				next_hop->vlan};
}

/* The frame's headers are writable. */
static __rte_always_inline void rewrite_apply(const struct rewrite *rewrite, struct rte_mbuf *frame,
					      enum ip_family family)
{
	struct eth_header *ethernet = rte_pktmbuf_mtod(frame, struct eth_header *);
	struct ipv4_header *four = (void *)(ethernet + 1);
	struct ipv6_header *six = (void *)(ethernet + 1);

	frame->vlan_tci = rewrite->vlan;
	memcpy(ethernet, rewrite, offsetof(struct eth_header, type));
	if (family == IP_V4) { /* the checksum follows, as in RFC 1624 */
		uint32_t checksum = (uint32_t)four->checksum + htobe16(1 << 8);

		four->checksum = checksum + (checksum >= 0xffff);
		four->ttl--;
	} else {
		six->hop_limit--;
	}
}

/* Takes the rewritten frames. */
static __rte_always_inline void rewrite_send(struct node *node, struct port *in, struct batch batch,
					     const struct vlan *from,
					     const struct neighbour *next_hop, bool is_rank)
{
	const struct rte_mbuf *first = batch.frames[0];

	TRACE(node, first, "routed from VLAN %u to %s at %s in VLAN %u, with a TTL of %u", from->id,
	      is_rank ? "a rank" : ip_text(neighbour_address(next_hop)).text,
	      mac_text(next_hop->mac).text, next_hop->vlan,
	      packet_ttl(first, packet_family(first)));
	node->status.routed += batch.count;
	if (is_rank && next_hop->node != node->config.index)
		gateway_output_to_node(node, in, batch, next_hop->node);
	else
		gateway_output(node, in, batch, next_hop->mac, next_hop->vlan);
}
