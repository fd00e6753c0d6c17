/*
 * Finds the network and transport headers of a frame: IPv4 or IPv6, behind up to two VLAN tags and
 * any extension headers, in a chain too. It trusts nothing that it reads. No state; any thread.
 */
#pragma once

#include <rte_ether.h>
#include <rte_mbuf.h>

struct headers {
	uint16_t network, transport; /* offsets */
	uint32_t transport_bytes;    /* from there to the end of the packet, without padding */
	uint64_t addresses;          /* source and destination, folded; whole for IPv4 */
	uint8_t version;             /* of IP */
	uint8_t service;             /* DSCP and ECN */
	uint8_t protocol;
	bool fragment; /* the first too. Its transport header is not looked for. */
};

static inline bool is_vlan_type(rte_be16_t type)
{
	return type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
}

/* False unless the frame holds a whole IP header that makes sense. */
bool headers_find(const struct rte_mbuf *frame, struct headers *headers);

/* `length` bytes at `offset` of the transport header, in place or in `copy`. NULL past its end. */
static inline const void *headers_read(const struct rte_mbuf *frame, const struct headers *headers,
				       uint32_t offset, uint32_t length, void *copy)
{
	return offset + length <= headers->transport_bytes
		       ? rte_pktmbuf_read(frame, headers->transport + offset, length, copy)
		       : NULL;
}
