#include "switch/cluster/requests.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/link.h"
#include "switch/cluster/fanout.h"
#include "switch/cluster/leader.h"
#include "switch/cluster/patch.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/tree_shape.h"

/* A step of the script that waits for a follower's answer. */
struct remote_step {
	struct remote_request call;
	struct peer *peer;
	char command[];
};

enum scope {
	SCOPE_HERE,
	SCOPE_SWITCH, /* the daemon of the switch that it names */
	SCOPE_LIST,   /* the same, or with no switch named, all */
	/* The rest only the leader takes. */
	SCOPE_MANAGER,
	SCOPE_SETTING, /* set on the leader, and then synced to all */
	SCOPE_APPLY,   /* patch.c */
	SCOPE_TREE,    /* the manager, and all for the counters */
};

static enum scope scope_of(const char *method)
{
	static const struct {
		const char *start;
		enum scope scope;
	} scopes[] = {
		{"counters", SCOPE_LIST},         {"port.list", SCOPE_LIST},
		{"fdb.list", SCOPE_LIST},         {"link.list", SCOPE_LIST},
		{"switch.list", SCOPE_LIST},      {"rule.list", SCOPE_LIST},
		{"qos.show", SCOPE_LIST},         {"neighbour.list", SCOPE_LIST},
		{"neighbour.flush", SCOPE_LIST},  {"vlan.list", SCOPE_HERE},
		{"route.list", SCOPE_HERE},       {"host.list", SCOPE_HERE},
		{"link.set", SCOPE_SETTING},      {"switch.set", SCOPE_SETTING},
		{"mcast.list", SCOPE_SWITCH},     {"mcast.", SCOPE_SETTING},
		{"rule.", SCOPE_SETTING},         {"qos.", SCOPE_SETTING},
		{"vlan.", SCOPE_SETTING},         {"route.", SCOPE_SETTING},
		{"neighbour.", SCOPE_SETTING},    {"config.apply", SCOPE_APPLY},
		{"config.upload", SCOPE_MANAGER}, {"tree.show", SCOPE_TREE},
		{"tree.", SCOPE_MANAGER},         {"port.", SCOPE_SWITCH},
		{"fdb.", SCOPE_SWITCH},           {"switch.", SCOPE_SWITCH},
	};

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		if (strncmp(method, scopes[i].start, strlen(scopes[i].start)) == 0)
			return scopes[i].scope;
	return SCOPE_HERE;
}

/* Configuration sync has delivered a setting before its request, so the answer only confirms it. */
json_t *requests_serve(struct cluster *cluster, const char *method, json_t *params,
		       struct error *err)
{
	if (scope_of(method) == SCOPE_TREE)
		return rpc_result(tree_shape_read_engines(cluster->running, params), err);
	if (scope_of(method) == SCOPE_SETTING && cluster->sync_failure.text[0]) {
		error_format(err, "the others have made the change, and it could not: %s",
			     cluster->sync_failure.text);
		return NULL;
	}
	if (scope_of(method) == SCOPE_SETTING && strcmp(method, "switch.set") != 0)
		return rpc_result(json_object(), err);
	return peer_call_here(cluster, method, params, err);
}

/* The tree is drawn again, now with the counters of the engines that are elsewhere. */
static json_t *show_tree(struct cluster *cluster, const struct fanout *fanout, json_t *params,
			 struct error *err)
{
	json_t *engines = json_object();

	for (uint32_t i = 0; i < fanout->part_count; i++)
		json_object_update(engines, json_object_get(fanout->parts[i].answer, "result"));
	json_object_set_new(params, "engines", engines);
	return peer_call_here(cluster, "tree.show", params, err);
}

static json_t *merge_answers(struct cluster *cluster, const struct fanout *fanout,
			     const char *method, json_t *params, struct error *err)
{
	bool is_tree = scope_of(method) == SCOPE_TREE;

	if (!fanout->result)
		return json_incref(fanout_result_of(&fanout->parts[0], err));
	return fanout_combine(fanout,
			      is_tree ? show_tree(cluster, fanout, params, err)
				      : json_incref(fanout->result),
			      !is_tree && scope_of(method) != SCOPE_APPLY, err);
}

static bool find_switch(struct cluster *cluster, const json_t *params, uint32_t *node)
{
	const char *name = rpc_text(params, "switch");
	struct error ignored;

	return name ? topology_find_node(cluster->topology, name, node, &ignored)
		    : methods_find_node(cluster->running, params, node, &ignored);
}

/* Setting a link's port sets the link, at both its ends. */
static bool sets_link_port(struct cluster *cluster, const char *method, const json_t *params,
			   uint32_t *link)
{
	uint32_t node;

	return strcmp(method, "port.set") == 0 && !json_object_get(params, "vlan") &&
	       !json_object_get(params, "vlans") && find_switch(cluster, params, &node) &&
	       topology_find_link_port(cluster->topology, node, rpc_text(params, "port"), link);
}

