#include "dataplane/l3/output.h"

#include "base/net/checksum.h"
#include "dataplane/l2/flood.h"
#include "dataplane/l3/packet.h"

struct rte_mbuf *gateway_make_frame(struct node *node, const struct vlan *vlan, struct mac to,
				    uint16_t ether_type, uint32_t bytes)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(node->pools.frames);

	if (!frame) {
		node->status.drops[DROP_NO_BUFFER]++;
		return NULL;
	}
	eth_write(rte_pktmbuf_append(frame, sizeof(struct eth_header) + bytes), to, vlan->mac, 0,
		  ether_type);
	*frame_meta(frame) = node_own_meta(node, TARGET_UNKNOWN, 0, CLASS_DEFAULT);
	frame_set_vlan(frame, vlan->id);
	return frame;
}

/* These return the sum of the pseudo-header, which only ICMPv6 has. */

static uint16_t write_ipv4(struct ipv4_header *ip, const struct icmp_message *message,
			   uint32_t icmp_bytes, uint16_t id)
{
	*ip = (struct ipv4_header){
		.version_length = IPV4_NO_OPTIONS,
		.service = message->service,
		.length = htobe16(sizeof(*ip) + icmp_bytes),
		.id = htobe16(id),
		.ttl = message->ttl,
		.protocol = IPPROTO_ICMP,
		.from = htobe32(ip_to_ipv4(message->from)),
		.to = htobe32(ip_to_ipv4(message->to)),
	};
	ipv4_set_checksum(ip);
	return 0;
}

static uint16_t write_ipv6(struct ipv6_header *ip, const struct icmp_message *message,
			   uint32_t icmp_bytes)
{
	*ip = (struct ipv6_header){
		.version_service_label = htobe32(6U << 28 | message->service << IPV6_SERVICE_SHIFT),
		.payload_length = htobe16(icmp_bytes),
		.next = IPPROTO_ICMPV6,
		.hop_limit = message->ttl,
	};
	memcpy(ip->from, &message->from, sizeof(ip->from));
	memcpy(ip->to, &message->to, sizeof(ip->to));
	return checksum_pseudo_header(ip, 6, IPPROTO_ICMPV6, icmp_bytes);
}

struct rte_mbuf *gateway_make_icmp(struct node *node, const struct vlan *vlan,
				   const struct icmp_message *message)
{
	enum ip_family family = ip_family_of(message->from);
	uint32_t bytes = sizeof(struct icmp_header) + message->body_bytes;
	struct rte_mbuf *frame = gateway_make_frame(node, vlan, message->to_mac,
						    family == IP_V4 ? ETH_P_IP : ETH_P_IPV6,
						    ip_header_bytes(family) + bytes);

	if (!frame)
		return NULL;

	void *ip = packet_header(frame);
	struct icmp_header *icmp = (void *)((char *)ip + ip_header_bytes(family));
	uint16_t sum = family == IP_V4 ? write_ipv4(ip, message, bytes, ++node->router->ip_id)
				       : write_ipv6(ip, message, bytes);

	*icmp = (struct icmp_header){message->type, message->code, 0, htobe32(message->rest)};
	memcpy(icmp + 1, message->body, message->body_bytes);
	icmp->checksum = ~checksum_add(sum, icmp, bytes);
	return frame;
}

void gateway_send_back(struct node *node, struct rte_mbuf *frame, const struct rte_mbuf *cause)
{
	if (!frame)
		return;
	frame_meta(frame)->target = frame_meta(cause)->origin;
	frame_meta(frame)->target_port = frame_meta(cause)->origin_port;
	output_frame(node, NULL, frame, CLASS_DEFAULT, node->now_ns);
}

void gateway_send(struct node *node, struct rte_mbuf *frame)
{
	if (!frame)
		return;

	uint64_t key = fdb_key(*rte_pktmbuf_mtod(frame, const struct mac *), frame_vlan(frame));

	gateway_output(node, NULL, batch_of_one(&frame), fdb_find(node->fdb, key, node->now_ns));
}

/* The flood starts at this node, so that it also reaches where the frames came from. */
void gateway_flood(struct node *node, struct batch batch)
{
	BATCH_FOREACH(each, batch) {
		frame_meta(*each)->origin = node->config.index;
		flood_output(node, NULL, *each, node->now_ns);
	}
}
