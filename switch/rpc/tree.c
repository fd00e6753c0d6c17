#include "switch/rpc/tree.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/manager/reserve.h"
#include "control/manager/view.h"
#include "control/topology/fields.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/tree_shape.h"
#include "switch/running/commit.h"

#define TREE_PARAM \
	{ \
		"tree", RPC_TEXT, RPC_REQUIRED \
	}

struct tree_search {
	struct running *running;
	const char *name; /* NULL for a summary of every tree */
	json_t *trees;
	const json_t
		*remote; /* the engines in other daemons, as switch/cluster has gathered them */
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
		[TREE_FAILED] = "failed",
	};
	const struct plan *plan = tree->plan;
	json_t *hosts = json_array(), *switches = json_array();
	json_int_t buffers = 0;

	for (uint32_t i = 0; i < tree->host_count; i++)
		hosts = value_append(hosts, json_string(tree->hosts[i]));
	for (uint32_t node = 0; plan && node < plan->switch_count; node++) {
		buffers += plan->buffers[node];
		if (plan->buffers[node])
			switches = value_append(switches, json_string(topology->nodes[node].name));
	}
	return json_pack(
		"{s:s, s:s?, s:o, s:s, s:b, s:s, s:s, s:s?, s:o, s:i, s:i, s:i, s:i, s:I, s:o, "
		"s:o}",
		"name", tree->name, "tenant", tree->tenant[0] ? tree->tenant : NULL, "hosts", hosts,
		"state", states[tree->state], "reserved", tree->reserved, "algo",
		wire_algorithm_name(tree->algorithm), "note", tree->note, "switch",
		plan ? topology->nodes[plan_site(plan, 0, plan_root(plan))->node].name : NULL,
		"switches", switches, "size", tree->size, "joined", (int)tree->member_count,
		"lanes", plan ? plan->lanes : 0, "mtu", tree->mtu, "buffers", buffers, "job",
		id_json(tree->job), "epoch", id_json(tree->epoch));
}

static json_t *member_json(const struct tree_member_view *member)
{
	const struct wire_endpoint *at = &member->endpoint;

	return json_pack("{s:i, s:s, s:s, s:i, s:s, s:i, s:b}", "rank", member->rank, "host",
			 member->host, "address", ipv4_text(at->ip).text, "udp_port", at->udp_port,
			 "mac", mac_text(at->mac).text, "vlan", at->vlan, "closing",
			 member->closing);
}

static json_t *add_details(const struct tree_search *search, const struct tree_view *tree,
			   json_t *object)
{
	json_t *members = json_array();

	for (uint32_t i = 0; i < tree->member_count; i++)
		members = value_append(members, member_json(&tree->members[i]));
	return tree_shape_add(search->running, tree, search->remote,
			      value_put(object, "members", members));
}

static void visit_tree(void *context, const struct tree_view *tree)
{
	struct tree_search *search = context;
	json_t *object = summary_json(search->running->topology, tree);

	if (search->name)
		object = add_details(search, tree, object);
	search->trees = value_append(search->trees, object);
}

static json_t *search_trees(struct running *running, const char *name, const json_t *remote,
			    struct error *err)
{
	struct tree_search search = {running, name, json_array(), remote};

	if (name ? manager_visit_tree(running_manager(running), name, visit_tree, &search, err)
		 : manager_visit_trees(running_manager(running), visit_tree, &search, err))
		return rpc_result(search.trees, err);
	json_decref(search.trees);
	return NULL;
}

static json_t *list_trees(void *running, json_t *params, struct error *err)
{
	struct tree_search search = {running, NULL, search_trees(running, NULL, NULL, err), NULL};

	if (!search.trees)
		return NULL;
	if (!rpc_flag(params, "all") ||
	    manager_visit_failed(running_manager(running), visit_tree, &search, err))
		return rpc_result(json_pack("{s:o}", "trees", search.trees), err);
	json_decref(search.trees);
	return NULL;
}

static json_t *show_tree(void *running, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "tree");
	json_t *trees = search_trees(running, name, json_object_get(params, "engines"), err);
	json_t *tree = json_incref(json_array_get(trees, 0));

	if (trees && !tree)
		error_format(err, "there is no tree \"%.64s\"; `sumwire tree list` shows them all",
			     name);
	json_decref(trees);
	return tree;
}

static json_t *preview_tree(struct running *running, const char *name, const char *const *hosts,
			    size_t count, uint16_t lanes, struct error *err)
{
	struct tree_search search = {running, name, json_array(), NULL};
	json_t *tree = NULL;

	if (manager_preview(running_manager(running), name, hosts, count, lanes, visit_tree,
			    &search, err))
		tree = rpc_result(value_put(json_incref(json_array_get(search.trees, 0)), "state",
					    json_string("planned")),
				  err);
	json_object_set_new(tree, "reserved", json_false());
	json_decref(search.trees);
	return tree;
}

/* A plan is made first, so that a tree is reserved only on links that work. */
static json_t *create_tree(void *running, json_t *params, struct error *err)
{
	const json_t *given = json_object_get(params, "hosts");
	size_t count = json_array_size(given);
	const char **hosts = calloc(count + 1, sizeof(*hosts));
	const char *name = rpc_text(params, "tree");
	json_t *plan = NULL, *item;
	uint64_t lanes = 0;

	if (!hosts)
		return rpc_result(NULL, err);
	for (size_t i = 0; i < count; i++)
		hosts[i] = json_string_value(json_array_get(given, i));
	if (methods_read_count(params, "lanes", 1, WIRE_GROUPS_MAX, &lanes, err))
		plan = preview_tree(running, name, hosts, count, lanes, err);
	free(hosts);
	if (!plan || rpc_flag(params, "dry_run"))
		return plan;
	json_decref(plan);
	item = edit_add(running, edit_key("tree %s", name).text,
			EDIT_VALUE(params, "tree", "dry_run"), err);
	if (!item)
		return NULL;
	json_decref(item);
	return show_tree(running, params, err);
}

static json_t *delete_tree(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "tree");
	struct edit_key key = edit_key("tree %s", name);
	json_t *reserved = topology_item(running->topology, key.text);
	bool deleted = reserved ? commit_item(running, key.text, NULL, err)
				: manager_delete(running_manager(running), name,
						 running_now_ns(running), err);

	json_decref(reserved);
	running_step_manager(running);
	return deleted ? rpc_result(json_pack("{s:s}", "name", name), err) : NULL;
}

const struct rpc_method tree_methods[] = {
	{"tree.list", list_trees, RPC_PARAMS(RPC_OPTION("all", BOOL))},
	{"tree.show", show_tree, RPC_PARAMS(TREE_PARAM)},
	{"tree.create", create_tree,
	 RPC_PARAMS(TREE_PARAM, {"hosts", RPC_TEXTS, RPC_REQUIRED},
		    {"lanes", RPC_QUANTITY, RPC_OPTIONAL}, {"dry_run", RPC_BOOL, RPC_OPTIONAL})},
	{"tree.delete", delete_tree, RPC_PARAMS(TREE_PARAM)},
	{0},
};
