#include "switch/offline/replay/assertions.h"

#include "base/key.h"
#include "base/units.h"
#include "base/yaml/record.h"
#include "control/topology/link.h"
#include "switch/offline/replay/case_paths.h"
#include "switch/offline/replay/summary.h"

#define BOUNDS_MAX 4096

enum bound_kind {
	BOUND_DROPS,
	BOUND_LINK,
	BOUND_COUNTER,
	BOUND_KIND_COUNT,
};

struct bound {
	enum bound_kind kind;
	char node[NAME_SIZE]; /* empty for all. Of a link: its sending end, or empty for both. */
	char name[NAME_SIZE]; /* empty for every reason */
	uint32_t link;
	uint64_t min, max;
};

struct loader {
	struct document document;
	const struct topology *topology;
	struct assertions *assertions;
	struct error *err;
};

static const struct {
	const char *key, *example;
} sections[BOUND_KIND_COUNT] = {
	[BOUND_DROPS] = {"drops", "{all: 0}"},
	[BOUND_LINK] = {"links", "{leaf1:spine1: {min: 1}}"},
	[BOUND_COUNTER] = {"counters", "{sprayed: {min: 1}}"},
};

static const struct record_schema file_schema = {
	.what = "a set of assertions",
	.example = "drops: {all: 0}",
	.keys = {"counters", "drops", "links", "time", "order"},
	.kinds = {VALUE_ANY, VALUE_ANY, VALUE_ANY},
};

static const struct record_schema bound_schema = {
	.what = "a bound",
	.example = "{min: 1, max: 10}",
	.keys = {"min", "max"},
};

static const struct record_schema link_bound_schema = {
	.what = "a bound",
	.example = "{min: 1, max: 10, from: leaf1}",
	.keys = {"min", "max", "from"},
};

static bool find_name(struct bound *bound, const char *typed, struct error *err)
{
	json_t *names = case_paths_names(sections[bound->kind].key), *name;
	size_t i;

	json_array_foreach(names, i, name)
		if (key_matches(json_string_value(name), typed))
			name_copy(bound->name, json_string_value(name));
	json_decref(names);
	if (bound->kind == BOUND_DROPS)
		return *bound->name || key_matches("all", typed) ||
		       error_set(err,
				 "there is no drop reason \"%s\"; use all, or one that `sumwire "
				 "replay --json` has under \"drops\"",
				 text_quote(typed).text);
	return *bound->name || error_set(err,
					 "there is no counter \"%s\" to bound; `sumwire replay "
					 "--json` has them under \"counters\"",
					 text_quote(typed).text);
}

/* A link, or a name that may follow "NODE:". */
static bool read_subject(const struct topology *topology, const char *text, struct bound *bound,
			 struct error *err)
{
	const char *colon = strchr(text, ':');
	uint32_t node;

	if (bound->kind == BOUND_LINK)
		return topology_find_link(topology, text, &bound->link, err);
	if (!colon)
		return find_name(bound, text, err);
	text_format(bound->node, sizeof(bound->node), "%.*s", (int)(colon - text), text);
	return topology_find_node(topology, bound->node, &node, err) &&
	       find_name(bound, colon + 1, err);
}

static bool read_count(struct loader *loader, const yaml_node_t *node, uint64_t *count)
{
	return !node || units_parse_count(scalar_text(node), 0, INT64_MAX, count, loader->err) ||
	       document_wrap(&loader->document, node, loader->err);
}

static bool read_sender(struct loader *loader, const yaml_node_t *node, struct bound *bound)
{
	const struct topology *topology = loader->topology;

	for (unsigned end = 0; node && end < 2; end++) {
		name_copy(bound->node,
			  topology->nodes[topology->links[bound->link].ends[end]].name);
		if (strcmp(bound->node, scalar_text(node)) == 0)
			return true;
	}
	return !node || document_fail(&loader->document, node, loader->err,
				      "from: \"%s\" is not an end of link %s",
				      text_quote(scalar_text(node)).text,
				      topology_link_name(topology, bound->link).text);
}

static bool read_limits(struct loader *loader, const yaml_node_t *node, struct bound *bound)
{
	const struct document *document = &loader->document;
	struct record record;

	if (scalar_text(node) && !value_is_null(node))
		return read_count(loader, node, &bound->min) &&
		       read_count(loader, node, &bound->max);
	if (!record_read(document, node,
			 bound->kind == BOUND_LINK ? &link_bound_schema : &bound_schema, &record,
			 loader->err) ||
	    !read_count(loader, record_get(&record, "min"), &bound->min) ||
	    !read_count(loader, record_get(&record, "max"), &bound->max) ||
	    !read_sender(loader, record_get(&record, "from"), bound))
		return false;
	if (!record_get(&record, "min") && !record_get(&record, "max"))
		return document_fail(document, node, loader->err, "a bound needs min or max");
	return bound->min <= bound->max ||
	       document_fail(document, node, loader->err, "min is above max, so nothing can pass");
}

