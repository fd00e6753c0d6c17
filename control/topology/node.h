/* The keys of a switch and of a host as text, and the rules for their addresses. No state. */
#pragma once

#include "control/topology/fields.h"
#include "control/topology/topology.h"

#define TOPOLOGY_SUBNET_DEFAULT IPV4(198, 18, 0, 0)
#define TOPOLOGY_SUBNET_MASK (UINT32_MAX << (32 - TOPOLOGY_SUBNET_BITS))
#define AGEING_DEFAULT_NS (300 * NS_PER_S)
#define TREE_BUFFERS_MAX (1 << 20)
#define TREE_BUFFERS_UNSET UINT32_MAX /* until the links are known */

/* The subnet of the switches, and of the hosts whose VLAN has none. */
static inline uint32_t topology_subnet(const struct topology *topology)
{
	return topology->nodes[0].ip & TOPOLOGY_SUBNET_MASK;
}

static inline uint32_t switch_default_address(uint32_t subnet, uint32_t index)
{
	return (subnet | ~TOPOLOGY_SUBNET_MASK) - 1 - index;
}

/* Gives a host the default addresses of that rank, after `index` hosts of its VLAN. */
void host_set_default_addresses(const struct topology *topology, uint32_t subnet, uint32_t rank,
				uint32_t index, struct topology_node *host);

/* Reads address, address6, vlan, vlans, ageing, tree_buffers and tree_quota, where given. */
bool node_parse(struct fields *fields, struct topology_node *node);
/* Its keys but the name and the settings. Those without a value are left out. */
json_t *node_to_json(const struct topology *topology, uint32_t index);

/* A node's VLANs, and its addresses against its subnets. It need not be in the topology yet. */
bool node_check(const struct topology *topology, uint32_t subnet, const struct topology_node *node,
		struct error *err);
/* No two nodes have one address. `faulty_node` is the later of the two. */
bool nodes_check_distinct(const struct topology *topology, uint32_t *faulty_node,
			  struct error *err);

/* Fills `buffers`, by switch, with the default tree_buffers. False without memory. */
bool topology_default_tree_buffers(const struct topology *topology, uint32_t *buffers);
