#include "dataplane/packet/offload.h"

#include "base/net/checksum.h"

#define OFFLOAD_FLAGS \
	(RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_UDP_SEG | \
	 RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6)

/* rte_raw_cksum_mbuf loses carries after a piece of odd length. RFC 1071, section 2 (B). */
static uint16_t sum_from(const struct rte_mbuf *piece, uint32_t offset)
{
	uint64_t sum = 0;
	bool odd = false;

	for (; piece; piece = piece->next) {
		uint32_t skipped = RTE_MIN(offset, (uint32_t)piece->data_len);
		uint32_t length = piece->data_len - skipped;
		uint16_t part =
			checksum_add(0, rte_pktmbuf_mtod_offset(piece, void *, skipped), length);

		sum += odd ? rte_bswap16(part) : part;
		odd ^= length & 1;
		offset -= skipped;
	}
	return checksum_fold(sum);
}

void offload_checksum_into(struct rte_mbuf *head, const struct rte_mbuf *whole)
{
	uint32_t start = whole->l2_len + whole->l3_len;
	uint32_t field = start + offload_checksum_offset(whole);
	bool is_udp = (whole->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM;
	uint16_t checksum = checksum_finish(sum_from(whole, start), is_udp);

	if (field + sizeof(checksum) <= head->data_len)
		memcpy(rte_pktmbuf_mtod_offset(head, void *, field), &checksum, sizeof(checksum));
	head->ol_flags &= ~OFFLOAD_FLAGS;
}

struct rte_mbuf *offload_checksum(struct rte_mbuf *frame, struct rte_mempool *pool)
{
	uint32_t field = frame->l2_len + frame->l3_len + offload_checksum_offset(frame);

	if (!offload_may_write(frame, field + sizeof(uint16_t))) {
		struct rte_mbuf *copy = rte_pktmbuf_copy(frame, pool, 0, UINT32_MAX);

		rte_pktmbuf_free(frame);
		if (!copy)
			return NULL;
		frame = copy;
	}
	offload_checksum_into(frame, frame);
	return frame;
}

static void append(struct rte_mbuf *segment, const struct rte_mbuf *frame, uint32_t offset,
		   uint16_t length)
{
	void *to = rte_pktmbuf_mtod_offset(segment, void *, segment->data_len);
	const void *from = rte_pktmbuf_read(frame, offset, length, to);

	if (from && from != to)
		memcpy(to, from, length);
	segment->data_len += length;
	segment->pkt_len += length;
}

static void fix_ip(struct rte_mbuf *segment, unsigned index)
{
	void *header = rte_pktmbuf_mtod_offset(segment, void *, segment->l2_len);
	uint16_t length = segment->pkt_len - segment->l2_len;

	if (segment->ol_flags & RTE_MBUF_F_TX_IPV4) {
		struct ipv4_header *ip = header;

		ip->length = htobe16(length);
		ip->id = htobe16(be16toh(ip->id) + index);
		ipv4_set_checksum(ip);
	} else {
		struct ipv6_header *ip = header;

		ip->payload_length = htobe16(length - sizeof(*ip));
	}
}

/* Only the length changes. The addresses stay the sender's, as a routing header may hide one. */
static rte_be16_t resize_pseudo_header(rte_be16_t sum, uint32_t from_bytes, uint16_t to_bytes)
{
	return rte_cpu_to_be_16(checksum_fold((uint64_t)rte_be_to_cpu_16(sum) +
					      (uint16_t)~checksum_fold(from_bytes) + to_bytes));
}

static void fix_transport(struct rte_mbuf *segment, const struct rte_mbuf *frame, unsigned index,
			  bool last)
{
	uint32_t start = frame->l2_len + frame->l3_len;
	uint32_t whole_bytes = frame->pkt_len - start, bytes = segment->pkt_len - start;
	struct rte_tcp_hdr *tcp = rte_pktmbuf_mtod_offset(segment, struct rte_tcp_hdr *, start);
	struct rte_udp_hdr *udp = rte_pktmbuf_mtod_offset(segment, struct rte_udp_hdr *, start);

	if (frame->ol_flags & RTE_MBUF_F_TX_UDP_SEG) {
		udp->dgram_len = rte_cpu_to_be_16(bytes);
		udp->dgram_cksum = resize_pseudo_header(udp->dgram_cksum, whole_bytes, bytes);
		segment->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM;
		return;
	}
	tcp->sent_seq =
		rte_cpu_to_be_32(rte_be_to_cpu_32(tcp->sent_seq) + index * frame->tso_segsz);
	if (index > 0)
		tcp->tcp_flags &= ~RTE_TCP_CWR_FLAG; /* RFC 3168, section 6.1.2 */
	if (!last)
		tcp->tcp_flags &= ~(RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG);
	tcp->cksum = resize_pseudo_header(tcp->cksum, whole_bytes, bytes);
	segment->ol_flags |= RTE_MBUF_F_TX_TCP_CKSUM;
}

unsigned offload_segment(struct rte_mbuf *frame, struct rte_mempool *pool,
			 struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX])
{
	uint32_t header_bytes = frame->l2_len + frame->l3_len + frame->l4_len;
	uint32_t payload_bytes = frame->pkt_len - header_bytes;
	uint32_t step = RTE_MIN((uint32_t)frame->tso_segsz, payload_bytes);
	unsigned count = offload_segment_count(frame);

	if (count > OFFLOAD_SEGMENTS_MAX ||
	    RTE_PKTMBUF_HEADROOM + header_bytes + step > rte_pktmbuf_data_room_size(pool) ||
	    rte_pktmbuf_alloc_bulk(pool, segments, count) != 0)
		count = 0;
	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *segment = segments[i];

		append(segment, frame, 0, header_bytes);
		append(segment, frame, header_bytes + i * step,
		       RTE_MIN(step, payload_bytes - i * step));
		rte_mbuf_dynfield_copy(segment, frame);
		segment->hash = frame->hash;
		segment->vlan_tci = frame->vlan_tci;
		segment->tx_offload = frame->tx_offload;
		segment->tso_segsz = 0;
		segment->ol_flags = frame->ol_flags & (RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6);
		fix_ip(segment, i);
		fix_transport(segment, frame, i, i == count - 1);
	}
	rte_pktmbuf_free(frame);
	return count;
}
