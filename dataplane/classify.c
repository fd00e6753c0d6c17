#include "dataplane/classify.h"

#include <netinet/ip.h>

#include <rte_tcp.h>
#include <rte_udp.h>

#include "base/rng.h"
#include "dataplane/headers.h"
#include "reduce/wire/message.h"

#define ROCE_UDP_PORT 4791
#define ROCE_HEADER_BYTES 12
#define MRC_RETRANSMITTED 0x20 /* in byte 8 */
#define UET_RETRANSMITTED 0x10 /* in byte 1 */
/* The header that all our messages share (docs/protocol.md). */
#define OUR_HEADER_BYTES 18
#define OUR_TYPE_AT 3
#define OUR_FLAGS_AT 4

/* Bit n stands for UET's packet type n. */
#define UET_FEEDBACK (0x3fU << 7) /* ACKs, NACKs and control: 7 to 12 */
#define UET_UNORDERED (1U << 2 | 1U << 13 | 3U << 4 | 1U << 6) /* RUD, RUDI and UUD */
#define UET_RELIABLE (0xfU << 2 | 3U << 13)                    /* RUD, ROD and RUDI */

enum roce_opcode {
	ROCE_ACK = 0x11,
	ROCE_ATOMIC_ACK = 0x12,
	ROCE_CNP = 0x81,
	MRC_WRITE_FIRST = 0xc6,
	MRC_WRITE_LAST = 0xcb,
	MRC_ACK = 0xd1,
	MRC_SACK = 0xdc,
	MRC_NACK = 0xdd,
};

/* A FIN that overtook data would be out of order, so only a bare ACK is feedback. */
static void classify_tcp(const struct rte_mbuf *frame, const struct headers *headers,
			 struct frame_tag *tag)
{
	const uint8_t telling =
		RTE_TCP_ACK_FLAG | RTE_TCP_SYN_FLAG | RTE_TCP_FIN_FLAG | RTE_TCP_RST_FLAG;
	struct rte_tcp_hdr copy;
	const struct rte_tcp_hdr *tcp = headers_read(frame, headers, 0, sizeof(copy), &copy);

	tag->traffic = TRAFFIC_TCP;
	tag->feedback = tcp && (tcp->tcp_flags & telling) == RTE_TCP_ACK_FLAG &&
			(tcp->data_off >> 4) * 4U == headers->transport_bytes;
}

static void classify_roce(const uint8_t *header, struct frame_tag *tag)
{
	uint8_t opcode = header[0];
	bool is_write = opcode >= MRC_WRITE_FIRST && opcode <= MRC_WRITE_LAST;
	bool answers_mrc = opcode == MRC_ACK || opcode == MRC_SACK || opcode == MRC_NACK;

	tag->traffic = is_write || answers_mrc ? TRAFFIC_MRC : TRAFFIC_ROCE;
	tag->feedback = answers_mrc || opcode == ROCE_ACK || opcode == ROCE_ATOMIC_ACK ||
			opcode == ROCE_CNP;
	tag->unordered = is_write;
	tag->retransmitted = is_write && header[8] & MRC_RETRANSMITTED;
}

static void classify_uet(const uint8_t *header, struct frame_tag *tag)
{
	unsigned type = header[0] >> 3;

	tag->traffic = TRAFFIC_UET;
	tag->feedback = UET_FEEDBACK >> type & 1;
	tag->unordered = UET_UNORDERED >> type & 1;
	tag->retransmitted = UET_RELIABLE >> type & 1 && header[1] & UET_RETRANSMITTED;
}

static void classify_ours(const uint8_t *header, bool is_peer, struct frame_tag *tag)
{
	tag->traffic = is_peer ? TRAFFIC_PEER : TRAFFIC_TREE;
	tag->unordered = true;
	tag->feedback = !header || (is_peer ? header[OUR_TYPE_AT] >= WIRE_PEER_FEEDBACK
					    : !wire_is_bulk(header, OUR_HEADER_BYTES));
	tag->retransmitted = !tag->feedback && header[OUR_FLAGS_AT] & WIRE_FLAG_REPEAT;
}

