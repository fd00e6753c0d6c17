#include "switch/cluster/follower.h"

#include <stdlib.h>

#include "switch/cluster/config_sync.h"
#include "switch/cluster/requests.h"

static struct peer *leader_of(struct cluster *cluster)
{
	return &cluster->peers[cluster->topology->manager];
}

/*
 * With no manager, answers a JOIN or RENEW with the cause, for the rank's error. That changes no
 * state in the rank.
 */
static void answer_without_manager(struct cluster *cluster, const struct node_event *event)
{
	struct wire_message asked, answer = {.control.finished = UINT64_MAX};
	struct node_command *command;

	if (wire_decode(event->datagram.bytes, event->datagram.length, &asked) != WIRE_VALID ||
	    (asked.type != WIRE_JOIN && asked.type != WIRE_RENEW) ||
	    !(command = node_command_create(COMMAND_SEND, event->node, 0)))
		return;
	answer.type = asked.type == WIRE_JOIN ? WIRE_WAIT : WIRE_LEASE;
	answer.epoch = asked.epoch;
	answer.control.nonce = asked.control.nonce;
	answer.control.attempt = asked.control.attempt;
	snprintf(answer.control.text, WIRE_TEXT_SIZE,
		 "daemon %s, which holds the manager, is not connected to this rank's daemon %s",
		 peer_name(leader_of(cluster)), cluster->topology->here->name);
	command->datagram.length = wire_encode(command->datagram.bytes, &answer);
	command->datagram.to = event->from;
	control_channel_take_command(live_control_channel(cluster->live), command);
}

static void send_event(void *context, const struct node_event *event)
{
	struct peer *leader = leader_of(context);
	bool is_datagram = event->kind == EVENT_DATAGRAM;

	if (!leader->connected && is_datagram)
		answer_without_manager(context, event);
	else if (leader->connected && !(is_datagram && channel_is_busy(leader->channel)))
		channel_send(leader->channel, CHANNEL_EVENT, event, sizeof(*event));
}

static bool apply_command(struct cluster *cluster, const struct node_command *command,
			  size_t length, struct error *err)
{
	struct node_command *copy;

	if (length < sizeof(*command) || command->body_bytes != length - sizeof(*command) ||
	    command->node >= cluster->topology->switch_count ||
	    !topology_is_here(cluster->topology, command->node))
		return error_set(err, "it sent a command that is not for this daemon");
	copy = malloc(length);
	if (!copy)
		return error_set(err, "out of memory");
	if (command->kind == COMMAND_LOAD_FIB)
		cluster->generation = command->generation;
	control_channel_take_command(live_control_channel(cluster->live),
				     memcpy(copy, command, length));
	control_channel_step(live_control_channel(cluster->live));
	return true;
}

static bool answer_call(struct cluster *cluster, const char *text, size_t length, struct error *err)
{
	json_t *call = json_loadb(text, length, 0, NULL), *params, *result;
	const char *method;
	struct error cause;

	if (json_unpack(call, "{s:s, s:o}", "method", &method, "params", &params) != 0) {
		json_decref(call);
		return error_set(err, "it sent what is no request");
	}
	result = requests_serve(cluster, method, params, &cause);
	if (!result)
		text_sanitize(cause.text);
	channel_send_json(leader_of(cluster)->channel, CHANNEL_ANSWER,
			  result ? json_pack("{s:o}", "result", result)
				 : json_pack("{s:s}", "error", cause.text));
	json_decref(call);
	return true;
}

static bool receive(void *context, enum channel_kind kind, const void *bytes, size_t length,
		    struct error *err)
{
	switch (kind) {
	case CHANNEL_COMMAND:
		return apply_command(context, bytes, length, err);
	case CHANNEL_TOPOLOGY:
		config_sync_take(leader_of(context), bytes, length);
		return true;
	case CHANNEL_CALL:
		return answer_call(context, bytes, length, err);
	default:
		return error_set(err, "it sent a message out of turn");
	}
}

