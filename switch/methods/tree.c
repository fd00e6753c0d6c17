#include <inttypes.h>
#include <stdlib.h>

#include "switch/methods/nouns.h"

#define TREE_PARAM \
	{ \
		"tree", RPC_TEXT, RPC_REQUIRED \
	}

struct tree_search {
	struct live *live;
	const char *name; /* NULL for a summary of every tree */
	json_t *trees;
};

struct tree_query {
	uint32_t node;
	uint64_t epoch;
	struct tree_status status;
};

/* As text, since many readers of JSON round numbers above 2^53. */
static json_t *id_json(uint64_t id)
{
	return id ? json_sprintf("%016" PRIx64, id) : json_null();
}

static json_t *summary_json(const struct topology *topology, const struct tree_view *tree)
{
	static const char *const states[] = {
		[TREE_RESERVED] = "reserved",
		[TREE_JOINING] = "joining",
		[TREE_RUNNING] = "running",
	};
	json_t *hosts = json_array();

	for (uint32_t i = 0; i < tree->host_count; i++)
		hosts = methods_append(hosts, json_string(tree->hosts[i]));
	return json_pack("{s:s, s:o, s:s, s:b, s:s, s:i, s:i, s:i, s:i, s:I, s:o, s:o}", "name",
			 tree->name, "hosts", hosts, "state", states[tree->state], "reserved",
			 tree->reserved, "switch", topology->nodes[tree->node].name, "size",
			 tree->size, "joined", (int)tree->member_count, "lanes", tree->lanes, "mtu",
			 tree->mtu, "buffers", (json_int_t)tree->buffers, "job", id_json(tree->job),
			 "epoch", id_json(tree->epoch));
}

static json_t *member_json(const struct tree_member_view *member)
{
	const struct wire_endpoint *at = &member->endpoint;

	return json_pack("{s:i, s:s, s:s, s:i, s:s, s:i, s:b}", "rank", member->rank, "host",
			 member->host, "address", ipv4_text(at->ip).text, "udp_port", at->udp_port,
			 "mac", mac_text(at->mac).text, "vlan", at->vlan, "closing",
			 member->closing);
}

/* A tree that is not installed keeps its zeros. */
static void copy_status(struct fabric *fabric, void *argument, uint64_t now_ns UNUSED)
{
	struct tree_query *query = argument;

	fabric_tree_status(fabric, query->node, query->epoch, &query->status);
}

static json_t *add_details(struct live *live, const struct tree_view *tree, json_t *object)
{
	struct tree_query query = {.node = tree->node, .epoch = tree->epoch};
	const struct tree_status *status = &query.status;
	json_t *members = json_array();

	live_call(live, copy_status, &query);
	for (uint32_t i = 0; i < tree->member_count; i++)
		members = methods_append(members, member_json(&tree->members[i]));
	object = methods_put(object, "chunks_reduced", json_integer(status->chunks_reduced));
	object =
		methods_put(object, "elements_saturated", json_integer(status->elements_saturated));
	object = methods_put(object, "results_resent", json_integer(status->results_resent));
	object = methods_put(object, "lanes_waiting", json_integer(status->lanes_waiting));
	return methods_put(object, "members", members);
}

static void visit_tree(void *context, const struct tree_view *tree)
{
	struct tree_search *search = context;
	json_t *object;

	if (search->name && strcmp(search->name, tree->name) != 0)
		return;
	object = summary_json(live_topology(search->live), tree);
	if (search->name)
		object = add_details(search->live, tree, object);
	search->trees = methods_append(search->trees, object);
}

static json_t *search_trees(struct live *live, const char *name, struct error *err)
{
	struct tree_search search = {live, name, json_array()};

	if (manager_visit_trees(live_manager(live), visit_tree, &search, err))
		return rpc_result(search.trees, err);
	json_decref(search.trees);
	return NULL;
}

static json_t *list_trees(void *live, json_t *params UNUSED, struct error *err)
{
	json_t *trees = search_trees(live, NULL, err);

	return trees ? rpc_result(json_pack("{s:o}", "trees", trees), err) : NULL;
}

static json_t *show_tree(void *live, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "tree");
	json_t *trees = search_trees(live, name, err);
	json_t *tree = json_incref(json_array_get(trees, 0));

	if (trees && !tree)
		error_format(err, "there is no tree \"%.64s\"; `sumwire tree list` shows them all",
			     name);
	json_decref(trees);
	return tree;
}

static json_t *create_tree(void *live, json_t *params, struct error *err)
{
	const json_t *given = json_object_get(params, "hosts");
	size_t count = json_array_size(given);
	const char **hosts = calloc(count + 1, sizeof(*hosts));
	uint64_t lanes = 0;
	bool reserved;

	if (!hosts)
		return rpc_result(NULL, err);
	for (size_t i = 0; i < count; i++)
		hosts[i] = json_string_value(json_array_get(given, i));
	reserved = methods_read_count(params, "lanes", 1, WIRE_LANES_MAX, &lanes, err) &&
		   manager_reserve(live_manager(live), rpc_text(params, "tree"), hosts, count,
				   lanes, err);
	free(hosts);
	live_step_manager(live);
	return reserved ? show_tree(live, params, err) : NULL;
}

static json_t *delete_tree(void *live, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "tree");
	bool deleted = manager_delete(live_manager(live), name, clock_now_ns(), err);

	live_step_manager(live);
	return deleted ? rpc_result(json_pack("{s:s}", "name", name), err) : NULL;
}

const struct rpc_method tree_methods[] = {
	{"tree.list", list_trees, NULL},
	{"tree.show", show_tree, RPC_PARAMS(TREE_PARAM)},
	{"tree.create", create_tree,
	 RPC_PARAMS(TREE_PARAM, {"hosts", RPC_TEXTS, RPC_REQUIRED},
		    {"lanes", RPC_QUANTITY, RPC_OPTIONAL})},
	{"tree.delete", delete_tree, RPC_PARAMS(TREE_PARAM)},
	{0},
};