static bool read_bound(struct loader *loader, enum bound_kind kind, const yaml_node_pair_t *pair)
{
	const struct document *document = &loader->document;
	const yaml_node_t *key = document_node(document, pair->key);
	struct assertions *assertions = loader->assertions;

	if (assertions->count == BOUNDS_MAX)
		return document_fail(document, key, loader->err, "too many bounds; the limit is %d",
				     BOUNDS_MAX);

	struct bound *bound = &assertions->bounds[assertions->count++];

	*bound = (struct bound){.kind = kind, .max = UINT64_MAX};
	if (!read_subject(loader->topology, scalar_text(key) ?: "", bound, loader->err))
		return document_wrap(document, key, loader->err);
	return read_limits(loader, document_node(document, pair->value), bound);
}

static bool read_section(struct loader *loader, enum bound_kind kind, const yaml_node_t *node)
{
	if (!node)
		return true;
	if (node->type != YAML_MAPPING_NODE)
		return document_fail(&loader->document, node, loader->err,
				     "%s takes a bound for each name, as in %s", sections[kind].key,
				     sections[kind].example);
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top; pair++)
		if (!read_bound(loader, kind, pair))
			return false;
	return true;
}

static bool read_tolerance(struct loader *loader, const struct record *record, const char *key)
{
	const yaml_node_t *node = record_get(record, key);

	return !node ||
	       tolerance_set(&loader->assertions->tolerance, key, scalar_text(node), loader->err) ||
	       document_wrap(&loader->document, node, loader->err);
}

static bool read_file(struct loader *loader)
{
	const yaml_node_t *root = loader->document.root;
	struct record record;

	if (!root || value_is_null(root))
		return true;
	if (!(loader->assertions->bounds = calloc(BOUNDS_MAX, sizeof(struct bound))))
		return error_set(loader->err, "out of memory");
	if (!record_read(&loader->document, root, &file_schema, &record, loader->err))
		return false;
	for (enum bound_kind kind = 0; kind < BOUND_KIND_COUNT; kind++)
		if (!read_section(loader, kind, record_get(&record, sections[kind].key)))
			return false;
	return read_tolerance(loader, &record, "time") && read_tolerance(loader, &record, "order");
}

bool assertions_load(struct assertions *assertions, const char *path,
		     const struct topology *topology, struct error *err)
{
	struct loader loader = {.topology = topology, .assertions = assertions, .err = err};
	struct input_file input;
	bool is_loaded;

	if (!input_read(path, file_schema.what, &input, err))
		return error_wrap(err, "%s", text_quote_path(path).text);
	if ((is_loaded = document_open(&loader.document, path, &input, err))) {
		is_loaded = read_file(&loader);
		document_close(&loader.document);
	}
	if (!is_loaded)
		document_add_hint(&input, err);
	free(input.bytes);
	return is_loaded;
}

void assertions_free(struct assertions *assertions)
{
	free(assertions->bounds);
}

static uint64_t measure(const struct bound *bound, const struct topology *topology, json_t *paths)
{
	uint64_t frames = 0;

	if (bound->kind != BOUND_LINK)
		return case_paths_count(paths, sections[bound->kind].key,
					*bound->node ? bound->node : NULL,
					*bound->name ? bound->name : NULL);
	for (unsigned end = 0; end < 2; end++)
		if (!*bound->node ||
		    strcmp(bound->node,
			   topology->nodes[topology->links[bound->link].ends[end]].name) == 0)
			frames += case_paths_link_frames(paths, topology, bound->link, end);
	return frames;
}

static json_t *describe_limit(const struct bound *bound, uint64_t count)
{
	if (bound->min == bound->max)
		return json_sprintf("%lld", (json_int_t)bound->min);
	return count < bound->min ? json_sprintf("at least %lld", (json_int_t)bound->min)
				  : json_sprintf("at most %lld", (json_int_t)bound->max);
}

void assertions_check(const struct assertions *assertions, const struct topology *topology,
		      json_t *paths, json_t *differences)
{
	for (size_t i = 0; i < assertions->count; i++) {
		const struct bound *bound = &assertions->bounds[i];
		uint64_t count = measure(bound, topology, paths);
		struct count_difference got = {bound->kind == BOUND_DROPS ? "drops" : "counter",
					       *bound->node ? bound->node : "the fabric",
					       *bound->name ? bound->name : "all",
					       (json_int_t)count};
		char link[4 * NAME_SIZE];

		if (count >= bound->min && count <= bound->max)
			continue;
		if (bound->kind == BOUND_LINK) {
			snprintf(link, sizeof(link), "%s %s%s",
				 topology_link_name(topology, bound->link).text,
				 *bound->node ? "from " : "both ways", bound->node);
			got = (struct count_difference){"link", link, "frames", got.count};
		}
		summary_add_count(differences, &got, describe_limit(bound, count));
	}
}
