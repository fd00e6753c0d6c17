/*
 * Room for the hosts' ARP and IPv6 neighbour entries. Linux has one table of each for all
 * namespaces, by default of 1,024 entries, and once it is full no host can reach a new neighbour.
 * No state; any thread.
 */
#pragma once

#include "control/topology/topology.h"

/* In the namespace of the host `node`, which has its tap. */
bool lab_neighbours_reserve(const struct topology *topology, uint32_t node, struct error *err);
