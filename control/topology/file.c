/* The file format of docs/topology.md. Stored files must keep their meaning: only add to it. */
#include "base/clock.h"
#include "base/units.h"
#include "control/topology/build.h"
#include "control/topology/record.h"

#define AGEING_MIN_NS NS_PER_MS
#define AGEING_MAX_NS (1000000 * NS_PER_S) /* IEEE 802.1Q's */
#define TREE_BUFFERS_MAX (1 << 20)

#define LINK_KEYS "rate", "delay", "jitter", "loss", "duplicate", "mtu", "up"

static const struct record_form topology_form = {
	.what = "a topology",
	.example = "\"hosts: 8\"",
	.keys = {"version", "mtu", "seed", "link_defaults", "switches", "hosts", "links"},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_ANY, VALUE_LIST, VALUE_ANY, VALUE_LIST},
};

static const struct record_form switch_form = {
	.what = "a switch",
	.example = "{name: s1, ageing: 300s}",
	.shorthand = true,
	.keys = {"name", "address", "ageing", "tree_buffers", "ports"},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_TEXT, VALUE_LIST},
};

static const struct record_form port_form = {
	.what = "a port",
	.example = "{name: left, spec: iface:eth1} or just iface:eth1",
	.shorthand = true,
	.keys = {"spec", "name", "up"},
};

static const struct record_form host_form = {
	.what = "a host",
	.example = "{name: h1, address: 198.18.0.1} or just h1",
	.shorthand = true,
	.keys = {"name", "address"},
};

static const struct record_form link_form = {
	.what = "a link",
	.example = "{ends: h1:s1, rate: 1G}",
	.shorthand = true,
	.keys = {"ends", LINK_KEYS},
};

static const struct record_form link_defaults_form = {
	.what = "a set of link defaults",
	.example = "link_defaults: {rate: 1G}",
	.keys = {LINK_KEYS},
};

struct reader {
	const struct document *document;
	const char *directory;
	struct topology *topology;
	struct error *err;
	struct record top;
	uint32_t subnet, host_count;
	struct link_params link_defaults;
};

#define fail_at(reader, node, ...) \
	document_fail((reader)->document, node, (reader)->err, __VA_ARGS__)
#define wrap_at(reader, node) document_wrap((reader)->document, node, (reader)->err)

static bool wrap_key(struct reader *r, const yaml_node_t *value, const char *key)
{
	error_prepend(r->err, "%s", key);
	return wrap_at(r, value);
}

