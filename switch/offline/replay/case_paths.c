#include "switch/offline/replay/case_paths.h"

#include "base/outfile.h"
#include "control/rpc/method.h"
#include "control/topology/link.h"
#include "dataplane/state/port.h"
#include "switch/offline/replay/summary.h"
#include "switch/rpc/status.h"

#define PATHS_VERSION 2 /* of cases: those of version 1 have no paths */

static const char *const node_sections[] = {"drops", "counters"};

/* The counters of any node, which are those of a switch, and its "drops". */
static json_t *read_status(const struct node_status *status)
{
	json_t *counts = status_node_counts(&(struct topology_node){.kind = NODE_SWITCH}, status);

	json_object_del(counts, "classes");
	json_object_del(counts, "probes_sent"); /* they are no traffic, and take no path */
	return counts;
}

static json_t *section_of(json_t *counts, const char *section)
{
	return json_object_get(counts, section) ?: counts;
}

json_t *case_paths_names(const char *section)
{
	json_t *counts = read_status(&(struct node_status){0}), *names = json_array(), *value;
	const char *name;

	json_object_foreach(section_of(counts, section), name, value)
		if (json_is_integer(value))
			json_array_append_new(names, json_string(name));
	json_decref(counts);
	return names;
}

static void put_above_zero(json_t *section, const char *owner, json_t *counts)
{
	const char *name;
	json_t *value;

	json_object_foreach(counts, name, value) {
		if (!json_integer_value(value))
			continue;
		if (!json_object_get(section, owner))
			json_object_set_new(section, owner, json_object());
		json_object_set(json_object_get(section, owner), name, value);
	}
}

/* As a capture names the sending port. */
static struct link_text name_end(const struct topology *topology, uint32_t link, unsigned end)
{
	struct link_text name;

	snprintf(name.text, sizeof(name.text), "%s:%s",
		 topology->nodes[topology->links[link].ends[end]].name,
		 topology_port_name(topology, link, end).text);
	return name;
}

json_t *case_paths_measure(const struct topology *topology, const struct fabric *fabric)
{
	json_t *paths = json_pack("{s:i, s:{}, s:{}, s:{}, s:{s:o, s:o}}", "version", PATHS_VERSION,
				  "links", "counters", "drops", "known", "counters",
				  case_paths_names("counters"), "drops", case_paths_names("drops"));

	for (uint32_t i = 0; i < 2 * topology->link_count; i++) {
		const struct port_status *port = &fabric_link_port(fabric, i / 2, i % 2)->status;

		if (port->tx_frames)
			json_object_set_new(json_object_get(paths, "links"),
					    name_end(topology, i / 2, i % 2).text,
					    json_pack("{s:I, s:I}", "frames",
						      (json_int_t)port->tx_frames, "bytes",
						      (json_int_t)port->tx_bytes));
	}
	for (uint32_t i = 0; i < topology->node_count; i++) {
		struct node_status status = fabric_node_status(fabric, i);
		json_t *counts = read_status(&status);

		for (size_t j = 0; j < ARRAY_SIZE(node_sections); j++)
			put_above_zero(json_object_get(paths, node_sections[j]),
				       topology->nodes[i].name,
				       section_of(counts, node_sections[j]));
		json_decref(counts);
	}
	return paths;
}

static json_int_t count_at(const json_t *paths, const char *section, const char *owner,
			   const char *name)
{
	return rpc_integer(json_object_get(json_object_get(paths, section), owner), name);
}

uint64_t case_paths_link_frames(const json_t *paths, const struct topology *topology, uint32_t link,
				unsigned end)
{
	return count_at(paths, "links", name_end(topology, link, end).text, "frames");
}

uint64_t case_paths_count(json_t *paths, const char *section, const char *node, const char *name)
{
	const char *owner, *key;
	json_t *counts, *value;
	uint64_t sum = 0;

	json_object_foreach(json_object_get(paths, section), owner, counts)
		json_object_foreach(counts, key, value)
			if ((!node || strcmp(node, owner) == 0) &&
			    (!name || strcmp(name, key) == 0))
				sum += json_integer_value(value);
	return sum;
}

json_t *case_paths_read(const char *path, struct error *err)
{
	json_error_t cause;
	json_t *paths = json_load_file(path, JSON_REJECT_DUPLICATES, &cause);
	int version = 0;

	if (paths && json_unpack_ex(paths, &cause, 0, "{s:i, s:{}, s:{}, s:{}, s:{s:[], s:[]}}",
				    "version", &version, "links", "counters", "drops", "known",
				    "counters", "drops") == 0) {
		if (version == PATHS_VERSION)
			return paths;
		error_format(err, "%s is of version %d, and this release reads version %d",
			     text_quote_path(path).text, version, PATHS_VERSION);
	} else {
		error_format(err, "%s: %s; delete it, and pass --update --paths to write it again",
			     text_quote_path(path).text, cause.text);
	}
	json_decref(paths);
	return NULL;
}

bool case_paths_write(const char *path, const json_t *paths, struct error *err)
{
	struct outfile file;

	if (!outfile_open(&file, path, err))
		return false;
	json_dumpf(paths, file.stream, JSON_INDENT(1));
	fputc('\n', file.stream);
	return outfile_commit(&file, err);
}

/* A new object with the keys of that section of both. */
static json_t *owners_in(json_t *actual, json_t *expected, const char *section)
{
	json_t *owners = json_copy(json_object_get(expected, section));

	json_object_update_missing(owners, json_object_get(actual, section));
	return owners;
}

static void compare_link(const json_t *actual, const json_t *expected, const char *link,
			 json_t *differences)
{
	static const char *const units[] = {"frames", "bytes"};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		json_int_t got = count_at(actual, "links", link, units[i]);
		json_int_t wanted = count_at(expected, "links", link, units[i]);

		if (got == wanted)
			continue;
		summary_add_count(differences,
				  &(struct count_difference){"link", link, units[i], got},
				  json_sprintf("%lld", wanted));
		return;
	}
}

static bool is_known(const json_t *paths, const char *section, const json_t *name)
{
	const json_t *known;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(paths, "known"), section), i, known)
		if (json_equal(known, name))
			return true;
	return false;
}

static void compare_nodes(json_t *actual, json_t *expected, const char *section,
			  json_t *differences)
{
	json_t *nodes = owners_in(actual, expected, section), *name, *unused;
	const char *kind = strcmp(section, "drops") == 0 ? "drops" : "counter", *node;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(actual, "known"), section), i, name) {
		json_object_foreach(is_known(expected, section, name) ? nodes : NULL, node,
				    unused) {
			struct count_difference got = {kind, node, json_string_value(name), 0};
			json_int_t wanted = count_at(expected, section, node, got.name);

			got.count = count_at(actual, section, node, got.name);
			if (got.count != wanted)
				summary_add_count(differences, &got, json_sprintf("%lld", wanted));
		}
	}
	json_decref(nodes);
}

void case_paths_compare(json_t *actual, json_t *expected, json_t *differences)
{
	json_t *links = owners_in(actual, expected, "links"), *unused;
	const char *link;

	compare_nodes(actual, expected, "drops", differences);
	json_object_foreach(links, link, unused)
		compare_link(actual, expected, link, differences);
	compare_nodes(actual, expected, "counters", differences);
	json_decref(links);
}
