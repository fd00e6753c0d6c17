/* How large a lab may be. Each host takes a namespace, a tap, a socket and descriptors for them. */
#pragma once

#include "control/topology/topology.h"

#define LAB_HOSTS_MAX 256

static inline uint32_t lab_host_count(const struct topology *topology)
{
	return topology->node_count - topology->switch_count;
}

static inline bool lab_size_check(const struct topology *topology, struct error *err)
{
	uint32_t hosts = lab_host_count(topology);

	return hosts <= LAB_HOSTS_MAX ||
	       error_set(err, "it has %u hosts and a lab holds %d; use fewer, or `sumwire sim`",
			 hosts, LAB_HOSTS_MAX);
}
