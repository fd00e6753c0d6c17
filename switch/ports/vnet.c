#include "switch/ports/vnet.h"

#include "base/net/checksum.h"
#include "base/net/parse.h"

/* What the mbuf's bit fields hold. */
#define L2_BYTES_MAX ((1 << RTE_MBUF_L2_LEN_BITS) - 1)
#define L3_BYTES_MAX ((1 << RTE_MBUF_L3_LEN_BITS) - 1)

static bool read_checksum_request(const struct virtio_net_hdr *header, struct rte_mbuf *frame,
				  const struct net_headers *headers)
{
	uint32_t start = header->csum_start, l2_bytes = headers->network;

	if (header->csum_offset == offsetof(struct rte_tcp_hdr, cksum))
		frame->ol_flags |= RTE_MBUF_F_TX_TCP_CKSUM;
	else if (header->csum_offset == offsetof(struct rte_udp_hdr, dgram_cksum))
		frame->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM;
	else
		return false;
	if (start + header->csum_offset + sizeof(uint16_t) > frame->data_len)
		return false;
	if (l2_bytes > L2_BYTES_MAX || start < l2_bytes + sizeof(struct ipv4_header) ||
	    start > l2_bytes + L3_BYTES_MAX)
		return false;
	frame->l2_len = l2_bytes;
	frame->l3_len = start - l2_bytes;
	if (headers->ether_type == ETH_P_IP)
		frame->ol_flags |= RTE_MBUF_F_TX_IPV4;
	else if (headers->ether_type == ETH_P_IPV6)
		frame->ol_flags |= RTE_MBUF_F_TX_IPV6;
	return true;
}

static bool read_segment_request(const struct virtio_net_hdr *header, struct rte_mbuf *frame,
				 const struct net_headers *headers)
{
	uint32_t start = header->csum_start;
	const void *transport = rte_pktmbuf_mtod_offset(frame, void *, start);
	uint8_t kind = header->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
	bool ipv4 = frame->ol_flags & RTE_MBUF_F_TX_IPV4;
	bool udp = (frame->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM;

	/* The checksum starts elsewhere in a tunnel. */
	if (headers->transport != start || headers->extensions & NET_EXTENSION_OTHER ||
	    headers->protocol != (udp ? IPPROTO_UDP : IPPROTO_TCP))
		return false;
	if (udp && kind == VNET_GSO_UDP_L4) {
		frame->ol_flags |= RTE_MBUF_F_TX_UDP_SEG;
		frame->l4_len = sizeof(struct rte_udp_hdr);
	} else if (!udp && kind == (ipv4 ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_TCPV6)) {
		frame->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
		frame->l4_len = tcp_header_bytes(transport);
		if (frame->l4_len < sizeof(struct rte_tcp_hdr))
			return false;
	} else {
		return false;
	}
	frame->tso_segsz = header->gso_size;
	start += frame->l4_len;
	return header->gso_size > 0 && start <= frame->data_len &&
	       frame->pkt_len - start <= (uint32_t)header->gso_size * OFFLOAD_SEGMENTS_MAX;
}

bool vnet_read(const struct virtio_net_hdr *header, struct rte_mbuf *frame)
{
	if (!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return header->gso_type == VIRTIO_NET_HDR_GSO_NONE;

	struct net_frame view = net_frame_of(rte_pktmbuf_mtod(frame, void *), frame->data_len);
	struct net_headers headers;

	view.is_gso = true;
	net_parse_ethernet(&view, &headers);
	if (!read_checksum_request(header, frame, &headers))
		return false;
	return header->gso_type == VIRTIO_NET_HDR_GSO_NONE ||
	       (net_parse_ip(&view, &headers) && read_segment_request(header, frame, &headers));
}

bool vnet_finish_checksum(const struct virtio_net_hdr *header, struct rte_mbuf *frame)
{
	uint32_t start = header->csum_start, field = start + header->csum_offset;
	uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
	uint16_t checksum;

	if (header->gso_type != VIRTIO_NET_HDR_GSO_NONE || frame->nb_segs > 1 ||
	    field + sizeof(checksum) > frame->data_len)
		return false;
	checksum = checksum_finish(checksum_add(0, bytes + start, frame->data_len - start), true);
	memcpy(bytes + field, &checksum, sizeof(checksum));
	frame->ol_flags = 0;
	return true;
}

static bool has_cwr(const struct rte_mbuf *frame)
{
	uint32_t offset = frame->l2_len + frame->l3_len + offsetof(struct rte_tcp_hdr, tcp_flags);
	uint8_t copy;
	const uint8_t *flags = rte_pktmbuf_read(frame, offset, 1, &copy);

	return flags && (*flags & RTE_TCP_CWR_FLAG);
}

struct virtio_net_hdr vnet_write(const struct rte_mbuf *frame)
{
	struct virtio_net_hdr header = {0};

	if (offload_wants_checksum(frame)) {
		header.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
		header.csum_start = frame->l2_len + frame->l3_len;
		header.csum_offset = offload_checksum_offset(frame);
	}
	if (offload_wants_segments(frame)) {
		header.gso_type = frame->ol_flags & RTE_MBUF_F_TX_IPV4 ? VIRTIO_NET_HDR_GSO_TCPV4
								       : VIRTIO_NET_HDR_GSO_TCPV6;
		header.gso_type |= has_cwr(frame) ? VIRTIO_NET_HDR_GSO_ECN : 0;
		header.gso_size = frame->tso_segsz;
		header.hdr_len = frame->l2_len + frame->l3_len + frame->l4_len;
	}
	return header;
}
