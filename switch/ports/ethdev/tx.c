#include "switch/ports/ethdev/tx.h"

#include "base/net/checksum.h"
#include "dataplane/packet/parse.h"

/* Intel's 700 series takes a smaller one for an attack, and stops the queue. */
#define TSO_SEGMENT_BYTES_MIN 256

static uint8_t protocol_of(const struct rte_mbuf *frame)
{
	bool is_udp = (frame->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM;

	return is_udp ? IPPROTO_UDP : IPPROTO_TCP;
}

static uint32_t checksum_field(const struct rte_mbuf *frame)
{
	return frame->l2_len + frame->l3_len + offload_checksum_offset(frame);
}

/*
 * The driver or the NIC makes a pseudo-header of the first IP header. That is wrong for a checksum
 * inside a tunnel or behind a routing header, and NICs differ in the tags and options they can
 * skip.
 */
static bool has_usual_headers(const struct rte_mbuf *frame)
{
	struct net_headers headers;

	return frame_parse(frame, &headers) && headers.vlan_tags <= 1 && !headers.fragment &&
	       headers.claimed_end == frame->pkt_len && headers.protocol == protocol_of(frame) &&
	       headers.network == frame->l2_len &&
	       headers.transport == frame->l2_len + frame->l3_len &&
	       frame->l3_len == (headers.version == 4 ? sizeof(struct ipv4_header)
						      : sizeof(struct ipv6_header));
}

/* Not every NIC clears CWR after the first segment. */
static bool may_segment(const struct ethdev_tx_limits *limits, const struct rte_mbuf *frame)
{
	const struct rte_tcp_hdr *tcp =
		rte_pktmbuf_mtod_offset(frame, void *, frame->l2_len + frame->l3_len);

	return frame->nb_segs <= limits->tso_buffers_max &&
	       frame->tso_segsz >= TSO_SEGMENT_BYTES_MIN && offload_segment_count(frame) > 1 &&
	       !(tcp->tcp_flags & RTE_TCP_CWR_FLAG);
}

bool ethdev_tx_accept_request(const struct ethdev_tx_limits *limits, struct rte_mbuf *frame)
{
	/* The driver writes into the headers. */
	if (offload_wire_bytes(frame) > limits->frame_bytes_max ||
	    !offload_may_write(frame, checksum_field(frame) + sizeof(uint16_t)) ||
	    !has_usual_headers(frame))
		return false;
	if (!offload_wants_segments(frame))
		return frame->nb_segs <= limits->buffers_max;
	if (!may_segment(limits, frame))
		return false;
	if (frame->ol_flags & RTE_MBUF_F_TX_IPV4 && limits->computes_ip_checksums)
		frame->ol_flags |= RTE_MBUF_F_TX_IP_CKSUM;
	return true;
}

void ethdev_tx_restore(struct rte_mbuf *frame)
{
	if (!offload_wants_checksum(frame))
		return;

	void *ip = rte_pktmbuf_mtod_offset(frame, void *, frame->l2_len);
	bool is_ipv4 = frame->ol_flags & RTE_MBUF_F_TX_IPV4;
	uint16_t sum = checksum_pseudo_header(ip, is_ipv4 ? 4 : 6, protocol_of(frame),
					      frame->pkt_len - frame->l2_len - frame->l3_len);

	memcpy(rte_pktmbuf_mtod_offset(frame, void *, checksum_field(frame)), &sum, sizeof(sum));
	if (frame->ol_flags & RTE_MBUF_F_TX_IP_CKSUM)
		ipv4_set_checksum(ip);
	frame->ol_flags &= ~RTE_MBUF_F_TX_IP_CKSUM;
}

static void finish_piece(struct rte_mbuf *piece)
{
	if (offload_wants_checksum(piece))
		offload_checksum_into(piece, piece);
	if (piece->pkt_len < ETHDEV_FRAME_BYTES_MIN) {
		memset(rte_pktmbuf_mtod_offset(piece, void *, piece->pkt_len), 0,
		       ETHDEV_FRAME_BYTES_MIN - piece->pkt_len);
		piece->pkt_len = piece->data_len = ETHDEV_FRAME_BYTES_MIN;
	}
}

unsigned ethdev_tx_make_pieces(struct rte_mbuf *frame, struct rte_mempool *pool,
			       struct rte_mbuf *pieces[OFFLOAD_SEGMENTS_MAX])
{
	unsigned count;

	if (offload_wants_segments(frame)) {
		rte_pktmbuf_refcnt_update(frame, 1);
		count = offload_segment(frame, pool, pieces);
	} else {
		pieces[0] = rte_pktmbuf_copy(frame, pool, 0, UINT32_MAX);
		count = pieces[0] != NULL;
	}
	for (unsigned i = 0; i < count; i++)
		finish_piece(pieces[i]);
	return count;
}