static json_t *set_link_port(struct cluster *cluster, uint32_t link, json_t *params,
			     struct error *err)
{
	json_t *setting = value_put(EDIT_VALUE(params, "port", "switch"), "link",
				    json_string(topology_link_name(cluster->topology, link).text));
	json_t *links =
		rpc_result(setting, err) ? peer_call_here(cluster, "link.set", setting, err) : NULL;
	json_t *result = NULL;

	if (links)
		result = rpc_result(json_pack("{s:s, s:O*, s:O*}", "name", rpc_text(params, "port"),
					      "up", json_object_get(params, "up"), "unsaved",
					      json_object_get(links, "unsaved")),
				    err);
	json_decref(links);
	json_decref(setting);
	return result;
}

static bool is_for_one(const char *method, const json_t *params)
{
	enum scope scope = scope_of(method);

	return scope == SCOPE_SWITCH || (scope == SCOPE_LIST && rpc_text(params, "switch"));
}

/* The follower that runs the one switch that the request is for, or NULL. */
static struct peer *find_follower(struct cluster *cluster, const char *method, const json_t *params)
{
	uint32_t node;

	if (!is_for_one(method, params) || !find_switch(cluster, params, &node) ||
	    topology_is_here(cluster->topology, node))
		return NULL;
	return &cluster->peers[cluster->topology->nodes[node].daemon];
}

static json_t *route_on_leader(struct cluster *cluster, const char *method, json_t *params,
			       struct error *err)
{
	struct peer *follower = find_follower(cluster, method, params);
	enum scope scope = scope_of(method);
	uint32_t link;
	json_t *result;

	if (scope == SCOPE_APPLY)
		return patch_begin(cluster, params, err);
	if (sets_link_port(cluster, method, params, &link)) {
		result = set_link_port(cluster, link, params, err);
		return result ? fanout_start(cluster, NULL, result, "link.set", params, err) : NULL;
	}
	if (follower)
		return fanout_start(cluster, follower, NULL, method, params, err);
	result = peer_call_here(cluster, method, params, err);
	if (!result || is_for_one(method, params) || scope == SCOPE_HERE || scope == SCOPE_MANAGER)
		return result;
	return fanout_start(cluster, NULL, result, method, scope == SCOPE_TREE ? result : params,
			    err);
}

json_t *requests_route(void *context, const char *method, json_t *params, struct error *err)
{
	struct cluster *cluster = context;
	const struct topology *topology = cluster->topology;
	const struct fanout *fanout = fanout_of_request(cluster);
	uint32_t link;

	if (fanout)
		return fanout->is_trial ? patch_complete(cluster, fanout, err)
					: merge_answers(cluster, fanout, method, params, err);
	if (topology_manager_is_here(topology))
		return route_on_leader(cluster, method, params, err);
	if (scope_of(method) < SCOPE_MANAGER && !sets_link_port(cluster, method, params, &link))
		return peer_call_here(cluster, method, params, err);
	error_format(err, "this is daemon %s, and daemon %s holds the manager; ask that one",
		     topology->here->name, topology->daemons[topology->manager].name);
	return NULL;
}

static void finish_remote_step(struct remote_request *call, json_t *answer)
{
	struct remote_step *step = CONTAINER_OF(call, struct remote_step, call);
	struct error err;

	if (!fanout_result_of(&(struct part){.peer = step->peer, .answer = answer}, &err))
		running_log_failed_step(step->peer->cluster->running, step->command, err.text);
	json_decref(answer);
	free(step);
}

static void run_remotely(struct peer *peer, const struct timeline_step *step)
{
	size_t bytes = strlen(step->command) + 1;
	struct remote_step *remote = malloc(sizeof(*remote) + bytes);

	if (!remote) {
		running_log_failed_step(peer->cluster->running, step->command, "out of memory");
		return;
	}
	*remote = (struct remote_step){{.done = finish_remote_step}, peer};
	memcpy(remote->command, step->command, bytes);
	if (peer->connected)
		leader_call(peer, step->call.method, step->call.params, &remote->call);
	else
		finish_remote_step(&remote->call, NULL);
}

static void run_here(struct cluster *cluster, const struct timeline_step *step)
{
	const struct script_call *call = &step->call;
	struct error err;
	uint32_t link;
	json_t *result = sets_link_port(cluster, call->method, call->params, &link)
				 ? set_link_port(cluster, link, call->params, &err)
				 : peer_call_here(cluster, call->method, call->params, &err);

	if (!result)
		running_log_failed_step(cluster->running, step->command, err.text);
	json_decref(result);
}

void requests_run_step(void *context, const struct timeline_step *step)
{
	struct cluster *cluster = context;
	const struct script_call *call = &step->call;
	struct peer *follower = find_follower(cluster, call->method, call->params);
	bool is_for_all =
		scope_of(call->method) == SCOPE_LIST && !is_for_one(call->method, call->params);
	uint32_t link;

	if (follower && !sets_link_port(cluster, call->method, call->params, &link))
		run_remotely(follower, step);
	else
		run_here(cluster, step);
	for (uint32_t i = 0; is_for_all && i < cluster->topology->daemon_count; i++)
		if (i != cluster->topology->manager)
			run_remotely(&cluster->peers[i], step);
	if (cluster->state)
		state_save(cluster->state);
}
