/* IPv4 and IPv6 addresses and prefixes as values of one type, and as text. No state; any thread. */
#pragma once

#include "base/address.h"

enum ip_family {
	IP_V4,
	IP_V6,
	IP_FAMILY_COUNT,
};

/* In network byte order, with IPv4 mapped (RFC 4291, section 2.5.5.2). Zeroed, it is unset. */
struct ip_address {
	uint8_t bytes[16];
};

struct ip_prefix {
	struct ip_address address;
	uint8_t bits; /* of its own family: 24 for 10.0.0.0/24 */
};

/* Returned by value, so that `ip_text(address).text` can be an argument. */
struct ip_text {
	char text[50]; /* INET6_ADDRSTRLEN, and "/128" */
};

static inline bool ip_equal(struct ip_address a, struct ip_address b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

static inline bool ip_is_set(struct ip_address address)
{
	return !ip_equal(address, (struct ip_address){0});
}

static inline struct ip_address ip_from_ipv4(uint32_t ip)
{
	return (struct ip_address){{[10] = 0xff, 0xff, ip >> 24, ip >> 16, ip >> 8, ip}};
}

static inline uint32_t ip_to_ipv4(struct ip_address address)
{
	return IPV4(address.bytes[12], address.bytes[13], address.bytes[14], address.bytes[15]);
}

static inline enum ip_family ip_family_of(struct ip_address address)
{
	return ip_equal(address, ip_from_ipv4(ip_to_ipv4(address))) ? IP_V4 : IP_V6;
}

static inline unsigned ip_family_bits(enum ip_family family)
{
	return family == IP_V4 ? 32 : 128;
}

static inline const char *ip_family_name(enum ip_family family)
{
	return family == IP_V4 ? "IPv4" : "IPv6";
}

/* Not unspecified, loopback, multicast or reserved, nor for IPv6 link-local. */
bool ip_is_unicast(struct ip_address address);
struct ip_address ip_add(struct ip_address address, uint32_t offset);

/* The prefix of that length which the address is in. */
struct ip_prefix ip_prefix_of(struct ip_address address, uint8_t bits);
/* False for an address of the other family. */
bool ip_prefix_contains(struct ip_prefix prefix, struct ip_address address);
bool ip_prefixes_overlap(struct ip_prefix a, struct ip_prefix b);
/* Whether an interface in the subnet may have the address: not its own, nor its broadcast. */
bool ip_prefix_has_host(struct ip_prefix subnet, struct ip_address address);
/* IPv4 first, then by address, then by length. */
int ip_prefix_compare(struct ip_prefix a, struct ip_prefix b);

/* An interface's address: 10.0.0.1, 10.0.0.1/24, fd00::1/64. No prefix length gives 0. */
bool ip_parse(const char *text, struct ip_address *address, uint8_t *bits, struct error *err);
/* 10.0.0.0/24, 10.0.0.0/255.255.255.0 or ::/0. An address by itself has the full length. */
bool ip_prefix_parse(const char *text, struct ip_prefix *prefix, struct error *err);
struct ip_text ip_text(struct ip_address address);
struct ip_text ip_prefix_text(struct ip_prefix prefix);
