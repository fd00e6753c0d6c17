/* What a lab host's interface is given, as it follows from the topology. No state; any thread. */
#pragma once

#include "control/topology/topology.h"

struct lab_route {
	struct ip_prefix to;
	struct ip_address via; /* unset for one that is on the link */
};

/* Zeroed, it is nothing. It has no padding, so two can be compared byte for byte. */
struct lab_addressing {
	uint16_t mtu, route_count;
	struct ip_prefix addresses[IP_FAMILY_COUNT]; /* each with its subnet's prefix length */
	struct lab_route routes[TOPOLOGY_SWITCHES_MAX + 4]; /* multicast and the defaults too */
};

void lab_addressing_of(const struct topology *topology, uint32_t node,
		       struct lab_addressing *addressing);
