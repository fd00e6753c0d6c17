#include "tests/unit/mcast/frames.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ip.h>

static bool is_ipv6(const char *address)
{
	return strchr(address, ':');
}

static void append(struct bytes *bytes, struct bytes more)
{
	memcpy(bytes->at + bytes->length, more.at, more.length);
	bytes->length += more.length;
}

static struct bytes address(const char *text)
{
	struct bytes bytes = {.length = is_ipv6(text) ? 16 : 4};

	if (inet_pton(is_ipv6(text) ? AF_INET6 : AF_INET, text, bytes.at) != 1)
		abort();
	return bytes;
}

struct bytes bytes_from_hex(const char *hex)
{
	struct bytes bytes = {0};

	for (hex += strspn(hex, " "); *hex; hex += 2, hex += strspn(hex, " "))
		bytes.at[bytes.length++] = strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
	return bytes;
}

static void put_checksum(uint8_t *field, const struct bytes *covered)
{
	uint16_t sum = ~rte_raw_cksum(covered->at, covered->length);

	memcpy(field, &sum, sizeof(sum));
}

static struct bytes ipv4_frame(struct bytes ends, uint8_t protocol, struct bytes message)
{
	struct bytes frame = {
		{1, 0, 0x5e, ends.at[5] & 0x7f, ends.at[6], ends.at[7], 2, [11] = 1, 8}, 14};
	size_t total = 24 + message.length;
	struct bytes ip = {{0x46, 0, total >> 8, total, [8] = 1, protocol}, 12};

	append(&ip, ends);
	append(&ip, bytes_from_hex("94040000"));
	put_checksum(ip.at + 10, &ip);
	if (protocol != IPPROTO_UDP)
		put_checksum(message.at + 2, &message);
	append(&frame, ip);
	append(&frame, message);
	return frame;
}

static struct bytes ipv6_frame(struct bytes ends, uint8_t protocol, struct bytes message)
{
	struct bytes frame = {{0x33, 0x33, [6] = 2, [11] = 1, 0x86, 0xdd}, 14}, covered = ends;
	size_t total = 8 + message.length;

	memcpy(frame.at + 2, ends.at + 28, 4);
	append(&covered,
	       (struct bytes){{0, 0, message.length >> 8, message.length, [7] = protocol}, 8});
	append(&covered, message);
	put_checksum(message.at + (protocol == IPPROTO_UDP ? 6 : 2), &covered);
	append(&frame, (struct bytes){{0x60, [4] = total >> 8, total, 0, 1}, 8});
	append(&frame, ends);
	append(&frame, (struct bytes){{protocol, 0, 5, 2, 0, 0, 1, 0}, 8});
	append(&frame, message);
	return frame;
}

struct bytes frame_of(const char *from, const char *to, uint8_t protocol, struct bytes message)
{
	struct bytes ends = address(from);

	append(&ends, address(to));
	return (is_ipv6(to) ? ipv6_frame : ipv4_frame)(ends, protocol, message);
}

struct bytes frame_tagged(struct bytes frame, uint16_t vlan)
{
	memmove(frame.at + 16, frame.at + 12, frame.length - 12);
	memcpy(frame.at + 12, (uint8_t[]){0x81, 0, vlan >> 8, vlan}, 4);
	frame.length += 4;
	return frame;
}

static struct bytes from_a_host(const char *to, struct bytes message)
{
	return is_ipv6(to) ? frame_of("fe80::1", to, IPPROTO_ICMPV6, message)
			   : frame_of("10.0.0.1", to, IPPROTO_IGMP, message);
}

struct bytes frame_data(const char *group)
{
	return frame_of(is_ipv6(group) ? "fe80::1" : "10.0.0.1", group, IPPROTO_UDP,
			(struct bytes){{0x13, 0x88, 0x13, 0x88, 1000 >> 8, 1000 & 0xff}, 1000});
}

struct bytes frame_record(const char *group, uint8_t type, uint8_t sources)
{
	struct bytes message = {{is_ipv6(group) ? 143 : 0x22, [7] = 1, type, 0, 0, sources}, 12};

	append(&message, address(group));
	while (sources--)
		append(&message, address(is_ipv6(group) ? "fd00::9" : "10.0.0.9"));
	return from_a_host(is_ipv6(group) ? "ff02::16" : "224.0.0.22", message);
}

static struct bytes old_message(uint8_t type, const char *group)
{
	struct bytes message = {{type}, is_ipv6(group) ? 8 : 4};

	append(&message, address(group));
	return message;
}

struct bytes frame_join(enum version version, const char *group)
{
	static const uint8_t types[] = {[IGMP_V1] = 0x12, [IGMP_V2] = 0x16, [MLD_V1] = 131};

	if (version == IGMP_V3 || version == MLD_V2)
		return frame_record(group, 4, 0);
	return from_a_host(group, old_message(types[version], group));
}

struct bytes frame_leave(enum version version, const char *group)
{
	if (version == IGMP_V3 || version == MLD_V2)
		return frame_record(group, 3, 0);
	return version == MLD_V1 ? from_a_host("ff02::2", old_message(132, group))
				 : from_a_host("224.0.0.2", old_message(0x17, group));
}

struct bytes frame_query(const char *from)
{
	return is_ipv6(from)
		       ? frame_of(from, "ff02::1", IPPROTO_ICMPV6, old_message(130, "::"))
		       : frame_of(from, "224.0.0.1", IPPROTO_IGMP, old_message(0x11, "0.0.0.0"));
}
