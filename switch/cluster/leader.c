#include "switch/cluster/leader.h"

#include <errno.h>

#include "control/manager/daemons.h"
#include "control/rpc/socket.h"
#include "switch/cluster/config_sync.h"

#define BACKOFF_MIN_NS (20 * NS_PER_MS)
#define BACKOFF_MAX_NS NS_PER_S

static void send_command(void *context, const struct node_command *command)
{
	struct cluster *cluster = context;
	struct peer *peer = &cluster->peers[cluster->topology->nodes[command->node].daemon];

	if (peer->connected && !(command->kind == COMMAND_SEND && channel_is_busy(peer->channel)))
		channel_send(peer->channel, CHANNEL_COMMAND, command,
			     sizeof(*command) + command->body_bytes);
}

void leader_call(struct peer *peer, const char *method, json_t *params, struct remote_request *call)
{
	STAILQ_INSERT_TAIL(&peer->requests, call, entry);
	channel_send_json(peer->channel, CHANNEL_CALL,
			  json_pack("{s:s, s:O}", "method", method, "params", params));
}

/* Takes `answer`. */
static void finish_request(struct peer *peer, json_t *answer)
{
	struct remote_request *call = STAILQ_FIRST(&peer->requests);

	STAILQ_REMOVE_HEAD(&peer->requests, entry);
	call->done(call, answer);
}

static void fail_requests(struct peer *peer)
{
	while (!STAILQ_EMPTY(&peer->requests))
		finish_request(peer, NULL);
}

static bool take_hello(struct peer *peer, const json_t *answer, struct error *err)
{
	const char *refusal = rpc_text(json_object_get(answer, "error"), "message");
	json_int_t process;
	int generation;

	if (refusal)
		return error_set(err, "%s", refusal);
	if (json_unpack(json_object_get(answer, "result"), "{s:I, s:i}", "process", &process,
			"generation", &generation) != 0)
		return error_set(err, "what listens there is no sumwired");

	bool restarted = process != peer->process;

	peer->backoff_ns = BACKOFF_MIN_NS;
	peer_note_connected(peer, process);
	config_sync_send(peer);
	manager_daemon_connected(running_manager(peer->cluster->running), peer->index, restarted,
				 generation, clock_now_ns());
	return true;
}

static bool take_event(struct peer *peer, const struct node_event *event, size_t length,
		       struct error *err)
{
	const struct topology *topology = peer->cluster->topology;

	if (length != sizeof(*event) || event->node >= topology->switch_count ||
	    topology->nodes[event->node].daemon != peer->index ||
	    event->from.node >= topology->node_count)
		return error_set(err, "it sent an event that is not of its switches");
	manager_remote_event(running_manager(peer->cluster->running), event, clock_now_ns());
	return true;
}

static bool take_json(struct peer *peer, enum channel_kind kind, const char *text, size_t length,
		      struct error *err)
{
	json_t *value = json_loadb(text, length, 0, NULL);
	bool taken = true;

	if (kind == CHANNEL_HELLO)
		taken = take_hello(peer, value, err);
	else if (kind == CHANNEL_LOG && (uint64_t)rpc_integer(value, "kind") < LOG_KIND_COUNT)
		running_log(peer->cluster->running, rpc_integer(value, "kind"),
			    rpc_text(value, "subject") ?: "", "daemon %s: %s", peer_name(peer),
			    rpc_text(value, "text") ?: "");
	else if (kind == CHANNEL_ANSWER && value && !STAILQ_EMPTY(&peer->requests))
		finish_request(peer, json_incref(value));
	else
		taken = error_set(err, "it sent a message out of turn");
	json_decref(value);
	return taken;
}

static bool receive(void *context, enum channel_kind kind, const void *bytes, size_t length,
		    struct error *err)
{
	struct peer *peer = context;
	bool taken = true;

	if (kind == CHANNEL_EVENT)
		taken = take_event(peer, bytes, length, err);
	else if (kind == CHANNEL_TOPOLOGY)
		config_sync_take(peer, bytes, length);
	else
		taken = take_json(peer, kind, bytes, length, err);
	running_step_manager(peer->cluster->running);
	return taken;
}

static void retry_later(void *context, const char *cause)
{
	struct peer *peer = context;
	struct running *running = peer->cluster->running;
	struct timespec wait = clock_timespec(peer->backoff_ns);
	bool was_connected = peer->connected;

	peer->channel = NULL;
	peer_note_lost(peer, cause);
	fail_requests(peer);
	if (was_connected) {
		manager_daemon_lost(running_manager(running), peer->index);
		running_step_manager(running);
	}
	evtimer_add(peer->retry, (&(struct timeval){wait.tv_sec, wait.tv_nsec / NS_PER_US}));
	peer->backoff_ns = MIN(peer->backoff_ns * 3 / 2, BACKOFF_MAX_NS);
}

static bool open_channel(struct peer *peer, struct error *err)
{
	const struct cluster *cluster = peer->cluster;
	const char *path = cluster->topology->daemons[peer->index].socket;
	int fd = rpc_connect(path, 0, err);
	json_t *request;

	if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
		return error_set(
			err, "nobody listens at %s; start it, and forward its socket there", path);
	if (fd < 0)
		return false;
	peer->channel = channel_create(cluster->loop, fd,
				       &(struct channel_user){receive, retry_later, peer});
	if (!peer->channel)
		return error_set(err, "out of memory");
	request = json_pack("{s:s, s:i, s:s, s:{s:s, s:I, s:o}}", "jsonrpc", "2.0", "id", 1,
			    "method", "daemon.attach", "params", "daemon", peer_name(peer),
			    "process", cluster->process, "traits", peer_list_traits(cluster));
	channel_send_hello(peer->channel, request);
	json_decref(request);
	return true;
}

static void on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *peer)
{
	struct error err;

	if (!open_channel(peer, &err))
		retry_later(peer, err.text);
}

bool leader_start(struct cluster *cluster, struct error *err)
{
	cluster->relay.command = send_command;
	peer_announce_links(cluster);
	for (uint32_t i = 0; i < cluster->topology->daemon_count; i++) {
		struct peer *peer = &cluster->peers[i];

		if (i == cluster->topology->manager)
			continue;
		peer->backoff_ns = BACKOFF_MIN_NS;
		peer->retry = evtimer_new(cluster->loop, on_retry, peer);
		if (!peer->retry)
			return error_set(err, "out of memory");
		error_format(&peer->cause, "it has not answered yet");
		event_active(peer->retry, EV_TIMEOUT, 0);
	}
	return true;
}

void leader_stop(struct cluster *cluster)
{
	for (uint32_t i = 0; i < cluster->topology->daemon_count; i++) {
		fail_requests(&cluster->peers[i]);
		if (cluster->peers[i].retry)
			event_free(cluster->peers[i].retry);
	}
}
