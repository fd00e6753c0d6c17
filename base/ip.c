#include "base/ip.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#define IPV4_AT 12 /* in a mapped address */

bool ip_is_unicast(struct ip_address address)
{
	const uint8_t *bytes = address.bytes;

	if (ip_family_of(address) == IP_V4)
		return bytes[IPV4_AT] != 0 && bytes[IPV4_AT] != 127 && bytes[IPV4_AT] < 224;
	/* The unspecified and the loopback address are in ::/16, which is reserved. */
	return (bytes[0] || bytes[1]) && bytes[0] != 0xff &&
	       !(bytes[0] == 0xfe && bytes[1] >> 6 == 2);
}

struct ip_address ip_add(struct ip_address address, uint32_t offset)
{
	size_t first = ip_family_of(address) == IP_V4 ? IPV4_AT : 0;
	uint64_t carry = offset;

	for (size_t i = sizeof(address.bytes); i-- > first; carry >>= 8) {
		carry += address.bytes[i];
		address.bytes[i] = carry;
	}
	return address;
}

struct ip_prefix ip_prefix_of(struct ip_address address, uint8_t bits)
{
	unsigned kept = bits + (ip_family_of(address) == IP_V4 ? 8 * IPV4_AT : 0);

	for (unsigned i = kept / 8; i < sizeof(address.bytes); i++)
		address.bytes[i] &= i == kept / 8 ? 0xff00 >> kept % 8 : 0;
	return (struct ip_prefix){address, bits};
}

bool ip_prefix_contains(struct ip_prefix prefix, struct ip_address address)
{
	return ip_family_of(prefix.address) == ip_family_of(address) &&
	       ip_equal(ip_prefix_of(address, prefix.bits).address, prefix.address);
}

bool ip_prefixes_overlap(struct ip_prefix a, struct ip_prefix b)
{
	return a.bits < b.bits ? ip_prefix_contains(a, b.address)
			       : ip_prefix_contains(b, a.address);
}

/* A subnet of two addresses has a host on each (RFC 3021, RFC 6164). */
bool ip_prefix_has_host(struct ip_prefix subnet, struct ip_address address)
{
	enum ip_family family = ip_family_of(address);

	if (!ip_prefix_contains(subnet, address))
		return false;
	return subnet.bits + 1u >= ip_family_bits(family) ||
	       (!ip_equal(address, subnet.address) &&
		(family == IP_V6 || ip_prefix_contains(subnet, ip_add(address, 1))));
}

int ip_prefix_compare(struct ip_prefix a, struct ip_prefix b)
{
	return (int)ip_family_of(a.address) - (int)ip_family_of(b.address)
		       ?: memcmp(&a.address, &b.address, sizeof(a.address)) ?: a.bits - b.bits;
}

/* What follows the slash: a number, or for IPv4 a mask. */
static bool length_read(const char *text, enum ip_family family, uint8_t *bits)
{
	size_t digits = strspn(text, "0123456789");
	unsigned long length = strtoul(text, NULL, 10);
	struct in_addr mask;

	if (family == IP_V4 && inet_pton(AF_INET, text, &mask) == 1) {
		uint32_t rest = ~ntohl(mask.s_addr);

		*bits = __builtin_popcount(mask.s_addr);
		return (rest & (rest + 1)) == 0;
	}
	*bits = length;
	return digits && !text[digits] && length <= ip_family_bits(family);
}

/* Without a prefix length, `bits` is the address's own. */
static bool prefix_read(const char *text, struct ip_prefix *prefix, struct error *err)
{
	const char *slash = strchrnul(text, '/');
	char alone[INET6_ADDRSTRLEN + 1];
	enum ip_family family = strchr(text, ':') ? IP_V6 : IP_V4;

	snprintf(alone, sizeof(alone), "%.*s", (int)(slash - text), text);
	*prefix = (struct ip_prefix){ip_from_ipv4(0), ip_family_bits(family)};
	if (inet_pton(family == IP_V4 ? AF_INET : AF_INET6, alone,
		      prefix->address.bytes + (family == IP_V4 ? IPV4_AT : 0)) != 1 ||
	    ip_family_of(prefix->address) != family)
		return error_set(err, "\"%s\" is not an IP address such as 10.1.0.1 or fd00:1::1",
				 text_quote(text).text);
	return !*slash || length_read(slash + 1, family, &prefix->bits) ||
	       error_set(err, "\"%s\" has no valid prefix length; write up to %u, as in %s/%d",
			 text_quote(text).text, ip_family_bits(family), alone,
			 family == IP_V4 ? 24 : 64);
}

bool ip_parse(const char *text, struct ip_address *address, uint8_t *bits, struct error *err)
{
	struct ip_prefix given;

	if (!prefix_read(text, &given, err))
		return false;
	*address = given.address;
	*bits = strchr(text, '/') ? given.bits : 0;
	return true;
}

bool ip_prefix_parse(const char *text, struct ip_prefix *prefix, struct error *err)
{
	struct ip_prefix given;

	if (!prefix_read(text, &given, err))
		return false;
	*prefix = ip_prefix_of(given.address, given.bits);
	return ip_equal(prefix->address, given.address) ||
	       error_set(err, "\"%s\" has bits set beyond its prefix length; write %s",
			 text_quote(text).text, ip_prefix_text(*prefix).text);
}

struct ip_text ip_text(struct ip_address address)
{
	struct ip_text out;

	if (ip_family_of(address) == IP_V4)
		inet_ntop(AF_INET, address.bytes + IPV4_AT, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address.bytes, out.text, sizeof(out.text));
	return out;
}

struct ip_text ip_prefix_text(struct ip_prefix prefix)
{
	struct ip_text out = ip_text(prefix.address);
	size_t length = strlen(out.text);

	snprintf(out.text + length, sizeof(out.text) - length, "/%u", prefix.bits);
	return out;
}
