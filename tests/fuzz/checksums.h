/* Makes the checksums of an IPv4 header, of IGMP, ICMP and ICMPv6 right in any bytes. */
#pragma once

#include <rte_ip.h>

#include "base/macros.h"

static inline void put_checksum(uint8_t *field, const uint8_t *from, size_t length, uint32_t more)
{
	memset(field, 0, sizeof(uint16_t));

	uint32_t sum = rte_raw_cksum(from, length) + more;
	uint16_t checksum = ~((sum & 0xffff) + (sum >> 16));

	memcpy(field, &checksum, sizeof(checksum));
}

/* libFuzzer seldom guesses one. Any IPv6 header but ICMPv6 is taken to have eight bytes. */
static inline void mend_checksums(uint8_t *frame, size_t length)
{
	uint8_t *ip = frame + 14;

	if (length >= 34 && frame[12] == 0x08) {
		size_t header = (ip[0] & 15) * (size_t)4, total = ip[2] << 8 | ip[3];

		if (14 + header <= length)
			put_checksum(ip + 10, ip, header, 0);
		if ((ip[9] == IPPROTO_IGMP || ip[9] == IPPROTO_ICMP) && header + 4 <= total &&
		    14 + total <= length)
			put_checksum(ip + header + 2, ip + header, total - header, 0);
	} else if (length >= 66 && frame[12] == 0x86) {
		size_t options = ip[6] == IPPROTO_ICMPV6 ? 0 : 8;
		size_t bytes =
			MIN((size_t)MAX(ip[4] << 8 | ip[5], 12) - options, length - 54 - options);
		uint8_t *icmp = ip + 40 + options;
		uint32_t pseudo = rte_raw_cksum(ip + 8, 32) + htons(bytes + IPPROTO_ICMPV6);

		put_checksum(icmp + 2, icmp, bytes, (pseudo & 0xffff) + (pseudo >> 16));
	}
}
