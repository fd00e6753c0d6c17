/* Starts from the long form (json.h), takes out what a reader fills in, and joins runs of names. */
#include "control/topology/write.h"

#include <stdlib.h>

#include "base/range.h"
#include "base/units.h"
#include "base/yaml/emit.h"
#include "control/topology/calibration.h"
#include "control/topology/json.h"
#include "control/topology/link_ranges.h"
#include "control/topology/node.h"
#include "control/topology/settings.h"
#include "control/topology/vlan.h"
#include "reduce/wire/endpoint.h"

#define RUN_MIN 3 /* of names, for a range to be any shorter */

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Takes `defaults`. */
static void drop_defaults(json_t *object, json_t *defaults)
{
	const char *key;
	json_t *value;

	json_object_foreach(defaults, key, value)
		if (json_equal(json_object_get(object, key), value))
			json_object_del(object, key);
	json_decref(defaults);
}

static void drop_empty(json_t *object)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(object, next, key,
				 value) if ((json_is_array(value) && !json_array_size(value)) ||
					    (json_is_object(value) && !json_object_size(value)))
		json_object_del(object, key);
}

/* Takes the item. One that has only its first key is written as that key's value. */
static json_t *shorthand(json_t *item, const char *first_key)
{
	json_t *lone = json_object_size(item) == 1 ? json_object_get(item, first_key) : NULL;

	if (!lone)
		return item;
	json_incref(lone);
	json_decref(item);
	return lone;
}

static json_t *shorthands(const json_t *items, const char *first_key)
{
	json_t *list = json_array(), *item;
	size_t i;

	json_array_foreach(items, i, item)
		list = value_append(list, shorthand(json_incref(item), first_key));
	return list;
}

static json_t *join_names(const json_t *names)
{
	json_t *list = json_array();

	for (size_t i = 0, count; i < json_array_size(names); i += count) {
		const char *first = json_string_value(json_array_get(names, i));

		for (count = 1; range_continues(
			     first, count, json_string_value(json_array_get(names, i + count)));)
			count++;
		count = count < RUN_MIN ? 1 : count;
		list = value_append(list, json_string(range_from_run(first, count).text));
	}
	return list;
}

/* Nodes. */

static json_t *default_addresses(const struct topology *topology, uint32_t index)
{
	struct topology_node node = topology->nodes[index];
	uint32_t subnet = topology_subnet(topology);

	/* The first switch's address says which subnet it is. */
	if (node.kind == NODE_SWITCH)
		return json_pack("{ss}", "address",
				 ipv4_text(switch_default_address(
						   index ? subnet : TOPOLOGY_SUBNET_DEFAULT, index))
					 .text);
	/* A VLAN numbers its hosts in turn, so moving one would renumber those with no address. */
	if (vlan_has_subnet(topology_find_vlan(topology, node.vlans.untagged), IP_V4))
		return json_object();
	host_set_default_addresses(topology, subnet, index - topology->switch_count, 0, &node);
	return json_pack("{ss}", "address", ipv4_text(node.ip).text);
}

/* Whether both lack the address, or the second's is `offset` after the first's. */
static bool counts_up(const json_t *first, const json_t *item, const char *key, uint32_t offset)
{
	const char *texts[2] = {text_of(first, key), text_of(item, key)};
	struct ip_address addresses[2];
	uint8_t bits[2];
	struct error ignored;

	if (!texts[0] || !texts[1])
		return texts[0] == texts[1];
	return ip_parse(texts[0], &addresses[0], &bits[0], &ignored) &&
	       ip_parse(texts[1], &addresses[1], &bits[1], &ignored) && bits[0] == bits[1] &&
	       ip_equal(ip_add(addresses[0], offset), addresses[1]);
}

static bool continues_nodes(const json_t *first, const json_t *item, uint32_t offset)
{
	const char *key;
	json_t *value;

	if (!range_continues(text_of(first, "name"), offset, text_of(item, "name")) ||
	    json_object_size(first) != json_object_size(item))
		return false;
	json_object_foreach((json_t *)first, key, value)
		if (strncmp(key, "address", strlen("address")) == 0
			    ? !counts_up(first, item, key, offset)
			    : strcmp(key, "ports") == 0 ||
				      (strcmp(key, "name") != 0 &&
				       !json_equal(value, json_object_get(item, key))))
			return false;
	return true;
}

/* A list of ranges, or just their number if they are `letter`1, `letter`2 and so on. */
static json_t *join_nodes(const json_t *items, char letter)
{
	json_t *list = json_array();

	for (size_t i = 0, count; i < json_array_size(items); i += count) {
		json_t *first = json_array_get(items, i);

		for (count = 1; continues_nodes(first, json_array_get(items, i + count), count);)
			count++;
		if (count == json_array_size(items) && json_object_size(first) == 1 &&
		    strcmp(text_of(first, "name"), (char[]){letter, '1', '\0'}) == 0) {
			json_decref(list);
			return json_integer((json_int_t)count);
		}
		first = value_put(json_copy(first), "name",
				  json_string(range_from_run(text_of(first, "name"), count).text));
		list = value_append(list, shorthand(first, "name"));
	}
	return list;
}

