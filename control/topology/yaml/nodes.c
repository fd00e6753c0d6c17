#include "control/topology/yaml/nodes.h"

#include "base/range.h"
#include "base/units.h"
#include "control/topology/vlan.h"
#include "control/topology/yaml/daemons.h"
#include "control/topology/yaml/settings.h"

const struct record_schema switch_schema = {
	.what = "a switch",
	.example = "{name: s1, ageing: 300s}",
	.shorthand = true,
	.keys = {"name", "address", "ports", "ageing", "tree_buffers", "tree_quota", "daemon",
		 SETTINGS(SETTING_KEY)},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_LIST, VALUE_TEXT, VALUE_TEXT, VALUE_TEXT,
		  VALUE_TEXT, SETTINGS(SETTING_KIND)},
};

static const struct record_schema switch_defaults_schema = {
	.what = "a set of switch defaults",
	.example = "switch_defaults: {tcp: resequence}",
	.keys = {"ageing", "tree_buffers", "tree_quota", SETTINGS(SETTING_KEY)},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, SETTINGS(SETTING_KIND)},
};

static const struct record_schema host_schema = {
	.what = "a host",
	.example = "{name: h1, address: 198.18.0.1} or just h1",
	.shorthand = true,
	.keys = {"name", "address", "address6", "vlan", "vlans", SETTINGS(SETTING_KEY)},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_ANY,
		  SETTINGS(SETTING_KIND)},
};

/* The names that an item gives. Without any, it is one node with its default name. */
static bool read_names(struct file_reader *r, const struct record *record, struct range *names)
{
	const yaml_node_t *name = record_get(record, "name");

	return range_parse(scalar_text(name) ?: "", names, r->err) || !name || wrap_at(r, name);
}

static bool count_item(struct file_reader *r, const yaml_node_t *item UNUSED,
		       const struct record *record)
{
	struct range names;

	if (!read_names(r, record, &names))
		return false;
	r->counted = MIN(r->counted + names.count, BUILDER_NODES_MAX);
	return true;
}

/* Reads the list's items, or the lone range that stands for a list. */
static bool each_item(struct file_reader *r, const char *key, const struct record_schema *schema,
		      bool (*read)(struct file_reader *, const yaml_node_t *,
				   const struct record *))
{
	const yaml_node_t *value = record_get(&r->top, key);

	return range_is_in(scalar_text(value)) ? read(r, value, &(struct record){schema, {value}})
					       : file_each_record(r, value, schema, read);
}

/* `key` is hosts or switches, which take a list, a range or just a number. */
static bool read_count(struct file_reader *r, const char *key, const struct record_schema *schema,
		       uint32_t max, uint32_t *count)
{
	const yaml_node_t *value = record_get(&r->top, key);
	uint64_t given;

	r->counted = 0;
	if (!each_item(r, key, schema, count_item))
		return false;
	given = r->counted;
	if (value && !given && value->type != YAML_SEQUENCE_NODE &&
	    (!scalar_text(value) ||
	     !units_parse_count(scalar_text(value), 0, UINT64_MAX, &given, r->err)))
		return fail_at(r, value, "%s takes a number or a list; write 2, or [%c1, %c2]", key,
			       key[0], key[0]);
	if (value && given > max)
		return fail_at(r, value, "too many %s; the limit is %u", key, max);
	*count = given;
	return true;
}

static bool read_keys(struct file_reader *r, const yaml_node_t *item, const struct record *record,
		      struct topology_node *node)
{
	struct fields fields;
	bool parsed = file_open_fields(r, record, &fields) && node_parse(&fields, node);

	return file_close_fields(r, item, record, &fields, parsed);
}

/* A host that is in a VLAN's subnet, or should be, says nothing about the fabric's. */
static bool note_address(struct file_reader *r, const yaml_node_t *item,
			 const struct record *record)
{
	struct topology_node node = {.kind = record->schema == &host_schema ? NODE_HOST
									    : NODE_SWITCH};

	if (r->given_subnet || !record_get(record, "address"))
		return true;
	if (!read_keys(r, item, record, &node))
		return false;
	if (node.kind == NODE_SWITCH ||
	    !(vlan_has_subnet(topology_find_vlan(r->topology, node.vlans.untagged), IP_V4) ||
	      topology_vlan_of(r->topology, ip_from_ipv4(node.ip))))
		r->given_subnet = node.ip;
	return true;
}

