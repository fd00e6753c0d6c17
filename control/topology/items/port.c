/* The items under a switch's `ports`. */
#include "control/topology/port.h"

#include "control/topology/items/kind.h"
#include "control/topology/link.h"
#include "control/topology/vlan.h"

static int compare(const void *a, const void *b)
{
	const struct topology_port *left = a, *right = b;

	return left->node != right->node || strcmp(left->name, right->name) != 0;
}

/* Without a name, it is named after its device. */
static bool parse_name(const struct topology *topology, struct fields *fields, void *entry)
{
	struct topology_port *port = entry;

	return topology_find_node(topology, fields_text(fields, "switch") ?: "", &port->node,
				  fields->err) &&
	       fields_name(fields, "name", "port", port->name);
}

static bool parse(const struct topology *topology, struct fields *fields, struct item *item)
{
	static const char *const param_keys[] = {LINK_PARAM_KEYS};
	struct topology_port *port = item->entries;
	bool up = true;

	if (!fields_have(fields, "spec"))
		return error_set(fields->err,
				 "this port has no spec; add one as in \"spec: iface:eth1\"");
	if (!fields_flag(fields, "up", &up) ||
	    !topology_port_parse_at(topology, fields->directory, port->node,
				    fields_text(fields, "name"), fields_text(fields, "spec"), port,
				    fields->err))
		return false;
	port->down = !up;
	for (size_t i = 0; i < ARRAY_SIZE(param_keys); i++) {
		const char *text = fields_text(fields, param_keys[i]);

		if (text && !link_params_set(&port->params, param_keys[i], text, fields->err)) {
			fields->faulty = param_keys[i];
			return false;
		}
	}
	return port_vlans_parse(fields, &port->vlans);
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct topology_port *port = entry;

	return topology_port_check(topology, port, port - topology->ports, err) &&
	       port_vlans_check(topology, &port->vlans, err);
}

static json_t *to_json(const struct topology *topology, struct item item)
{
	const struct topology_port *port = item.entries;
	json_t *object = json_pack("{ss ss ss sb}", "switch", topology->nodes[port->node].name,
				   "name", port->name, "spec", port->spec, "up", !port->down);

	return value_merge(value_merge(object, port_vlans_to_json(&port->vlans)),
			   link_params_to_json(&port->params, &(struct link_params){0}));
}

const struct item_kind port_kind = {
	.name = "port",
	.section = "ports",
	.schema =
		{
			.what = "a port",
			.example = "{name: left, spec: iface:eth1} or just iface:eth1",
			.shorthand = true,
			.keys = {"spec", "name", "up", "vlan", "vlans", LINK_PARAM_KEYS},
			.kinds = {[4] = VALUE_ANY},
		},
	.words = {"switch", "name"},
	ITEM_ARRAY(ports, port_count),
	.max = TOPOLOGY_PORTS_MAX,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
