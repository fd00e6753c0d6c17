/*
 * One node's routes: towards every other node a weighted group of next hops, and the node's place
 * in a loop-free tree for flooding and multicast. One flat block from malloc.
 *
 * A port here is the number of a link among the node's own, counted in the topology's order.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ROUTE_NONE UINT16_MAX

struct route {
	uint16_t group; /* ROUTE_NONE for the node itself, and for one that it cannot reach */
	/*
	 * The port by which the tree leads to that node, or ROUTE_NONE. What that node floods is
	 * taken from this port and no other.
	 */
	uint16_t toward;
};

struct route_group {
	uint32_t first, count; /* of the hops */
};

struct route_hop {
	uint16_t port, weight; /* a weight is 1 or more */
};

struct route_table {
	uint32_t node_count, group_count, hop_count;
	/*
	 * On a switch, its ports in the tree. On a NIC, those by which it floods: one, unless no
	 * one tree reaches all that the NIC can.
	 */
	uint32_t flood_count;
	/* Then the groups, the hops and the flood ports. */
	struct route routes[];
};

static inline struct route_group *route_groups(const struct route_table *table)
{
	return (struct route_group *)(table->routes + table->node_count);
}

static inline struct route_hop *route_hops(const struct route_table *table)
{
	return (struct route_hop *)(route_groups(table) + table->group_count);
}

static inline uint16_t *route_flood_ports(const struct route_table *table)
{
	return (uint16_t *)(route_hops(table) + table->hop_count);
}

/* Only the counts are read, so it also sizes a table that is still to be made. */
static inline size_t route_table_bytes(const struct route_table *table)
{
	return sizeof(*table) + table->node_count * sizeof(struct route) +
	       table->group_count * sizeof(struct route_group) +
	       table->hop_count * sizeof(struct route_hop) + table->flood_count * sizeof(uint16_t);
}
