/* An mbuf as input to the shared parser (base/net/parse.h). No state; any thread. */
#pragma once

#include <rte_ether.h>

#include "base/net/parse.h"
#include "dataplane/packet/meta.h"
#include "dataplane/packet/offload.h"

static inline const void *frame_read(const void *frame, uint32_t offset, uint32_t length,
				     void *copy)
{
	return rte_pktmbuf_read(frame, offset, length, copy);
}

static inline struct net_frame frame_view(const struct rte_mbuf *frame)
{
	return (struct net_frame){rte_pktmbuf_mtod(frame, const uint8_t *),
				  frame->data_len,
				  frame->pkt_len,
				  offload_wants_segments(frame),
				  frame_read,
				  frame};
}

static inline bool frame_parse(const struct rte_mbuf *frame, struct net_headers *headers)
{
	struct net_frame view = frame_view(frame);

	return net_parse(&view, headers);
}

/* For the IP header of that EtherType at that offset. */
static inline bool frame_parse_ip(const struct rte_mbuf *frame, uint32_t offset,
				  uint16_t ether_type, struct net_headers *headers)
{
	struct net_frame view = frame_view(frame);

	*headers = (struct net_headers){.ether_type = ether_type, .network = offset};
	return net_parse_ip(&view, headers);
}

/* Where the IP header of a classified IP frame is. */
static inline uint16_t frame_ip_offset(const struct rte_mbuf *frame)
{
	return sizeof(struct eth_header) +
	       frame_meta(frame)->vlan_tags * sizeof(struct vlan_header);
}

/* Of the outer tag; 0 without one, or with a priority tag. The frame is no runt. */
static inline uint16_t frame_outer_vlan(const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);
	const struct rte_vlan_hdr *tag = (const void *)(ethernet + 1);

	return is_vlan_type(ethernet->ether_type) ? rte_be_to_cpu_16(tag->vlan_tci) & VLAN_ID_MASK
						  : 0;
}

/* The VLAN that a classified frame is in. */
static inline uint16_t frame_vlan(const struct rte_mbuf *frame)
{
	return frame_meta(frame)->has_vlan ? frame->vlan_tci & VLAN_ID_MASK
					   : frame_outer_vlan(frame);
}

/* Where BPDUs are sent (IEEE 802.1Q, table 8-1). */
static inline bool mac_is_bridge_group(struct mac mac)
{
	return mac_equal(mac, (struct mac){{0x01, 0x80, 0xc2}});
}

/* `length` bytes at `offset` of the transport header, in place or in `copy`. NULL past its end. */
static inline const void *frame_read_transport(const struct rte_mbuf *frame,
					       const struct net_headers *headers, uint32_t offset,
					       uint32_t length, void *copy)
{
	if (offset + length > headers->transport_bytes)
		return NULL;
	offset += headers->transport;
	return headers->is_contiguous ? rte_pktmbuf_mtod_offset(frame, const void *, offset)
				      : rte_pktmbuf_read(frame, offset, length, copy);
}