/* Default addresses lie in the subnet of the first one given. */
static bool read_subnet(struct file_reader *r)
{
	if (!file_each_record(r, record_get(&r->top, "switches"), &switch_schema, note_address) ||
	    !file_each_record(r, record_get(&r->top, "hosts"), &host_schema, note_address))
		return false;
	if (ip_is_unicast(ip_from_ipv4(r->given_subnet)))
		r->builder->subnet = r->given_subnet & TOPOLOGY_SUBNET_MASK;
	return true;
}

/* A given address is that of the item's first node, and the rest count up. */
static void set_addresses(const struct file_reader *r, const struct record *record,
			  const struct topology_node *first, uint32_t index,
			  struct topology_node *node)
{
	if (node->kind == NODE_HOST)
		builder_address_host(r->builder, node);
	else
		node->ip = switch_default_address(r->builder->subnet, r->topology->switch_count);
	if (record_get(record, "address")) {
		node->ip = first->ip + index;
		node->prefix_bits = first->prefix_bits;
	}
	if (record_get(record, "address6"))
		node->ip6 = ip_add(first->ip6, index);
}

/* Adds the nodes that an item stands for. */
static bool read_node(struct file_reader *r, const yaml_node_t *item, const struct record *record,
		      struct topology_node *first)
{
	const yaml_node_t *name = record_get(record, "name");
	struct range names;

	if (!read_names(r, record, &names) || !read_keys(r, item, record, first) ||
	    !file_read_settings(r, item, record, &first->settings))
		return false;
	for (uint32_t i = 0; i < names.count; i++) {
		struct range_text given = range_name(&names, i);
		struct topology_node node = *first;

		if (name &&
		    !name_check(node.kind == NODE_HOST ? "host" : "switch", given.text, r->err))
			return wrap_at(r, name);
		if (name)
			name_copy(node.name, given.text);
		set_addresses(r, record, first, i, &node);
		r->items[r->topology->node_count] = item;
		if (!builder_add_node(r->builder, &node, r->err))
			return wrap_at(r, item);
	}
	return true;
}

static bool read_switch_defaults(struct file_reader *r)
{
	const yaml_node_t *value = record_get(&r->top, "switch_defaults");

	r->switch_defaults.schema = &switch_defaults_schema;
	return !value || (record_read(r->document, value, &switch_defaults_schema,
				      &r->switch_defaults, r->err) &&
			  file_read_settings(r, value, &r->switch_defaults, &r->builder->settings));
}

static bool read_switch(struct file_reader *r, const yaml_node_t *item, const struct record *record)
{
	struct topology_node node = builder_next_switch(r->builder);

	return read_keys(r, item, &r->switch_defaults, &node) &&
	       file_read_switch_daemon(r, item, record, &node) && read_node(r, item, record, &node);
}

static bool read_host(struct file_reader *r, const yaml_node_t *item, const struct record *record)
{
	struct topology_node node = builder_next_host(r->builder);

	return read_node(r, item, record, &node);
}

/* Reads the list's items, or where there is no list, `count` records that give nothing. */
static bool each_node(struct file_reader *r, const char *key, uint32_t count,
		      const struct record_schema *schema,
		      bool (*read)(struct file_reader *, const yaml_node_t *,
				   const struct record *))
{
	const yaml_node_t *list = record_get(&r->top, key);

	if (list_length(list) || range_is_in(scalar_text(list)))
		return each_item(r, key, schema, read);
	for (uint32_t i = 0; i < count; i++)
		if (!read(r, list ?: r->document->root, &(struct record){.schema = schema}))
			return false;
	return true;
}

bool file_read_nodes(struct file_reader *r)
{
	uint32_t switch_count, faulty_node;

	if (!read_count(r, "switches", &switch_schema, TOPOLOGY_SWITCHES_MAX, &switch_count) ||
	    !read_count(r, "hosts", &host_schema, TOPOLOGY_HOSTS_MAX, &r->host_count) ||
	    !read_subnet(r) || !read_switch_defaults(r))
		return false;
	if (!switch_count && !r->host_count)
		return fail_at(r, r->document->root,
			       "there is no switch and no host; start with \"hosts: 8\"");
	return each_node(r, "switches", MAX(switch_count, 1), &switch_schema, read_switch) &&
	       each_node(r, "hosts", r->host_count, &host_schema, read_host) &&
	       (nodes_check_distinct(r->topology, &faulty_node, r->err) ||
		wrap_at(r, r->items[faulty_node]));
}