static void classify_udp(const struct rte_mbuf *frame, const struct headers *headers,
			 const rte_be16_t ports[2], uint16_t uet_port, struct frame_tag *tag)
{
	const uint32_t at = sizeof(struct rte_udp_hdr);
	uint16_t from = rte_be_to_cpu_16(ports[0]), to = rte_be_to_cpu_16(ports[1]);
	bool has_our_dscp = tag->dscp == WIRE_DSCP || tag->dscp == WIRE_DSCP_TRIMMED ||
			    tag->dscp == WIRE_DSCP_TRIMMED_LAST;
	bool has_our_port = from == WIRE_UDP_PORT || to == WIRE_UDP_PORT;
	uint8_t copy[OUR_HEADER_BYTES];
	const uint8_t *header;

	if (has_our_dscp || has_our_port) {
		header = headers_read(frame, headers, at, OUR_HEADER_BYTES, copy);

		bool is_peer = has_our_dscp && header && wire_is_peer(header, OUR_HEADER_BYTES);

		if (is_peer || has_our_port) {
			classify_ours(header, is_peer, tag);
			tag->for_any_switch = headers->version == 4 &&
					      (uint32_t)headers->addresses == WIRE_GROUP_IP;
			return;
		}
	}
	if (to == uet_port && (header = headers_read(frame, headers, at, 2, copy)))
		classify_uet(header, tag);
	else if (to == ROCE_UDP_PORT &&
		 (header = headers_read(frame, headers, at, ROCE_HEADER_BYTES, copy)))
		classify_roce(header, tag);
}

static uint32_t hash_addresses(const struct rte_mbuf *frame)
{
	uint64_t to = 0, from = 0;

	memcpy(&to, rte_pktmbuf_mtod(frame, const void *), RTE_ETHER_ADDR_LEN);
	memcpy(&from, rte_pktmbuf_mtod_offset(frame, const void *, RTE_ETHER_ADDR_LEN),
	       RTE_ETHER_ADDR_LEN);
	return hash_add(to, from);
}

void classify(const struct rte_mbuf *frame, const struct settings *settings, struct frame_tag *tag)
{
	struct headers headers;
	rte_be16_t ports[2] = {0}, copy[2];
	const void *found = NULL;

	if (!headers_find(frame, &headers)) {
		tag->flow = hash_addresses(frame);
		return;
	}
	tag->is_ip = true;
	tag->dscp = headers.service >> 2;
	tag->ecn_capable = IPTOS_ECN(headers.service) != IPTOS_ECN_NOT_ECT;
	/* Only the first fragment has ports, and all must take one path. */
	if (headers.fragment)
		tag->traffic = TRAFFIC_FRAGMENT;
	else if (headers.protocol == IPPROTO_TCP || headers.protocol == IPPROTO_UDP)
		found = headers_read(frame, &headers, 0, sizeof(ports), copy);
	if (found) {
		memcpy(ports, found, sizeof(ports));
		if (headers.protocol == IPPROTO_TCP)
			classify_tcp(frame, &headers, tag);
		else
			classify_udp(frame, &headers, ports, settings->uet_port, tag);
	}
	tag->flow = hash_mix(hash_mix(headers.addresses) + ((uint32_t)ports[0] << 16 | ports[1]));
}

const char *traffic_name(enum traffic traffic)
{
	static const char *const names[] = {
		[TRAFFIC_OTHER] = "unknown traffic",
		[TRAFFIC_FRAGMENT] = "a fragment",
		[TRAFFIC_TCP] = "TCP",
		[TRAFFIC_ROCE] = "RoCEv2",
		[TRAFFIC_MRC] = "MRC",
		[TRAFFIC_UET] = "UET",
		[TRAFFIC_TREE] = "a tree's message",
		[TRAFFIC_PEER] = "a member's message",
	};

	return names[traffic];
}
