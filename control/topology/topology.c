#include "control/topology/topology.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "control/topology/build.h"
#include "control/topology/options.h"
#include "reduce/wire/endpoint.h"

struct topology *topology_load(const char *source, const json_t *options, struct error *err)
{
	struct topology *topology = calloc(1, sizeof(*topology));
	bool built;

	if (!topology) {
		error_format(err, "topology: %m");
		return NULL;
	}
	topology->mtu = WIRE_MTU_DEFAULT;
	topology->seed = 1;
	built = preset_matches(source) ? preset_build(topology, source, err)
				       : topology_read_file(topology, source, err);
	if (built && fabric_options_apply(topology, options, err))
		return topology;
	topology_free(topology);
	return NULL;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	free(topology->nodes);
	free(topology->links);
	free(topology->ports);
	free(topology);
}

bool topology_set(struct topology *topology, const char *key, const char *value, struct error *err)
{
	uint64_t mtu;

	if (strcmp(key, "seed") == 0)
		return units_parse_count(value, 0, UINT64_MAX, &topology->seed, err) ||
		       error_wrap(err, "seed");
	if (!units_parse_count(value, WIRE_MTU_MIN, WIRE_MTU_MAX, &mtu, err))
		return error_wrap(err, "mtu");
	topology->mtu = mtu;
	return true;
}

struct topology_node topology_default_switch(uint32_t subnet, uint32_t host_count)
{
	return (struct topology_node){
		.kind = NODE_SWITCH,
		.name = "s1",
		.ip = (subnet | ~TOPOLOGY_SUBNET_MASK) - 1,
		.ageing_ns = 300 * NS_PER_S,
		.tree_buffers = MAX(16384, 512 * host_count),
	};
}

struct topology_node topology_default_host(uint32_t subnet, uint32_t rank)
{
	struct topology_node host = {.kind = NODE_HOST, .ip = subnet + 1 + rank};

	snprintf(host.name, sizeof(host.name), "h%u", rank + 1);
	return host;
}

static bool node_check_address(const struct topology *topology, const struct topology_node *node,
			       struct error *err)
{
	uint32_t local = node->ip & ~TOPOLOGY_SUBNET_MASK;

	if (!ipv4_is_unicast(node->ip))
		return error_set(err, "it is reserved; use a unicast address such as 198.18.0.1");
	if (node->kind == NODE_SWITCH)
		return true;
	if ((node->ip ^ topology->nodes[0].ip) & TOPOLOGY_SUBNET_MASK)
		return error_set(err, "a fabric is one subnet; use an address in %s/%d",
				 ipv4_text(topology->nodes[0].ip & TOPOLOGY_SUBNET_MASK).text,
				 TOPOLOGY_SUBNET_BITS);
	if (local == 0 || local == ~TOPOLOGY_SUBNET_MASK)
		return error_set(err, "it is the first or last of its /%d; use one between them",
				 TOPOLOGY_SUBNET_BITS);
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].ip == node->ip)
			return error_set(err, "%s has it too; give one of them another",
					 topology->nodes[i].name);
	return true;
}

bool topology_add_node(struct topology *topology, const struct topology_node *node,
		       struct error *err)
{
	struct topology_node *nodes;

	if (node->kind == NODE_SWITCH && topology->node_count)
		return error_set(err, "switch %s: " ONE_SWITCH "; keep only %s", node->name,
				 topology->nodes[0].name);
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (strcmp(topology->nodes[i].name, node->name) == 0)
			return error_set(err, "the name %s is used twice; rename one", node->name);
	if (!node_check_address(topology, node, err))
		return error_wrap(err, "address %s of %s", ipv4_text(node->ip).text, node->name);
	nodes = reallocarray(topology->nodes, topology->node_count + 1, sizeof(*nodes));
	if (!nodes)
		return error_set(err, "%s: %m", node->name);
	topology->nodes = nodes;
	nodes[topology->node_count++] = *node;
	return true;
}

bool topology_find_node(const struct topology *topology, const char *name, uint32_t *node,
			struct error *err)
{
	char some[4 * (NAME_SIZE + 2)] = "";
	size_t length = 0;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		if (strcmp(topology->nodes[i].name, name) == 0) {
			*node = i;
			return true;
		}
		if (i < 4)
			length += snprintf(some + length, sizeof(some) - length, "%s%s",
					   i ? ", " : "", topology->nodes[i].name);
	}
	return error_set(err, "no switch or host is named \"%s\"; the topology has %s%s",
			 shown(name).text, some, topology->node_count > 4 ? ", ..." : "");
}
