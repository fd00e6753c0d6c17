#include "switch/rpc/route.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "switch/rpc/edit.h"

#define ROUTE_PARAMS {"to", RPC_TEXT, RPC_REQUIRED}, RPC_OPTION("vrf", TEXT)
#define NEIGHBOUR_PARAM \
	{ \
		"address", RPC_TEXT, RPC_REQUIRED \
	}

struct neighbour_listing {
	uint32_t node;
	size_t count;
	struct neighbour_status neighbours[NODE_NEIGHBOURS_MAX];
};

struct neighbour_flush {
	const struct topology *topology;
	uint32_t first, end;
};

static json_t *route_json(const char *vrf, struct ip_prefix to, const char *type,
			  struct ip_address via, uint16_t vlan)
{
	return json_pack("{s:s, s:s?, s:s, s:s?, s:o}", "to", ip_prefix_text(to).text, "vrf",
			 vrf[0] ? vrf : NULL, "type", type, "via",
			 ip_is_set(via) ? ip_text(via).text : NULL, "vlan",
			 vlan ? json_integer(vlan) : json_null());
}

static json_t *list_routes(void *context, json_t *params, struct error *err)
{
	const struct topology *topology = ((struct running *)context)->topology;
	const char *vrf = rpc_text(params, "vrf");
	json_t *routes = json_array();

	for (const struct vlan_config *vlan = topology->vlans;
	     vlan < topology->vlans + topology->vlan_count; vlan++)
		for (enum ip_family family = 0; family < IP_FAMILY_COUNT; family++)
			if (ip_is_set(vlan->gateways[family]) &&
			    (!vrf || strcmp(vrf, vlan->vrf) == 0))
				routes = value_append(routes,
						      route_json(vlan->vrf, vlan->subnets[family],
								 "connected",
								 (struct ip_address){0}, vlan->id));
	for (const struct route_config *route = topology->routes;
	     route < topology->routes + topology->route_count; route++)
		if (!vrf || strcmp(vrf, route->vrf) == 0)
			routes = value_append(
				routes, route_json(route->vrf, route->to,
						   ip_is_set(route->via) ? "static" : "blackhole",
						   route->via, route->vlan));
	return rpc_result(json_pack("{s:o}", "routes", routes), err);
}

static bool read_route_key(const json_t *params, struct edit_key *key, struct error *err)
{
	const char *vrf = rpc_text(params, "vrf");
	struct ip_prefix to;

	if (!ip_prefix_parse(rpc_text(params, "to"), &to, err) ||
	    (vrf && !name_check("VRF", vrf, err)))
		return false;
	*key = edit_key("route %s%s%s", ip_prefix_text(to).text, vrf ? " " : "", vrf ?: "");
	return true;
}

static json_t *add_route(void *running, json_t *params, struct error *err)
{
	struct edit_key key;

	return read_route_key(params, &key, err)
		       ? edit_add(running, key.text, EDIT_VALUE(params, "to", "vrf"), err)
		       : NULL;
}

static json_t *delete_route(void *running, json_t *params, struct error *err)
{
	struct edit_key key;

	return read_route_key(params, &key, err) ? edit_delete(running, key.text, err) : NULL;
}

static void copy_neighbours(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct neighbour_listing *listing = argument;

	listing->count = node_list_neighbours(fabric_node(fabric, listing->node, now_ns),
					      listing->neighbours, NODE_NEIGHBOURS_MAX, now_ns);
}

static int compare_neighbours(const void *a, const void *b)
{
	const struct neighbour_status *left = a, *right = b;

	if (left->vlan != right->vlan)
		return left->vlan - right->vlan;
	return memcmp(left->address.bytes, right->address.bytes, sizeof(left->address.bytes));
}

static json_t *neighbour_json(const struct neighbour_status *neighbour)
{
	return json_pack(
		"{s:s, s:s?, s:i, s:s, s:s?}", "address", ip_text(neighbour->address).text, "mac",
		neighbour->state == NEIGHBOUR_INCOMPLETE ? NULL : mac_text(neighbour->mac).text,
		"vlan", neighbour->vlan, "state", neighbour_state_name(neighbour->state), "port",
		neighbour->port[0] ? neighbour->port : NULL);
}

json_t *neighbour_list_node(struct running *running, const json_t *params UNUSED, uint32_t node)
{
	struct neighbour_listing *listing = malloc(sizeof(*listing));
	json_t *neighbours;

	if (!listing)
		return NULL;
	listing->node = node;
	running_call_owner(running, node, copy_neighbours, listing);
	qsort(listing->neighbours, listing->count, sizeof(listing->neighbours[0]),
	      compare_neighbours);
	neighbours = json_array();
	for (size_t i = 0; i < listing->count; i++)
		neighbours = value_append(neighbours, neighbour_json(&listing->neighbours[i]));
	free(listing);
	return neighbours;
}

static json_t *list_neighbours(void *running, json_t *params, struct error *err)
{
	return methods_list(running, params, "neighbours", neighbour_list_node, err);
}

static bool read_neighbour_key(const json_t *params, struct edit_key *key, struct error *err)
{
	struct ip_address address;
	uint8_t bits;

	if (!ip_parse(rpc_text(params, "address"), &address, &bits, err))
		return false;
	*key = edit_key("neighbour %s", ip_text(address).text);
	return true;
}

static json_t *add_neighbour(void *running, json_t *params, struct error *err)
{
	struct edit_key key;

	return read_neighbour_key(params, &key, err)
		       ? edit_add(running, key.text, json_incref(json_object_get(params, "mac")),
				  err)
		       : NULL;
}

static json_t *delete_neighbour(void *running, json_t *params, struct error *err)
{
	struct edit_key key;

	return read_neighbour_key(params, &key, err) ? edit_delete(running, key.text, err) : NULL;
}

static void flush_nodes(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct neighbour_flush *flush = argument;

	for (uint32_t node = flush->first; node < flush->end; node++)
		if (topology_is_here(flush->topology, node))
			node_flush_neighbours(fabric_node(fabric, node, now_ns));
}

static json_t *flush_neighbours(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	struct neighbour_flush flush = {running->topology, 0, running->topology->node_count};
	const char *name = rpc_text(params, "switch");

	if (name && !methods_find_node(running, params, &flush.first, err))
		return NULL;
	if (name)
		flush.end = flush.first + 1;
	running_call(running, flush_nodes, &flush);
	running_log(running, LOG_KIND_CONFIG, "neighbours", "the neighbours of %s are flushed",
		    name ?: "every node");
	return rpc_result(json_pack("{s:s?}", "switch", name), err);
}

const struct rpc_method route_methods[] = {
	{"route.list", list_routes, RPC_PARAMS(RPC_OPTION("vrf", TEXT))},
	{"route.add", add_route,
	 RPC_PARAMS(ROUTE_PARAMS, {"via", RPC_TEXTS, RPC_REQUIRED}, RPC_OPTION("vlan", QUANTITY))},
	{"route.del", delete_route, RPC_PARAMS(ROUTE_PARAMS)},
	{"neighbour.list", list_neighbours, RPC_PARAMS(SWITCH_PARAM)},
	{"neighbour.add", add_neighbour,
	 RPC_PARAMS(NEIGHBOUR_PARAM, {"mac", RPC_TEXT, RPC_REQUIRED})},
	{"neighbour.del", delete_neighbour, RPC_PARAMS(NEIGHBOUR_PARAM)},
	{"neighbour.flush", flush_neighbours, RPC_PARAMS(SWITCH_PARAM)},
	{0},
};