/* Reads each item of `list`, which may be NULL, and hands it to `read`. */
static bool each_record(struct reader *r, const yaml_node_t *list, const struct record_form *form,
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

static bool read_host_count(struct reader *r, const yaml_node_t *hosts)
{
	uint64_t count = list_length(hosts);

	if (!hosts)
		return true;
	if (hosts->type != YAML_SEQUENCE_NODE &&
	    (!node_text(hosts) ||
	     !units_parse_count(node_text(hosts), 0, UINT64_MAX, &count, r->err)))
		return fail_at(r, hosts, "hosts takes a number or a list; write 2, or [h1, h2]");
	if (count > TOPOLOGY_HOSTS_MAX)
		return fail_at(r, hosts, "too many hosts; the limit is %d", TOPOLOGY_HOSTS_MAX);
	r->host_count = count;
	return true;
}

static bool read_address(struct reader *r, const struct record *record, uint32_t *ip)
{
	const yaml_node_t *value = record_get(record, "address");

	return !value || ipv4_parse(node_text(value), ip, r->err) || wrap_key(r, value, "address");
}

static bool note_address(struct reader *r, const yaml_node_t *item UNUSED,
			 const struct record *record)
{
	return r->subnet || read_address(r, record, &r->subnet);
}

/* Default addresses lie in the subnet of the first one given. */
static bool read_subnet(struct reader *r)
{
	if (!each_record(r, record_get(&r->top, "switches"), &switch_form, note_address) ||
	    !each_record(r, record_get(&r->top, "hosts"), &host_form, note_address))
		return false;
	r->subnet = ipv4_is_unicast(r->subnet) ? r->subnet & TOPOLOGY_SUBNET_MASK
					       : TOPOLOGY_SUBNET_DEFAULT;
	return true;
}

static bool read_node(struct reader *r, const yaml_node_t *item, const struct record *record,
		      struct topology_node *node)
{
	const yaml_node_t *name = record_get(record, "name");

	if (name) {
		if (!name_check(node->kind == NODE_HOST ? "host" : "switch", node_text(name),
				r->err))
			return wrap_at(r, name);
		name_copy(node->name, node_text(name));
	}
	return read_address(r, record, &node->ip) &&
	       (topology_add_node(r->topology, node, r->err) || wrap_at(r, item));
}

static bool ageing_parse(const char *text, uint64_t *ageing_ns, struct error *err)
{
	if (!units_parse_duration(text, ageing_ns, err))
		return false;
	return (*ageing_ns >= AGEING_MIN_NS && *ageing_ns <= AGEING_MAX_NS) ||
	       error_set(err, "%s is out of range; write %s to %s", units_duration(*ageing_ns).text,
			 units_duration(AGEING_MIN_NS).text, units_duration(AGEING_MAX_NS).text);
}

static bool read_switch(struct reader *r, const yaml_node_t *item, const struct record *record)
{
	struct topology_node node = topology_default_switch(r->subnet, r->host_count);
	const yaml_node_t *ageing = record_get(record, "ageing");
	const yaml_node_t *buffers = record_get(record, "tree_buffers");
	uint64_t count = node.tree_buffers;

	if (ageing && !ageing_parse(node_text(ageing), &node.ageing_ns, r->err))
		return wrap_key(r, ageing, "ageing");
	if (buffers && !units_parse_count(node_text(buffers), 0, TREE_BUFFERS_MAX, &count, r->err))
		return wrap_key(r, buffers, "tree_buffers");
	node.tree_buffers = count;
	return read_node(r, item, record, &node);
}

static bool read_host(struct reader *r, const yaml_node_t *item, const struct record *record)
{
	struct topology_node node = topology_default_host(r->subnet, r->topology->node_count - 1);

	return read_node(r, item, record, &node);
}

static bool read_nodes(struct reader *r)
{
	const yaml_node_t *switches = record_get(&r->top, "switches");
	const yaml_node_t *hosts = record_get(&r->top, "hosts");
	const yaml_node_t *root = r->document->root;

	if (!read_host_count(r, hosts) || !read_subnet(r))
		return false;
	if (!list_length(switches) && !r->host_count)
		return fail_at(r, root, "there is no switch and no host; start with \"hosts: 8\"");
	if (!list_length(switches) && !read_switch(r, root, &(struct record){.form = &switch_form}))
		return false;
	if (!each_record(r, switches, &switch_form, read_switch))
		return false;
	for (uint32_t rank = 0; node_text(hosts) && rank < r->host_count; rank++)
		if (!read_host(r, hosts, &(struct record){.form = &host_form}))
			return false;
	return each_record(r, hosts, &host_form, read_host);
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
	struct link_params params = r->link_defaults;

	if (!ends)
		return fail_at(r, item, "this link has no ends; add them as in \"ends: h1:s1\"");
	return read_link_params(r, record, &params) &&
	       (topology_add_link(r->topology, node_text(ends), &params, r->err) ||
		wrap_at(r, ends));
}

static bool read_links(struct reader *r)
{
	const yaml_node_t *defaults = record_get(&r->top, "link_defaults");
	struct record record;

	if (defaults &&
	    !(record_read(r->document, defaults, &link_defaults_form, &record, r->err) &&
	      read_link_params(r, &record, &r->link_defaults)))
		return false;
	return each_record(r, record_get(&r->top, "links"), &link_form, read_link) &&
	       topology_link_rest(r->topology, &r->link_defaults, r->err);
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
	if (!topology_port_parse_at(r->topology, r->directory, 0,
				    node_text(record_get(record, "name")), node_text(spec), &port,
				    r->err))
		return wrap_at(r, item);
	port.down = !is_up;
	return topology_add_port(r->topology, &port, r->err);
}

static bool read_ports(struct reader *r, const yaml_node_t *item UNUSED,
		       const struct record *record)
{
	return each_record(r, record_get(record, "ports"), &port_form, read_port);
}

static bool read_topology(struct reader *r)
{
	if (!r->document->root) {
		error_format(r->err, "the file is empty; start with \"hosts: 8\"");
		return document_wrap_line(r->document, 0, r->err);
	}
	return read_version(r) &&
	       record_read(r->document, r->document->root, &topology_form, &r->top, r->err) &&
	       read_setting(r, "mtu") && read_setting(r, "seed") && read_nodes(r) &&
	       read_links(r) &&
	       each_record(r, record_get(&r->top, "switches"), &switch_form, read_ports);
}

static bool read_input(struct topology *topology, const char *path, const struct input *input,
		       struct error *err)
{
	struct document document;
	bool done;

	if (!document_open(&document, path, input, err))
		return false;
	done = read_topology(&(struct reader){
		.document = &document,
		.directory = input->directory[0] ? input->directory : NULL,
		.topology = topology,
		.err = err,
	});
	document_close(&document);
	return done;
}

bool topology_read_file(struct topology *topology, const char *path, struct error *err)
{
	struct input input;
	bool done;

	if (!input_read(path, &input, err))
		return error_wrap(err, "%.200s", path);
	done = read_input(topology, path, &input, err);
	if (!done)
		document_add_hint(&input, err);
	free(input.bytes);
	return done;
}
