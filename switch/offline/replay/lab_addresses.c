#include "switch/offline/replay/lab_addresses.h"

#include "control/rpc/method.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l3/neighbour.h"
#include "dataplane/node.h"

/* A replayed host has one port in place of its tap and all its connections. */
static uint32_t find_place(const struct topology *topology, const struct node *node,
			   const char *name)
{
	const struct port *port;
	uint32_t other;
	bool is_node = topology_find_node(topology, name, &other, &(struct error){0});

	TAILQ_FOREACH(port, &node->ports, siblings)
		if (!port->is_link &&
		    (strcmp(port->status.name, name) == 0 || (node->config.is_nic && !is_node)))
			return port_slot(port);
	return is_node && other != node->config.index ? FDB_AT_NODE | other : FDB_NOWHERE;
}

static bool read_entry(const json_t *entry, struct mac *mac, uint16_t *vlan, struct error *err)
{
	json_int_t id = rpc_integer(entry, "vlan");

	*vlan = id;
	return mac_parse(rpc_text(entry, "mac") ?: "", mac, err) &&
	       ((id >= 0 && id <= FDB_VLAN_MAX) || error_set(err, "there is no VLAN %lld", id));
}

static bool learn_address(const struct topology *topology, struct node *node, const json_t *entry,
			  struct error *err)
{
	uint32_t place = find_place(topology, node, rpc_text(entry, "port") ?: "");
	struct mac mac;
	uint16_t vlan;

	if (!read_entry(entry, &mac, &vlan, err))
		return false;
	if (place != FDB_NOWHERE && !rpc_flag(entry, "static"))
		fdb_learn(node->fdb, fdb_key(mac, vlan), place, node->now_ns);
	return true;
}

/* As if it had just asked for the gateway, and so confirmed itself. */
static bool learn_neighbour(struct node *node, const json_t *entry, struct error *err)
{
	struct discovery message = {.is_request = true, .has_mac = true, .is_solicited = true};
	uint16_t id;
	uint8_t bits;

	if (!rpc_text(entry, "mac") || !node->network || !node->network->has_vlans)
		return true;
	if (!read_entry(entry, &message.mac, &id, err) ||
	    !ip_parse(rpc_text(entry, "address") ?: "", &message.sender, &bits, err))
		return false;
	message.target = node->network->vlans[id].gateways[ip_family_of(message.sender)];
	neighbour_learn(node, &node->network->vlans[id], &message);
	return true;
}

static bool learn(const struct topology *topology, struct node *node, const json_t *tables,
		  struct error *err)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(tables, "addresses"), i, entry)
		if (!learn_address(topology, node, entry, err))
			return false;
	json_array_foreach(json_object_get(tables, "neighbours"), i, entry)
		if (!learn_neighbour(node, entry, err))
			return false;
	return true;
}

bool lab_addresses_load(const char *path, const struct topology *topology, struct fabric *fabric,
			uint64_t now_ns, struct error *err)
{
	json_error_t cause;
	json_t *by_node = json_load_file(path, 0, &cause);
	bool is_loaded = by_node || error_set(err, "%s", cause.text);

	for (uint32_t i = 0; is_loaded && i < topology->node_count; i++)
		is_loaded = learn(topology, fabric_node(fabric, i, now_ns),
				  json_object_get(by_node, topology->nodes[i].name), err);
	json_decref(by_node);
	return is_loaded || error_wrap(err, "%s", text_quote_path(path).text);
}
