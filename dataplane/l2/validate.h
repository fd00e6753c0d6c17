/* The checks of a frame's length and Ethernet header where it enters the fabric. No state. */
#pragma once

#include "dataplane/packet/parse.h"
#include "dataplane/state/node.h"

struct addresses {
	const struct mac *to, *from; /* in the frame: copies would stall on their own stores */
	uint16_t vlan;
};

static inline struct addresses addresses_in(const struct rte_mbuf *frame, uint16_t vlan)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);
	struct addresses addresses;

	addresses.to = (const struct mac *)&ethernet->dst_addr;
	addresses.from = (const struct mac *)&ethernet->src_addr;
	addresses.vlan = vlan;
	return addresses;
}

static inline struct addresses read_addresses(const struct rte_mbuf *frame)
{
	return addresses_in(frame, frame_vlan(frame));
}

/* IEEE 802.1Q, table 8-1. A bridge that runs no STP passes BPDUs, or no other could see a loop. */
static inline bool is_link_local(struct mac mac)
{
	return memcmp(mac.bytes, "\x01\x80\xc2\x00\x00", 5) == 0 && mac.bytes[5] < 0x10 &&
	       !mac_is_bridge_group(mac);
}

/* Returns why a frame cannot enter the fabric, or DROP_REASON_COUNT. */
static __rte_always_inline enum drop_reason frame_validate(const struct node *node,
							   const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);

	if (frame->data_len < sizeof(*ethernet))
		return DROP_RUNT;

	bool tagged = is_vlan_type(ethernet->ether_type);

	if (tagged && frame->data_len < sizeof(*ethernet) + sizeof(struct rte_vlan_hdr))
		return DROP_RUNT;
	if (offload_wire_bytes(frame) >
	    node->config.mtu + (tagged ? FRAME_OVERHEAD_BYTES : sizeof(*ethernet)))
		return DROP_TOO_BIG;

	struct addresses addresses = addresses_in(frame, frame_outer_vlan(frame));

	if (mac_is_group(*addresses.from) || mac_equal(*addresses.from, (struct mac){0}) ||
	    node_table_find_mac(node->config.node_table, *addresses.from))
		return DROP_BAD_SOURCE;
	if (addresses.vlan > FDB_VLAN_MAX)
		return DROP_BAD_VLAN;
	return is_link_local(*addresses.to) ? DROP_LINK_LOCAL : DROP_REASON_COUNT;
}
