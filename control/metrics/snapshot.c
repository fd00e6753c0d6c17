#include "control/metrics/snapshot.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/name.h"
#include "control/rpc/method.h"

/* With one parameter, or none if `key` is NULL. Counters are never cleared. The result gets the
 * time. */
static json_t *ask(const struct snapshot_source *source, const char *method, const char *key,
		   const char *value, struct error *err)
{
	json_t *params = rpc_result(key ? json_pack("{s:s}", key, value) : json_object(), err);
	bool has_counters = strcmp(method, "counters") == 0 || strcmp(method, "port.list") == 0;

	if (has_counters)
		json_object_set_new(params, "total", json_true());

	json_t *result = params ? source->call(source->context, method, params, err) : NULL;

	json_decref(params);
	json_object_set_new(result, "at_ns", json_integer(clock_now_ns()));
	return result;
}

static void add_nodes(json_t *nodes, json_t *group, const char *kind)
{
	const char *name;
	json_t *node;

	json_object_foreach(group, name, node) {
		json_object_set_new(node, "kind", json_string(kind));
		json_object_set(nodes, name, node);
	}
}

/* A link "A:B/2" has the port "B/2" on A, and "A/2" on B. Their keys here are "A:B/2" and "B:A/2".
 */
static json_t *index_link_ends(const json_t *links)
{
	json_t *ends = json_object(), *link;
	size_t i;

	json_array_foreach(links, i, link) {
		const char *name = rpc_text(link, "name"), *second = strchr(name, ':') + 1;
		int length = (int)strcspn(second, "/");
		char reverse[3 * NAME_SIZE];

		snprintf(reverse, sizeof(reverse), "%.*s:%.*s%s", length, second,
			 (int)(second - name - 1), name, second + length);
		json_object_set(ends, name, link);
		json_object_set(ends, reverse, link);
	}
	return ends;
}

static void add_ports(json_t *ports, const char *node, json_t *listing, const json_t *ends)
{
	json_t *port;
	size_t i;

	json_array_foreach(json_object_get(listing, "ports"), i, port) {
		char end[3 * NAME_SIZE];

		snprintf(end, sizeof(end), "%s:%s", node, rpc_text(port, "name"));
		const json_t *link = json_object_get(ends, end);

		json_object_update_new(port,
				       json_pack("{s:s, s:O, s:O*, s:O*}", "node", node, "at_ns",
						 json_object_get(listing, "at_ns"), "link",
						 json_object_get(link, "name"), "rate_bps",
						 json_object_get(link, "rate_bps")));
		json_array_append(ports, port);
	}
}

static bool read_ports(const struct snapshot_source *source, json_t *snapshot, struct error *err)
{
	json_t *listing = ask(source, "link.list", NULL, NULL, err), *node;
	json_t *ends = index_link_ends(json_object_get(listing, "links"));
	const char *name;

	json_object_set(snapshot, "links", json_object_get(listing, "links"));
	json_object_foreach(json_object_get(snapshot, "nodes"), name, node) {
		if (!listing)
			break;
		json_decref(listing);
		listing = ask(source, "port.list", "switch", name, err);
		add_ports(json_object_get(snapshot, "ports"), name, listing, ends);
	}
	bool ok = listing;

	json_decref(listing);
	json_decref(ends);
	return ok;
}

static bool holds_manager(const json_t *daemons)
{
	json_t *daemon;
	size_t i;

	json_array_foreach(daemons, i, daemon)
		if (strcmp(rpc_text(daemon, "state"), "here") == 0)
			return json_is_true(json_object_get(daemon, "manager"));
	return true;
}

/* NULL if it has ended meanwhile. Tenants may share a name, so it is called "TENANT/NAME". */
static json_t *read_tree(const struct snapshot_source *source, const json_t *listed)
{
	const char *tenant = rpc_text(listed, "tenant");
	char name[2 * NAME_SIZE];
	json_t *tree;

	snprintf(name, sizeof(name), "%s%s%s", tenant ?: "", tenant ? "/" : "",
		 rpc_text(listed, "name"));
	tree = ask(source, "tree.show", "tree", name, &(struct error){0});
	json_object_set_new(tree, "name", json_string(name));
	if (!tree || strcmp(rpc_text(tree, "state"), "failed") != 0)
		return tree;
	json_decref(tree);
	return NULL;
}

static bool read_trees(const struct snapshot_source *source, json_t *snapshot, struct error *err)
{
	json_t *listing = ask(source, "daemon.list", NULL, NULL, err), *tree;
	size_t i;

	if (!listing)
		return false;
	bool has_trees = holds_manager(json_object_get(listing, "daemons"));

	json_decref(listing);
	json_object_set_new(snapshot, "trees", has_trees ? json_array() : json_null());
	if (!has_trees)
		return true;
	listing = ask(source, "tree.list", NULL, NULL, err);
	if (!listing)
		return false;
	json_array_foreach(json_object_get(listing, "trees"), i, tree)
		json_array_append_new(json_object_get(snapshot, "trees"), read_tree(source, tree));
	json_decref(listing);
	return true;
}

json_t *snapshot_take(const struct snapshot_source *source, struct error *err)
{
	json_t *snapshot = ask(source, "counters", NULL, NULL, err);

	if (!snapshot)
		return NULL;
	json_object_update_new(snapshot, json_pack("{s:{}, s:[]}", "nodes", "ports"));
	add_nodes(json_object_get(snapshot, "nodes"), json_object_get(snapshot, "switches"),
		  "switch");
	add_nodes(json_object_get(snapshot, "nodes"), json_object_get(snapshot, "hosts"), "host");
	if (read_ports(source, snapshot, err) && read_trees(source, snapshot, err))
		return snapshot;
	json_decref(snapshot);
	return NULL;
}

json_int_t snapshot_sum_engines(const json_t *node, const char *key)
{
	json_int_t sum = 0;
	json_t *engine;
	size_t i;

	json_array_foreach(json_object_get(node, "engines"), i, engine) {
		if (!json_is_integer(json_object_get(engine, key)))
			return -1;
		sum += rpc_integer(engine, key);
	}
	return sum;
}

const char *snapshot_link_state(const json_t *link)
{
	if (json_is_true(json_object_get(link, "unreachable")))
		return "unreachable";
	if (json_is_true(json_object_get(link, "no_carrier")))
		return "no carrier";
	if (json_is_true(json_object_get(link, "silent")))
		return "silent";
	if (json_object_get(link, "degraded"))
		return "degraded";
	return json_is_true(json_object_get(link, "up")) ? "up" : "down";
}