static void lose_leader(void *context, const char *cause)
{
	leader_of(context)->channel = NULL;
	peer_note_lost(leader_of(context), cause);
}

/* It replaces any earlier connection, whose end we may not have noticed yet. */
static void take_connection(void *context, int fd)
{
	struct cluster *cluster = context;
	struct peer *leader = leader_of(cluster);

	if (leader->channel)
		channel_destroy(leader->channel);
	leader->channel = channel_create(cluster->loop, fd,
					 &(struct channel_user){receive, lose_leader, cluster});
	if (!leader->channel) {
		peer_note_lost(leader, "out of memory");
		return;
	}
	peer_note_connected(leader, cluster->caller);
	config_sync_send(leader);
	peer_announce_links(cluster);
}

/* The version comes first, so the traits after it are in the same order on both sides. */
static bool compare_traits(struct cluster *cluster, const json_t *own, const json_t *traits,
			   struct error *err)
{
	const json_t *trait;
	size_t i;

	json_array_foreach(own, i, trait) {
		const char *ours = json_string_value(trait);
		const char *theirs = json_string_value(json_array_get(traits, i)) ?: "";
		int name_length = (int)strcspn(ours, "=");

		if (strcmp(ours, theirs) != 0)
			return error_set(
				err,
				"the daemons differ in %.*s: %.64s at %s, %s at %s; give both "
				"the same release, file and options",
				name_length, ours,
				strchr(theirs, '=') ? strchr(theirs, '=') + 1 : "none",
				peer_name(leader_of(cluster)), ours + name_length + 1,
				cluster->topology->here->name);
	}
	return true;
}

/* One that has been connected has kept this daemon's topology current, whatever their files say. */
static bool agrees_with_caller(struct cluster *cluster, const json_t *params, struct error *err)
{
	json_int_t known = leader_of(cluster)->process;
	json_t *own;
	bool agrees;

	if (known && known == rpc_integer(params, "process"))
		return true;
	own = rpc_result(peer_list_traits(cluster), err);
	agrees = own && compare_traits(cluster, own, json_object_get(params, "traits"), err);
	json_decref(own);
	return agrees;
}

static bool check_caller(struct cluster *cluster, const json_t *params, struct error *err)
{
	const struct topology_daemon *here = cluster->topology->here;

	if (!here)
		return error_set(err,
				 "the sumwired at that socket runs a topology without daemons");
	if (strcmp(rpc_text(params, "daemon"), here->name) != 0)
		return error_set(err, "its socket leads to daemon %s; forward the right one",
				 here->name);
	if (topology_manager_is_here(cluster->topology))
		return error_set(err, "it holds a manager of its own; give both the same file");
	if (agrees_with_caller(cluster, params, err))
		return true;
	if (!leader_of(cluster)->connected)
		peer_note_lost(leader_of(cluster), err->text);
	return false;
}

json_t *follower_attach(void *context, json_t *params, struct error *err)
{
	struct cluster *cluster = context;

	if (!check_caller(cluster, params, err))
		return NULL;
	cluster->caller = json_integer_value(json_object_get(params, "process"));
	rpc_server_hand_over(cluster->server, take_connection, cluster);
	return rpc_result(json_pack("{s:I, s:i}", "process", cluster->process, "generation",
				    cluster->generation),
			  err);
}

/* The leader logs the changes by itself, and has its own view of the daemons. */
void follower_forward_log(struct cluster *cluster, enum log_kind kind, const char *subject,
			  const char *text)
{
	struct peer *leader = leader_of(cluster);

	if (kind != LOG_KIND_CONFIG && kind != LOG_KIND_DAEMON && leader->connected &&
	    !channel_is_busy(leader->channel))
		channel_send_json(leader->channel, CHANNEL_LOG,
				  json_pack("{s:i, s:s, s:s}", "kind", kind, "subject", subject,
					    "text", text));
}

void follower_start(struct cluster *cluster)
{
	cluster->relay.event = send_event;
	error_format(&leader_of(cluster)->cause, "it has not connected yet");
}
