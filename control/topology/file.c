/* The file format of docs/topology.md. Stored files must keep their meaning: only add to it. */
#include "base/units.h"
#include "control/topology/reader.h"

#define LINK_KEYS "rate", "delay", "jitter", "loss", "duplicate", "mtu", "up"

static const struct record_form topology_form = {
	.what = "a topology",
	.example = "\"hosts: 8\"",
	.keys = {"version", "mtu", "seed", "switch_defaults", "link_defaults", "switches", "hosts",
		 "links", "groups", "daemons"},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_ANY, VALUE_ANY, VALUE_ANY, VALUE_ANY,
		  VALUE_LIST, VALUE_LIST, VALUE_LIST},
};

static const struct record_form port_form = {
	.what = "a port",
	.example = "{name: left, spec: iface:eth1} or just iface:eth1",
	.shorthand = true,
	.keys = {"spec", "name", "up"},
};

static const struct record_form link_form = {
	.what = "a link",
	.example = "{ends: h1:s1, rate: 1G}",
	.shorthand = true,
	.keys = {"ends", LINK_KEYS, "devices"},
	.kinds = {[8] = VALUE_ANY},
};

static const struct record_form link_defaults_form = {
	.what = "a set of link defaults",
	.example = "link_defaults: {rate: 1G}",
	.keys = {LINK_KEYS},
};

bool each_record(struct reader *r, const yaml_node_t *list, const struct record_form *form,
		 bool (*read)(struct reader *, const yaml_node_t *, const struct record *))
{
	for (size_t i = 0; i < list_length(list); i++) {
		const yaml_node_t *item = list_item(r->document, list, i);
		struct record record;

		if (!record_read(r->document, item, form, &record, r->err) ||
		    !read(r, item, &record))
			return false;
	}
	return true;
}

/* Before all else, or a later format would be refused for one of its new keys. */
static bool read_version(struct reader *r)
{
	const yaml_node_t *value = mapping_peek(r->document, r->document->root, "version");
	uint64_t version;

	if (!node_text(value) ||
	    units_parse_count(node_text(value), 1, TOPOLOGY_VERSION, &version, r->err))
		return true;
	return fail_at(r, value,
		       "version \"%s\": this release reads version %d; "
		       "write that, or use the release that the file was made for",
		       shown(node_text(value)).text, TOPOLOGY_VERSION);
}

static bool read_setting(struct reader *r, const char *key)
{
	const yaml_node_t *value = record_get(&r->top, key);

	return !value || topology_set(r->topology, key, node_text(value), r->err) ||
	       wrap_at(r, value);
}

static bool read_link_params(struct reader *r, const struct record *record,
			     struct link_params *params)
{
	for (const char *const *key = link_defaults_form.keys; *key; key++) {
		const yaml_node_t *value = record_get(record, *key);

		if (value && !link_params_set(params, *key, node_text(value), r->err))
			return wrap_at(r, value);
	}
	return true;
}

static bool read_link(struct reader *r, const yaml_node_t *item, const struct record *record)
{
	const yaml_node_t *ends = record_get(record, "ends");
	struct link_params params = r->builder->link_defaults;

	if (!ends)
		return fail_at(r, item, "this link has no ends; add them as in \"ends: h1:s1\"");
	return read_link_params(r, record, &params) &&
	       (builder_add_named_link(r->builder, node_text(ends), &params, r->err) ||
		wrap_at(r, ends)) &&
	       read_link_devices(r, item, record);
}

static bool read_links(struct reader *r)
{
	const yaml_node_t *defaults = record_get(&r->top, "link_defaults");
	struct record record;
	uint32_t culprit;

	if (defaults &&
	    !(record_read(r->document, defaults, &link_defaults_form, &record, r->err) &&
	      read_link_params(r, &record, &r->builder->link_defaults)))
		return false;
	return each_record(r, record_get(&r->top, "links"), &link_form, read_link) &&
	       (builder_finish_links(r->builder, &culprit, r->err) ||
		wrap_at(r, node_item(r, culprit)));
}

static bool read_port(struct reader *r, const yaml_node_t *item, const struct record *record)
{
	const yaml_node_t *spec = record_get(record, "spec"), *up = record_get(record, "up");
	struct topology_port port;
	bool is_up = true;

	if (!spec)
		return fail_at(r, item,
			       "this port has no spec; add one as in \"spec: iface:eth1\"");
	if (up && !units_parse_bool(node_text(up), &is_up, r->err))
		return wrap_key(r, up, "up");
	if (!topology_port_parse_at(r->topology, r->directory, r->port_node,
				    node_text(record_get(record, "name")), node_text(spec), &port,
				    r->err))
		return wrap_at(r, item);
	port.down = !is_up;
	return topology_add_port(r->topology, &port, r->err);
}

static bool read_ports(struct reader *r, const yaml_node_t *item UNUSED,
		       const struct record *record)
{
	bool done = each_record(r, record_get(record, "ports"), &port_form, read_port);

	r->port_node++;
	return done;
}

static bool check_reach(struct reader *r)
{
	uint32_t culprit;

	return builder_check_reach(r->builder, &culprit, r->err) ||
	       wrap_at(r, node_item(r, culprit));
}

static bool read_topology(struct reader *r)
{
	if (!r->document->root) {
		error_format(r->err, "the file is empty; start with \"hosts: 8\"");
		return document_wrap_line(r->document, 0, r->err);
	}
	return read_version(r) &&
	       record_read(r->document, r->document->root, &topology_form, &r->top, r->err) &&
	       read_setting(r, "mtu") && read_setting(r, "seed") && read_daemons(r) &&
	       read_nodes(r) && read_links(r) &&
	       each_record(r, record_get(&r->top, "switches"), &switch_form, read_ports) &&
	       check_reach(r) && read_groups(r);
}

static bool read_input(struct builder *builder, const char *path, const struct input *input,
		       struct error *err)
{
	struct document document;
	bool done;

	if (!document_open(&document, path, input, err))
		return false;
	done = read_topology(&(struct reader){
		.document = &document,
		.directory = input->directory[0] ? input->directory : NULL,
		.builder = builder,
		.topology = builder->topology,
		.err = err,
	});
	document_close(&document);
	return done;
}

bool topology_read_file(struct builder *builder, const char *path, struct error *err)
{
	struct input input;
	bool done;

	if (!input_read(path, &input, err))
		return error_wrap(err, "%.200s", path);
	done = read_input(builder, path, &input, err);
	if (!done)
		document_add_hint(&input, err);
	free(input.bytes);
	return done;
}
