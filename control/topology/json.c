#include "control/topology/json.h"

#include <inttypes.h>

#include "control/topology/group.h"
#include "control/topology/items/kinds.h"
#include "control/topology/link.h"
#include "control/topology/node.h"
#include "control/topology/script.h"
#include "control/topology/settings.h"
#include "dataplane/api/rule.h"

const struct settings *topology_default_settings(const struct topology *topology)
{
	return &topology->nodes[MIN(topology->switch_count, topology->node_count - 1)].settings;
}

static json_t *items_to_json(const struct topology *topology, const struct item_kind *kind)
{
	json_t *list = json_array();

	for (struct item item = {0}; item_next(topology, kind, &item);)
		list = value_append(list, kind->to_json(topology, item));
	return list;
}

static json_t *ports_to_json(const struct topology *topology, uint32_t node)
{
	json_t *ports = json_array();

	for (uint32_t i = 0; i < topology->port_count; i++) {
		if (topology->ports[i].node != node)
			continue;

		json_t *port = port_kind.to_json(topology, item_at(topology, &port_kind, i, 1));

		json_object_del(port, "switch");
		ports = value_append(ports, port);
	}
	return ports;
}

static json_t *whole_node_to_json(const struct topology *topology, uint32_t index)
{
	const struct topology_node *node = &topology->nodes[index];
	json_t *object =
		value_merge(json_pack("{ss}", "name", node->name), node_to_json(topology, index));

	if (node->kind == NODE_SWITCH)
		object = value_put(object, "ports", ports_to_json(topology, index));
	return value_merge(object,
			   settings_to_file(&node->settings, topology_default_settings(topology)));
}

static json_t *daemons_to_json(const struct topology *topology)
{
	json_t *daemons = topology->daemon_count ? json_array() : NULL;

	for (uint32_t i = 0; i < topology->daemon_count; i++) {
		const struct topology_daemon *daemon = &topology->daemons[i];

		daemons = value_append(daemons,
				       json_pack("{ss ss* sb}", "name", daemon->name, "socket",
						 daemon->socket[0] ? daemon->socket : NULL,
						 "manager", i == topology->manager));
	}
	return daemons;
}

static json_t *link_to_json(const struct topology *topology, uint32_t index)
{
	const struct topology_link *link = &topology->links[index];
	json_t *object =
		value_merge(json_pack("{ss}", "ends", topology_link_name(topology, index).text),
			    link_params_to_json(&link->params, NULL));

	if (!link->params.mtu)
		json_object_del(object, "mtu");
	if (!link->tunnel)
		return object;

	const struct topology_port *ends = topology->tunnels[link->tunnel - 1].ends;

	return value_put(object, "devices", json_pack("[ss]", ends[0].spec, ends[1].spec));
}

/* Consecutive members of one group share an item, so the members keep their order. */
static json_t *groups_to_json(const struct topology *topology)
{
	json_t *groups = json_array();

	for (uint32_t i = 0; i < topology->member_count;) {
		const struct topology_member *first = &topology->members[i];
		json_t *names = json_array();

		for (; i < topology->member_count &&
		       topology_same_group(first, &topology->members[i]);
		     i++)
			names = value_append(
				names,
				json_string(topology_member_name(topology, &topology->members[i])
						    .text));
		groups = value_append(groups, json_pack("{ss si so}", "address",
							topology_group_text(first).text, "vlan",
							first->vlan, "members", names));
	}
	return groups;
}

/* Many readers of JSON round numbers above 2^53, so those go as text. */
json_t *topology_seed_to_json(const struct topology *topology)
{
	uint64_t seed = topology->seed;

	return seed >> 53 ? json_sprintf("%" PRIu64, seed) : json_integer((json_int_t)seed);
}

json_t *topology_rule_names(const struct topology *topology)
{
	json_t *names = json_array();

	for (uint32_t i = 0; i < topology->rule_count; i++)
		names = value_append(names, json_string(topology->rules[i].name));
	return names;
}

json_t *topology_to_json(const struct topology *topology)
{
	json_t *switches = json_array(), *hosts = json_array(), *links = json_array(), *document;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		json_t **list = topology->nodes[i].kind == NODE_SWITCH ? &switches : &hosts;

		*list = value_append(*list, whole_node_to_json(topology, i));
	}
	for (uint32_t i = 0; i < topology->link_count; i++)
		links = value_append(links, link_to_json(topology, i));
	document = json_pack(
		"{si si so so so so so so so so*}", "version", TOPOLOGY_VERSION, "mtu",
		topology->mtu, "seed", topology_seed_to_json(topology), "switch_defaults",
		settings_to_file(topology_default_settings(topology), NULL), "vlans",
		items_to_json(topology, &vlan_kind), "switches", switches, "hosts", hosts, "links",
		links, "groups", groups_to_json(topology), "daemons", daemons_to_json(topology));
	for (const struct item_kind *const *kind = item_kinds; *kind; kind++)
		if (*kind != &vlan_kind && *kind != &port_kind && *kind != &member_kind)
			document = value_put(document, (*kind)->section,
					     items_to_json(topology, *kind));
	return value_put(document, "script", topology_script_to_json(topology));
}
