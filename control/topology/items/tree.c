/* The items under `trees`: reservations. */
#include "control/topology/items/kind.h"

#include <stdlib.h>

#include "control/topology/tenant.h"
#include "reduce/wire/message.h"

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct topology_tree *)a)->name,
		      ((const struct topology_tree *)b)->name);
}

static bool parse_name(const struct topology *topology UNUSED, struct fields *fields, void *entry)
{
	return fields_require(fields, "name", &tree_kind.schema) &&
	       fields_name(fields, "name", "tree", ((struct topology_tree *)entry)->name);
}

static bool parse_hosts(struct fields *fields, const json_t *names, struct topology_tree *tree)
{
	tree->hosts = calloc(json_array_size(names), NAME_SIZE);
	if (!tree->hosts)
		return fields_fail(fields, "hosts", "%m");
	for (; tree->host_count < json_array_size(names); tree->host_count++) {
		const char *name = json_string_value(json_array_get(names, tree->host_count));

		if (!name_check("host", name, fields->err))
			return fields_blame(fields, "hosts");
		name_copy(tree->hosts[tree->host_count], name);
	}
	return true;
}

static bool parse(const struct topology *topology UNUSED, struct fields *fields, struct item *item)
{
	struct topology_tree *tree = item->entries;
	json_t *names = fields_require(fields, "hosts", &tree_kind.schema)
				? fields_list(fields, "hosts", WIRE_RANKS_MAX)
				: NULL;
	uint64_t lanes = 0;
	bool parsed = names && parse_hosts(fields, names, tree) &&
		      fields_count(fields, "lanes", 0, WIRE_LANES_MAX, &lanes);

	tree->lanes = lanes;
	json_decref(names);
	return parsed;
}

/* A reservation outlasts a port that it names. */
static bool check(const struct topology *topology, void *entry, struct error *err)
{
	uint16_t nodes[WIRE_RANKS_MAX];

	return !topology->vlan_count ||
	       tenant_locate_tree(topology, entry, nodes, &(struct tenant){0}, err) !=
		       TREE_ACROSS_TENANTS;
}

static json_t *to_json(const struct topology *topology UNUSED, struct item item)
{
	const struct topology_tree *tree = item.entries;
	json_t *hosts = json_array();

	for (uint32_t i = 0; i < tree->host_count; i++)
		hosts = value_append(hosts, json_string(tree->hosts[i]));
	return json_pack("{ss so so*}", "name", tree->name, "hosts", hosts, "lanes",
			 tree->lanes ? json_integer(tree->lanes) : NULL);
}

static void release(void *entry)
{
	free(((struct topology_tree *)entry)->hosts);
}

const struct item_kind tree_kind = {
	.name = "tree",
	.section = "trees",
	.schema =
		{
			.what = "a tree",
			.example = "{name: job1, hosts: [h1, h2]}",
			.keys = {"name", "hosts", "lanes"},
			.kinds = {[1] = VALUE_ANY},
		},
	.words = {"name"},
	ITEM_ARRAY(trees, tree_count),
	.max = TOPOLOGY_TREES_MAX,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
	.release = release,
};
