#include "control/topology/yaml/file.h"
#include "control/topology/domains.h"

#include "base/units.h"
#include "control/topology/items/kind.h"
#include "control/topology/reach.h"
#include "control/topology/tenant.h"
#include "control/topology/yaml/calibration.h"
#include "control/topology/yaml/daemons.h"
#include "control/topology/yaml/groups.h"
#include "control/topology/yaml/items.h"
#include "control/topology/yaml/links.h"
#include "control/topology/yaml/nodes.h"
#include "reduce/wire/fold_order.h"

static const struct record_schema topology_schema = {
	.what = "a topology",
	.example = "\"hosts: 8\"",
	.keys = {"version", "mtu", "seed", "switch_defaults", "link_defaults", "switches", "hosts",
		 "links", "groups", "daemons", "calibration", "vlans", "routes", "neighbours",
		 "addresses", "trees", "rules", "script"},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_ANY, VALUE_ANY, VALUE_ANY, VALUE_ANY,
		  VALUE_LIST, VALUE_LIST, VALUE_LIST, VALUE_ANY, VALUE_LIST, VALUE_LIST, VALUE_LIST,
		  VALUE_LIST, VALUE_LIST, VALUE_LIST, VALUE_LIST},
};

/* Read first, or a later format would be refused for one of its new keys. */
static bool read_version(struct file_reader *r)
{
	const yaml_node_t *value = mapping_peek(r->document, r->document->root, "version");
	uint64_t version;

	if (!scalar_text(value) ||
	    units_parse_count(scalar_text(value), 1, TOPOLOGY_VERSION, &version, r->err))
		return true;
	return fail_at(r, value,
		       "version \"%s\": this release reads version %d; "
		       "write that, or use the release that the file was made for",
		       text_quote(scalar_text(value)).text, TOPOLOGY_VERSION);
}

static bool read_setting(struct file_reader *r, const char *key)
{
	const yaml_node_t *value = record_get(&r->top, key);

	return !value || topology_set(r->topology, key, scalar_text(value), r->err) ||
	       wrap_at(r, value);
}

static bool read_ports(struct file_reader *r)
{
	bool listed = list_length(record_get(&r->top, "switches"));
	struct record record;

	for (uint32_t i = 0; listed && i < r->topology->switch_count; i++)
		if (!record_read(r->document, r->items[i], &switch_schema, &record, r->err) ||
		    !file_read_items(r, record_get(&record, "ports"), &port_kind,
				     r->topology->nodes[i].name))
			return false;
	return true;
}

static bool read_section(struct file_reader *r, const struct item_kind *kind)
{
	return file_read_items(r, record_get(&r->top, kind->section), kind, NULL);
}

/* Without hosts, a name may be that of a port that has gone, as `config show` writes it. */
static bool read_trees(struct file_reader *r)
{
	const struct topology *topology = r->topology;
	uint16_t nodes[WIRE_RANKS_MAX];

	if (!read_section(r, &tree_kind))
		return false;
	for (uint32_t i = 0; r->host_count && i < topology->tree_count; i++)
		if (tenant_locate_tree(topology, &topology->trees[i], nodes, &(struct tenant){0},
				       r->err) != TREE_LOCATED)
			return wrap_key(r, list_item(r->document, record_get(&r->top, "trees"), i),
					"hosts");
	return true;
}

static bool check_reach(struct file_reader *r)
{
	uint32_t faulty_node;

	if (!topology_find_domains(r->topology, r->err))
		return false;
	return builder_check_reach(r->builder, &faulty_node, r->err) ||
	       wrap_at(r, r->items[faulty_node]);
}

static bool read_topology(struct file_reader *r)
{
	if (!r->document->root) {
		error_format(r->err, "the file is empty; start with \"hosts: 8\"");
		return document_wrap_line(r->document, 0, r->err);
	}
	return read_version(r) &&
	       record_read(r->document, r->document->root, &topology_schema, &r->top, r->err) &&
	       read_setting(r, "mtu") && read_setting(r, "seed") && file_read_daemons(r) &&
	       read_section(r, &vlan_kind) && file_read_nodes(r) && file_read_links(r) &&
	       read_ports(r) && check_reach(r) && read_section(r, &route_kind) &&
	       read_section(r, &neighbour_kind) && file_read_groups(r) &&
	       read_section(r, &address_kind) && read_trees(r) && read_section(r, &rule_kind) &&
	       file_read_script(r) && file_read_calibration(r);
}

bool file_read_topology(struct builder *builder, const char *path, const struct input_file *input,
			struct error *err)
{
	struct document document;
	bool done = document_open(&document, path, input, err);

	if (done) {
		done = read_topology(&(struct file_reader){
			.document = &document,
			.directory = input->directory[0] ? input->directory : NULL,
			.builder = builder,
			.topology = builder->topology,
			.err = err,
		});
		document_close(&document);
	}
	if (!done)
		document_add_hint(input, err);
	return done;
}
