/*
 * What routing changes in a packet, once its next hop is known, and the way out. Inline, for the
 * fast path. The node's worker only.
 */
#pragma once

#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/output.h"
#include "dataplane/l3/packet.h"

/* The frame's headers are writable. */
static __rte_always_inline void rewrite_apply(const struct neighbour *next_hop,
					      struct rte_mbuf *frame, enum ip_family family)
{
	struct eth_header *ethernet = rte_pktmbuf_mtod(frame, struct eth_header *);
	struct ipv4_header *four = (void *)(ethernet + 1);
	struct ipv6_header *six = (void *)(ethernet + 1);

	memcpy(ethernet, (const char *)next_hop + offsetof(struct neighbour, mac),
	       offsetof(struct eth_header, type));
	if (family == IP_V4) { /* the checksum follows, as in RFC 1624 */
		uint32_t checksum = (uint32_t)four->checksum + htobe16(1 << 8);

		four->checksum = checksum + (checksum >= 0xffff);
		four->ttl--;
	} else {
		six->hop_limit--;
	}
	frame->vlan_tci = next_hop->vlan;
}

/* Takes the rewritten frames. */
static __rte_always_inline void rewrite_send(struct node *node, struct port *in, struct batch batch,
					     const struct vlan *from, struct neighbour *next_hop,
					     bool is_rank)
{
	const struct rte_mbuf *first = batch.frames[0];

	TRACE(node, first, "routed from VLAN %u to %s at %s in VLAN %u, with a TTL of %u", from->id,
	      is_rank ? "a rank" : ip_text(neighbour_address(next_hop)).text,
	      mac_text(next_hop->mac).text, next_hop->vlan,
	      packet_ttl(first, packet_family(first)));
	node->status.routed += batch.count;

	uint64_t key = fdb_key(next_hop->mac, next_hop->vlan);

	if (!is_rank)
		gateway_output(node, in, batch,
			       fdb_find_hinted(node->fdb, key, &next_hop->fdb_hint, node->now_ns));
	else if (next_hop->node == node->config.index)
		gateway_output(node, in, batch, fdb_find(node->fdb, key, node->now_ns));
	else
		gateway_output_to_node(node, in, batch, next_hop->node);
}
