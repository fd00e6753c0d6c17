/* The fabric's nodes, as each of them knows the others. The driver owns it; it is constant. */
#pragma once

#include <stdlib.h>

#include "base/address.h"
#include "base/name.h"

struct roster_switch {
	uint32_t ip;
	uint16_t node;
};

struct roster {
	uint32_t node_count, switch_count; /* switches come first */
	char (*names)[NAME_SIZE];
	/* For a host with one link its switch, and for any other node itself: where paths part. */
	uint16_t *gateways;
	struct roster_switch *switches; /* by rising address */
};

static inline int roster_compare(const void *a, const void *b)
{
	uint32_t left = ((const struct roster_switch *)a)->ip;
	uint32_t right = ((const struct roster_switch *)b)->ip;

	return (left > right) - (left < right);
}

static inline const struct roster_switch *roster_find_ip(const struct roster *roster, uint32_t ip)
{
	if (ip < roster->switches[0].ip)
		return NULL;
	return bsearch(&(struct roster_switch){.ip = ip}, roster->switches, roster->switch_count,
		       sizeof(roster->switches[0]), roster_compare);
}

/* The switch that has this address as its own, or NULL. */
static inline const struct roster_switch *roster_find(const struct roster *roster, struct mac mac)
{
	const struct mac any = mac_from_ipv4(0);

	if (mac.bytes[0] != any.bytes[0] || mac.bytes[1] != any.bytes[1])
		return NULL;
	return roster_find_ip(roster, IPV4(mac.bytes[2], mac.bytes[3], mac.bytes[4], mac.bytes[5]));
}
