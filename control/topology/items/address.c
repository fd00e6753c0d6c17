/* The items under `addresses`: static entries of the switches' FDBs. */
#include "control/topology/items/kind.h"
#include "control/topology/port.h"

static int compare(const void *a, const void *b)
{
	const struct topology_address *left = a, *right = b;

	return (int)left->node - (int)right->node
		       ?: left->vlan - right->vlan
		       ?: memcmp(&left->mac, &right->mac, sizeof(left->mac));
}

static bool parse_name(const struct topology *topology, struct fields *fields, void *entry)
{
	struct topology_address *address = entry;
	const char *name = fields_text(fields, "switch");
	uint64_t vlan = 0;

	if (!fields_require(fields, "mac", &address_kind.schema) ||
	    (topology->switch_count > 1 && !fields_require(fields, "switch", &address_kind.schema)))
		return false;
	if (name && !topology_find_node(topology, name, &address->node, fields->err))
		return fields_blame(fields, "switch");
	if (!fields_unicast_mac(fields, "mac", &address->mac) ||
	    !fields_count(fields, "vlan", 0, FDB_VLAN_MAX, &vlan))
		return false;
	address->vlan = vlan;
	return true;
}

static bool parse(const struct topology *topology UNUSED, struct fields *fields, struct item *item)
{
	return fields_require(fields, "port", &address_kind.schema) &&
	       (topology_port_name_parse(fields_text(fields, "port"),
					 ((struct topology_address *)item->entries)->port,
					 fields->err) ||
		fields_blame(fields, "port"));
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct topology_address *address = entry;
	const struct topology_port *device =
		topology_device_of(topology, address->node, address->port);

	if (device && device->kind == PORT_VHOST && strcmp(device->name, address->port) == 0)
		return error_set(
			err,
			"port \"%s\" is a vhost socket; name one of its connections, which "
			"`sumwire port list` shows",
			device->name);
	return topology_check_port_exists(topology, address->node, address->port, err) &&
	       topology_check_port_vlan(topology, address->node, address->port, address->vlan, err);
}

static json_t *to_json(const struct topology *topology, struct item item)
{
	const struct topology_address *address = item.entries;

	return json_pack("{ss si ss ss}", "mac", mac_text(address->mac).text, "vlan", address->vlan,
			 "switch", topology->nodes[address->node].name, "port", address->port);
}

const struct item_kind address_kind = {
	.name = "address",
	.section = "addresses",
	.schema =
		{
			.what = "a static address",
			.example = "{mac: 02:00:00:00:00:01, switch: s1, port: eth1}",
			.keys = {"mac", "vlan", "switch", "port"},
		},
	.words = {"switch", "mac", "vlan"},
	.lone_field = "port",
	ITEM_ARRAY(addresses, address_count),
	.max = TOPOLOGY_ADDRESSES_MAX,
	.is_sorted = true,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
