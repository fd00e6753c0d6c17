#include "control/topology/topology.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "dataplane/api/rule.h"
#include "reduce/wire/endpoint.h"

#define ARRAYS(X) \
	X(nodes, node_count) \
	X(links, link_count) \
	X(ports, port_count) \
	X(members, member_count) \
	X(vlans, vlan_count) \
	X(routes, route_count) \
	X(neighbours, neighbour_count) \
	X(rules, rule_count) \
	X(addresses, address_count) \
	X(trees, tree_count) \
	X(steps, step_count) \
	X(daemons, daemon_count) \
	X(tunnels, tunnel_count)

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	for (uint32_t i = 0; topology->trees && i < topology->tree_count; i++)
		free(topology->trees[i].hosts);
	for (uint32_t i = 0; topology->steps && i < topology->step_count; i++)
		free(topology->steps[i].command);
#define FREE(array, count) free(topology->array);
	ARRAYS(FREE)
#undef FREE
	free(topology);
}

static void *duplicate(const void *from, size_t bytes, bool *failed)
{
	void *to = bytes ? malloc(bytes) : NULL;

	*failed |= bytes && !to;
	return to ? memcpy(to, from, bytes) : NULL;
}

struct topology *topology_copy(const struct topology *topology)
{
	bool failed = false;
	struct topology *copy = duplicate(topology, sizeof(*topology), &failed);

	if (!copy)
		return NULL;
#define COPY(array, count) \
	copy->array = duplicate(copy->array, copy->count * sizeof(*copy->array), &failed);
	ARRAYS(COPY)
#undef COPY
	for (uint32_t i = 0; copy->trees && i < copy->tree_count; i++)
		copy->trees[i].hosts =
			duplicate(copy->trees[i].hosts,
				  (size_t)copy->trees[i].host_count * NAME_SIZE, &failed);
	for (uint32_t i = 0; copy->steps && i < copy->step_count; i++)
		copy->steps[i].command = duplicate(copy->steps[i].command,
						   strlen(copy->steps[i].command) + 1, &failed);
	if (failed) {
		topology_free(copy);
		return NULL;
	}
	if (topology->here)
		copy->here = copy->daemons + (topology->here - topology->daemons);
	return copy;
}

void topology_swap(struct topology *a, struct topology *b)
{
	struct topology held = *a;

	*a = *b;
	*b = held;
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
			 text_quote(name).text, some, topology->node_count > 4 ? ", ..." : "");
}

bool topology_find_daemon(const struct topology *topology, const char *name, uint32_t *daemon,
			  struct error *err)
{
	for (*daemon = 0; *daemon < topology->daemon_count; ++*daemon)
		if (strcmp(topology->daemons[*daemon].name, name) == 0)
			return true;
	if (!topology->daemon_count)
		return error_set(err, "there is no daemon \"%s\": the topology lists no daemons",
				 text_quote(name).text);
	return error_set(err,
			 "there is no daemon \"%s\"; name one of those under daemons, such as %s",
			 text_quote(name).text, topology->daemons[0].name);
}

struct link_text topology_path(const struct topology *topology, uint32_t node, const char *port)
{
	struct link_text path;

	text_format(path.text, sizeof(path.text), "%s%s%s", topology->nodes[node].name,
		    port[0] ? "/" : "", port);
	return path;
}
