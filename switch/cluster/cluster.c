#include "switch/cluster/cluster.h"

#include <stdlib.h>
#include <sys/random.h>

#include "control/topology/fields.h"
#include "switch/cluster/config_sync.h"
#include "switch/cluster/follower.h"
#include "switch/cluster/leader.h"
#include "switch/cluster/patch.h"
#include "switch/cluster/requests.h"
#include "switch/rpc/common.h"

/* The rest of the fabric may have been running, and have groups that these must learn again. */
static void restart_switches(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct topology *topology = argument;

	for (uint32_t node = 0; node < topology->switch_count; node++)
		if (topology_is_here(topology, node))
			fabric_restart(fabric, node, now_ns);
}

/* A follower hears only from the leader. */
static const char *state_of(const struct peer *peer)
{
	const struct topology *topology = peer->cluster->topology;

	if (&topology->daemons[peer->index] == topology->here)
		return "here";
	if (!topology_manager_is_here(topology) && peer->index != topology->manager)
		return "unknown";
	return peer->connected ? "connected" : "unreachable";
}

static json_t *daemon_json(const struct peer *peer)
{
	const struct topology *topology = peer->cluster->topology;
	const char *socket = topology->daemons[peer->index].socket;
	json_t *switches = json_array();

	for (uint32_t node = 0; node < topology->switch_count; node++)
		if (topology->nodes[node].daemon == peer->index)
			switches = value_append(switches, json_string(topology->nodes[node].name));
	return json_pack("{s:s, s:s, s:b, s:o, s:s?, s:i, s:s?}", "name", peer_name(peer), "state",
			 state_of(peer), "manager", peer->index == topology->manager, "switches",
			 switches, "socket", socket[0] ? socket : NULL, "restarts",
			 (int)peer->restarts, "cause",
			 peer->cause.text[0] ? peer->cause.text : NULL);
}

static json_t *list_daemons(void *context, json_t *params UNUSED, struct error *err)
{
	const struct cluster *cluster = context;
	json_t *daemons = json_array();

	for (uint32_t i = 0; i < cluster->topology->daemon_count; i++)
		daemons = value_append(daemons, daemon_json(&cluster->peers[i]));
	return rpc_result(json_pack("{s:o}", "daemons", daemons), err);
}

static const struct rpc_method daemon_methods[] = {
	{"daemon.list", list_daemons, NULL},
	{"daemon.patch", patch_serve, NULL},
	{"daemon.attach", follower_attach,
	 RPC_PARAMS({"daemon", RPC_TEXT, RPC_REQUIRED}, {"process", RPC_QUANTITY, RPC_REQUIRED},
		    {"traits", RPC_TEXTS, RPC_REQUIRED})},
	{0},
};

static void on_changed(void *cluster, json_t *changes)
{
	config_sync_publish(cluster, changes);
}

static void on_logged(void *context, enum log_kind kind, const char *subject, const char *text)
{
	struct cluster *cluster = context;

	if (!topology_manager_is_here(cluster->topology))
		follower_forward_log(cluster, kind, subject, text);
}

static bool join_others(struct cluster *cluster, struct error *err)
{
	struct rpc_dispatcher *dispatcher = rpc_server_dispatcher(cluster->server);
	uint64_t drawn;

	if (getrandom(&drawn, sizeof(drawn), 0) != sizeof(drawn))
		return error_set(err, "cannot describe this daemon to the others: %m");
	cluster->process = (json_int_t)(drawn >> 12 | 1);
	dispatcher->intercept = requests_route;
	dispatcher->interceptor = cluster;
	cluster->observer = (struct running_observer){on_changed, on_logged, cluster};
	cluster->running->observer = &cluster->observer;
	running_call(cluster->running, restart_switches, cluster->topology);
	cluster->relay.context = cluster;
	control_channel_set_relay(live_control_channel(cluster->live), &cluster->relay);
	if (topology_manager_is_here(cluster->topology))
		return leader_start(cluster, err);
	follower_start(cluster);
	return true;
}

struct cluster *cluster_start(struct event_base *loop, struct live *live, struct rpc_server *server,
			      struct state *state, struct error *err)
{
	struct topology *topology = live_running(live)->topology;
	struct cluster *cluster =
		calloc(1, sizeof(*cluster) + topology->daemon_count * sizeof(struct peer));

	if (!cluster) {
		error_format(err, "out of memory");
		return NULL;
	}
	*cluster = (struct cluster){.loop = loop,
				    .live = live,
				    .running = live_running(live),
				    .topology = topology,
				    .server = server,
				    .state = state};
	for (uint32_t i = 0; i < topology->daemon_count; i++) {
		cluster->peers[i] = (struct peer){.cluster = cluster, .index = i};
		STAILQ_INIT(&cluster->peers[i].requests);
	}
	if (rpc_server_add(server, daemon_methods, cluster, err) &&
	    (!topology->here || join_others(cluster, err)))
		return cluster;
	cluster_stop(cluster);
	return NULL;
}

void cluster_run_script(struct cluster *cluster)
{
	if (topology_manager_is_here(cluster->topology))
		live_run_script(cluster->live, requests_run_step, cluster);
}

void cluster_reload(struct cluster *cluster)
{
	config_sync_reload(cluster);
}

void cluster_stop(struct cluster *cluster)
{
	control_channel_set_relay(live_control_channel(cluster->live), NULL);
	leader_stop(cluster);
	cluster->running->observer = NULL;
	for (uint32_t i = 0; i < cluster->topology->daemon_count; i++)
		if (cluster->peers[i].channel)
			channel_destroy(cluster->peers[i].channel);
	free(cluster);
}
