/* Multicast frames as hosts and routers send them, built apart from the code under test. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t at[1600];
	size_t length;
};

enum version {
	IGMP_V1,
	IGMP_V2,
	IGMP_V3,
	MLD_V1,
	MLD_V2,
	VERSION_COUNT,
};

struct bytes bytes_from_hex(const char *hex);

/* Addresses are text, and their family is the frame's. The message's checksum is filled in. */
struct bytes frame_of(const char *from, const char *to, uint8_t protocol, struct bytes message);
struct bytes frame_tagged(struct bytes frame, uint16_t vlan);

struct bytes frame_data(const char *group);
struct bytes frame_join(enum version version, const char *group);
struct bytes frame_leave(enum version version, const char *group);
/* An IGMPv3 or MLDv2 report of one record. */
struct bytes frame_record(const char *group, uint8_t type, uint8_t sources);
/* A general query of IGMPv2 or MLDv1. */
struct bytes frame_query(const char *from);