static json_t *shorten_ports(const json_t *ports)
{
	json_t *port;
	size_t i;

	json_array_foreach(ports, i, port)
		drop_defaults(port, json_pack("{sb ss}", "up", true, "name",
					      strchr(text_of(port, "spec"), ':') + 1));
	return shorthands(ports, "spec");
}

/* Moves a key that every switch has with one value to `defaults`. */
static json_t *hoist(json_t *defaults, const json_t *switches, const char *key)
{
	json_t *value = json_object_get(json_array_get(switches, 0), key), *item;
	size_t i;

	json_array_foreach(switches, i, item)
		if (json_array_size(switches) == 1 ||
		    !json_equal(json_object_get(item, key), value))
			return defaults;
	defaults = value_put(defaults, key, json_incref(value));
	json_array_foreach(switches, i, item)
		json_object_del(item, key);
	return defaults;
}

static json_t *shorten_nodes(json_t *document, const struct topology *topology)
{
	json_t *switches = json_object_get(document, "switches");
	json_t *hosts = json_object_get(document, "hosts"), *item, *defaults;
	const struct settings plain = settings_default();
	uint32_t buffers[TOPOLOGY_SWITCHES_MAX];
	bool failed = !topology_default_tree_buffers(topology, buffers);
	size_t i;

	json_array_foreach(failed ? NULL : switches, i, item) {
		drop_defaults(item, default_addresses(topology, i));
		drop_defaults(item,
			      json_pack("{ss si}", "ageing", units_duration(AGEING_DEFAULT_NS).text,
					"tree_buffers", buffers[i]));
		failed |= json_object_set_new(item, "ports",
					      shorten_ports(json_object_get(item, "ports")));
		drop_empty(item);
	}
	json_array_foreach(hosts, i, item)
		drop_defaults(item, default_addresses(topology, topology->switch_count + i));
	defaults = failed ? NULL : settings_to_file(topology_default_settings(topology), &plain);
	defaults = hoist(hoist(hoist(defaults, switches, "ageing"), switches, "tree_buffers"),
			 switches, "tree_quota");
	switches = join_nodes(switches, 's');
	hosts = join_nodes(hosts, 'h');
	document = value_put(value_put(document, "switch_defaults", defaults), "hosts", hosts);
	document = value_put(document, "switches", switches);
	if (topology->node_count > topology->switch_count)
		drop_defaults(document, json_pack("{si}", "switches", 1));
	return document;
}

/* The rest. */

/* Takes `defaults`. `names_key`, unless it is NULL, holds a list of names. */
static json_t *shorten_items(json_t *document, const char *section, json_t *defaults,
			     const char *names_key)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(document, section), i, item) {
		drop_defaults(item, json_incref(defaults));
		if (names_key &&
		    json_object_set_new(item, names_key,
					join_names(json_object_get(item, names_key)))) {
			json_decref(document);
			document = NULL;
		}
	}
	json_decref(defaults);
	return document;
}

/* Takes the document. */
static json_t *in_reading_order(json_t *document)
{
	static const char *const first[] = {"mtu",           "seed",  "daemons",  "switch_defaults",
					    "link_defaults", "vlans", "switches", "hosts"};
	json_t *ordered = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		if (json_object_get(document, first[i]))
			ordered = value_put(ordered, first[i],
					    json_incref(json_object_get(document, first[i])));
	return value_merge(ordered, document);
}

char *topology_to_yaml(const struct topology *topology)
{
	json_t *document = shorten_nodes(topology_to_json(topology), topology);
	char *text;

	document = value_merge(document, topology_links_to_ranges(topology));
	document = shorten_items(document, "groups", json_pack("{si}", "vlan", 0), "members");
	document = shorten_items(document, "trees", NULL, "hosts");
	document = shorten_items(document, "daemons", json_pack("{sb}", "manager", false), NULL);
	document = shorten_items(
		document, "addresses",
		json_pack("{si ss*}", "vlan", 0, "switch",
			  topology->switch_count == 1 ? topology->nodes[0].name : NULL),
		NULL);
	document = value_put(document, "calibration", calibration_to_json(&topology->calibration));
	drop_defaults(document, json_pack("{si si si}", "version", TOPOLOGY_VERSION, "mtu",
					  WIRE_MTU_DEFAULT, "seed", 1));
	drop_empty(document);
	document = in_reading_order(document);
	text = yaml_from_json(document);
	json_decref(document);
	return text;
}
