/*
 * The IP header of a classified frame that has no tag, for either family. Its fixed part is in the
 * first buffer. No state; any thread.
 */
#pragma once

#include "base/ip.h"
#include "dataplane/packet/parse.h"

static inline void *packet_header(const struct rte_mbuf *frame)
{
	return rte_pktmbuf_mtod_offset(frame, void *, sizeof(struct eth_header));
}

static inline enum ip_family packet_family(const struct rte_mbuf *frame)
{
	return frame_meta(frame)->is_ipv6 ? IP_V6 : IP_V4;
}

static inline uint32_t ip_header_bytes(enum ip_family family)
{
	return family == IP_V4 ? sizeof(struct ipv4_header) : sizeof(struct ipv6_header);
}

static inline uint32_t ip_address_bytes(enum ip_family family)
{
	return ip_family_bits(family) / 8;
}

/* The source and then the destination, with which both fixed headers end. */
static inline uint8_t *packet_addresses(const struct rte_mbuf *frame, enum ip_family family)
{
	return (uint8_t *)packet_header(frame) + ip_header_bytes(family) -
	       2 * (size_t)ip_address_bytes(family);
}

/* It is put together in words, which a table's lookup can read back without a stall. */
static __rte_always_inline struct ip_address ip_read(const void *at, enum ip_family family)
{
	struct ip_address address;
	uint32_t four;

	if (family == IP_V6) {
		memcpy(&address, at, sizeof(address));
	} else {
		memcpy(&four, at, sizeof(four));
		memcpy(&address, (uint64_t[]){0, htobe64(UINT64_C(0xffff) << 32 | be32toh(four))},
		       sizeof(address));
	}
	return address;
}

static __rte_always_inline struct ip_address packet_source(const struct rte_mbuf *frame,
							   enum ip_family family)
{
	return ip_read(packet_addresses(frame, family), family);
}

static __rte_always_inline struct ip_address packet_destination(const struct rte_mbuf *frame,
								enum ip_family family)
{
	return ip_read(packet_addresses(frame, family) + ip_address_bytes(family), family);
}

/* By its header. */
static inline uint32_t packet_bytes(const struct rte_mbuf *frame, enum ip_family family)
{
	const struct ipv4_header *four = packet_header(frame);
	const struct ipv6_header *six = packet_header(frame);

	return family == IP_V4 ? be16toh(four->length)
			       : sizeof(*six) + be16toh(six->payload_length);
}

/* Or its hop limit. */
static inline uint8_t packet_ttl(const struct rte_mbuf *frame, enum ip_family family)
{
	const struct ipv4_header *four = packet_header(frame);
	const struct ipv6_header *six = packet_header(frame);

	return family == IP_V4 ? four->ttl : six->hop_limit;
}

static inline struct mac frame_source(const struct rte_mbuf *frame)
{
	return rte_pktmbuf_mtod(frame, const struct eth_header *)->from;
}
