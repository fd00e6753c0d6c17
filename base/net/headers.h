/*
 * Ethernet, IP, UDP, TCP, ICMP and ARP headers as they are on the wire: big-endian, and at any
 * alignment. No state; any thread.
 */
#pragma once

#include <assert.h>
#include <endian.h>
#include <net/ethernet.h>
#include <netinet/in.h>

#include "base/address.h"

#define ON_WIRE __attribute__((packed, may_alias))

#define VLAN_ID_MASK 0xfff
#define IPV4_NO_OPTIONS 0x45 /* as `version_length` */
#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV4_OFFSET_MASK 0x1fff
#define IPV6_SERVICE_SHIFT 20
#define IPV6_LABEL_MASK 0xfffff
#define IPV6_MORE_FRAGMENTS 1
#define IPV6_OFFSET_MASK 0xfff8
#define ARP_REQUEST 1
#define ARP_REPLY 2

struct ON_WIRE eth_header {
	struct mac to, from;
	uint16_t type;
};

struct ON_WIRE vlan_header {
	uint16_t tag, type;
};

struct ON_WIRE ipv4_header {
	uint8_t version_length, service;
	uint16_t length, id, fragment;
	uint8_t ttl, protocol;
	uint16_t checksum;
	uint32_t from, to;
};

struct ON_WIRE ipv6_header {
	uint32_t version_service_label;
	uint16_t payload_length;
	uint8_t next, hop_limit;
	uint8_t from[16], to[16];
};

struct ON_WIRE ipv6_fragment_header {
	uint8_t next, reserved;
	uint16_t fragment;
	uint32_t id;
};

struct ON_WIRE udp_header {
	uint16_t from, to, length, checksum;
};

struct ON_WIRE tcp_header {
	uint16_t from, to;
	uint32_t sequence, acknowledged;
	uint8_t data_offset, flags;
	uint16_t window, checksum, urgent;
};

/* Of ICMP and ICMPv6. */
struct ON_WIRE icmp_header {
	uint8_t type, code;
	uint16_t checksum;
	uint32_t rest;
};

struct ON_WIRE arp_header {
	uint16_t hardware, protocol;
	uint8_t mac_bytes, ip_bytes;
	uint16_t operation;
	struct mac sender_mac;
	uint32_t sender_ip;
	struct mac target_mac;
	uint32_t target_ip;
};

static_assert(sizeof(struct eth_header) == 14 && sizeof(struct ipv4_header) == 20 &&
		      sizeof(struct ipv6_header) == 40 && sizeof(struct tcp_header) == 20 &&
		      sizeof(struct arp_header) == 28,
	      "no padding");

static inline uint16_t be16_read(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline void be16_write(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

/* `type` is big-endian. */
static inline bool is_vlan_type(uint16_t type)
{
	return type == htobe16(ETH_P_8021Q) || type == htobe16(ETH_P_8021AD);
}

/* Whether a frame whose payload is at `offset` is untagged, or has one 802.1Q tag: what eth_write
 * makes. */
static inline bool eth_is_simple(const struct eth_header *ethernet, uint32_t offset)
{
	return offset == sizeof(*ethernet) ||
	       (offset == sizeof(*ethernet) + sizeof(struct vlan_header) &&
		ethernet->type == htobe16(ETH_P_8021Q));
}

/* Writes an Ethernet header, with a tag unless `vlan` is 0. Returns where the payload goes. */
static inline void *eth_write(void *frame, struct mac to, struct mac from, uint16_t vlan,
			      uint16_t type)
{
	struct eth_header *ethernet = frame;
	struct vlan_header *tag = (void *)(ethernet + 1);

	*ethernet = (struct eth_header){to, from, htobe16(vlan ? ETH_P_8021Q : type)};
	if (vlan)
		*tag++ = (struct vlan_header){htobe16(vlan), htobe16(type)};
	return tag;
}

static inline uint32_t ipv4_header_bytes(const struct ipv4_header *ip)
{
	return (ip->version_length & 0xf) * 4U;
}

static inline uint32_t tcp_header_bytes(const struct tcp_header *tcp)
{
	return (tcp->data_offset >> 4) * 4U;
}
