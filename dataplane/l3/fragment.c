#include "dataplane/l3/fragment.h"

#include <netinet/ip.h>

#include "base/net/checksum.h"
#include "dataplane/l3/packet.h"
#include "dataplane/packet/classify.h"
#include "dataplane/packet/tag.h"

#define OFFSET_UNIT 8

/* The header keeps its length: an option that only the first fragment has becomes padding. */
static void blank_uncopied_options(uint8_t *at, const uint8_t *end)
{
	while (end - at >= 2 && at[0] != IPOPT_EOL) {
		size_t bytes = at[0] == IPOPT_NOP ? 1 : CLAMP(at[1], 2, end - at);

		if (!IPOPT_COPIED(at[0]))
			memset(at, IPOPT_NOP, bytes);
		at += bytes;
	}
}

static void set_meta(struct node *node, struct rte_mbuf *fragment, const struct rte_mbuf *whole)
{
	const struct frame_meta *meta = frame_meta(whole);

	*frame_meta(fragment) = (struct frame_meta){
		.origin = meta->origin,
		.target = meta->target,
		.origin_port = meta->origin_port,
		.trace = meta->trace,
		.hops = meta->hops,
		.class = meta->class,
	};
	frame_set_vlan(fragment, whole->vlan_tci);
	classify(fragment, &node->config.settings, &node->fragments, frame_meta(fragment));
}

struct rte_mbuf *fragment_make(struct node *node, const struct rte_mbuf *whole, uint16_t mtu,
			       uint32_t *offset)
{
	uint32_t ip_bytes = ipv4_header_bytes(packet_header(whole));
	uint32_t head_bytes = sizeof(struct eth_header) + ip_bytes;
	uint32_t left = packet_bytes(whole, IP_V4) - ip_bytes - *offset;
	bool is_last = ip_bytes + left <= mtu;
	uint32_t bytes = is_last ? left : RTE_ALIGN_FLOOR(mtu - ip_bytes, OFFSET_UNIT);
	struct rte_mbuf *fragment = rte_pktmbuf_alloc(node->pools.frames);

	if (!fragment)
		return NULL;

	uint8_t *data = (uint8_t *)rte_pktmbuf_append(fragment, head_bytes + bytes);
	const void *payload =
		rte_pktmbuf_read(whole, head_bytes + *offset, bytes, data + head_bytes);
	struct ipv4_header *ip = packet_header(fragment);

	memcpy(data, rte_pktmbuf_mtod(whole, const void *), head_bytes);
	memmove(data + head_bytes, payload, bytes);
	if (*offset)
		blank_uncopied_options((uint8_t *)(ip + 1), data + head_bytes);
	ip->length = htobe16(ip_bytes + bytes);
	ip->fragment = htobe16((be16toh(ip->fragment) + *offset / OFFSET_UNIT) |
			       (is_last ? 0 : IPV4_MORE_FRAGMENTS));
	ipv4_set_checksum(ip);
	set_meta(node, fragment, whole);
	*offset = is_last ? 0 : *offset + bytes;
	return fragment;
}
