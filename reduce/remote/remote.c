#include "reduce/remote/remote.h"

#include <stdlib.h>

#include "reduce/remote/input.h"
#include "reduce/remote/match.h"
#include "reduce/remote/multimem.h"
#include "reduce/remote/origin.h"
#include "reduce/remote/output.h"
#include "reduce/remote/watchdog.h"
#include "reduce/remote/window.h"

static struct remote *remote_of(const struct transfer *transfer)
{
	return CONTAINER_OF(transfer, struct remote, transfer);
}

static uint64_t peek(const struct transfer *transfer, unsigned to)
{
	const struct remote *remote = remote_of(transfer);
	const struct remote_peer *peer = remote->peers[to];

	return peer && !remote->fault && output_has_packet(peer) ? peer->next_index
								 : PEER_INDEX_END;
}

static struct peer_message *take(struct transfer *transfer, unsigned to)
{
	return output_take(remote_of(transfer), remote_of(transfer)->peers[to]);
}

/* It keeps its own faults, which say more than the channel's. */
static bool accept_data(struct transfer *transfer, const struct peer_packet *data)
{
	input_accept(remote_of(transfer), data);
	return true;
}

struct remote *remote_create(const struct remote_config *config)
{
	static const struct transfer_ops ops = {.peek = peek, .take = take, .accept = accept_data};
	struct remote *remote = malloc(sizeof(*remote));
	struct remote_peer **peers = calloc(config->size, sizeof(struct remote_peer *));

	if (!remote || !peers) {
		free(remote);
		free(peers);
		return NULL;
	}
	*remote = (struct remote){
		.transfer = {&ops, .limit = PEER_INDEX_END, .senders = 1, .is_endless = true},
		.rank = config->rank,
		.size = config->size,
		.no_saturate = config->no_saturate,
		.run_collective = config->run_collective,
		.context = config->context,
		.peers = peers,
		.woken = STAILQ_HEAD_INITIALIZER(remote->woken),
		.unfinished = TAILQ_HEAD_INITIALIZER(remote->unfinished),
		.finished = TAILQ_HEAD_INITIALIZER(remote->finished),
		.unstarted = TAILQ_HEAD_INITIALIZER(remote->unstarted),
		.receives = TAILQ_HEAD_INITIALIZER(remote->receives),
		.offers = TAILQ_HEAD_INITIALIZER(remote->offers),
		.deferred = TAILQ_HEAD_INITIALIZER(remote->deferred),
		.waits = TAILQ_HEAD_INITIALIZER(remote->waits),
		.multimem_calls = TAILQ_HEAD_INITIALIZER(remote->multimem_calls),
		.watch_ns = TIME_NEVER,
	};
	return remote;
}

void remote_destroy(struct remote *remote)
{
	if (!remote)
		return;
	remote->fault = WIRE_FAULT_LOCAL;
	for (unsigned rank = 0; rank < remote->size; rank++) {
		struct remote_peer *peer = remote->peers[rank];

		if (!peer)
			continue;
		message_put_all(remote->pool, &peer->held);
		output_drop(remote, peer);
		free(peer);
	}
	match_free_offers(remote);
	multimem_free_all(remote);
	if (remote->channel)
		peer_channel_destroy(remote->channel);
	free(remote->peers);
	free(remote);
}

static void start(struct remote *remote, struct remote_call *call)
{
	remote_enqueue(NULL, call);
	if (call->kind == REMOTE_SEND)
		match_start_send(remote, call);
	else if (call->kind == REMOTE_RECEIVE)
		match_start_receive(remote, call);
	else if (call->kind == REMOTE_WAIT)
		window_start_wait(remote, call);
	else
		remote_enqueue(&remote->deferred, call);
}

void remote_connect(struct remote *remote, const struct peer_channel_config *config,
		    const struct datagram_io *io, uint64_t now_ns)
{
	struct datagram_io own_io = *io;
	struct remote_call *call;

	remote->now_ns = now_ns;
	if (remote->channel) {
		peer_channel_set_path(remote->channel, &config->path);
		return;
	}
	/* Its payloads hold parameters, which even a timing-only simulation needs. */
	own_io.shared_payload = NULL;
	remote->channel = peer_channel_create(config, &own_io);
	if (!remote->channel) {
		remote_fail(remote, WIRE_FAULT_LOCAL, "rank %u is out of memory", remote->rank);
		return;
	}
	remote->pool = peer_channel_pool(remote->channel);
	peer_channel_begin(remote->channel, &remote->transfer, 0, now_ns);
	while ((call = TAILQ_FIRST(&remote->unstarted))) {
		if (call->state.since_ns != TIME_NEVER)
			remote_start_timeout(remote, call);
		start(remote, call);
	}
}

void remote_add_window(struct remote *remote, struct remote_window *window)
{
	window->id = remote->next_window++;
	LIST_INSERT_HEAD(&remote->windows, window, listed);
}

void remote_remove_window(struct remote *remote, struct remote_window *window)
{
	LIST_REMOVE(window, listed);
	remote->windows_changed = true;
}

void remote_submit(struct remote *remote, struct remote_call *call, uint64_t now_ns)
{
	remote->now_ns = now_ns;
	call->status = REMOTE_OK;
	call->state = (struct remote_call_state){.request = remote->next_request++,
						 .since_ns = TIME_NEVER};
	TAILQ_INSERT_TAIL(&remote->unfinished, call, state.listed);
	if (remote->channel)
		start(remote, call);
	else
		remote_enqueue(&remote->unstarted, call);
}

void remote_await(struct remote *remote, struct remote_call *call, uint64_t now_ns)
{
	remote->now_ns = now_ns;
	if (remote_is_unmatched(remote, call))
		remote_start_timeout(remote, call);
}

bool remote_cancel(struct remote *remote, struct remote_call *call)
{
	if (call->kind == REMOTE_SEND || !remote_is_unmatched(remote, call))
		return false;
	remote_enqueue(NULL, call);
	TAILQ_REMOVE(&remote->unfinished, call, state.listed);
	return true;
}

void remote_begin_close(struct remote *remote, uint64_t now_ns)
{
	for (struct remote_call *call = TAILQ_FIRST(&remote->unfinished), *next; call;
	     call = next) {
		next = TAILQ_NEXT(call, state.listed);
		if (remote_cancel(remote, call))
			call->done(call, WIRE_FAULT_LOCAL);
		else
			remote_await(remote, call, now_ns);
	}
	match_refuse_offers(remote);
}

void remote_refuse_operations(struct remote *remote)
{
	remote->refuses_operations = true;
}

void remote_note_closed(struct remote *remote, unsigned rank)
{
	struct remote_peer *peer;

	if (remote->fault || !remote->channel || !(peer = remote_peer(remote, rank)) ||
	    peer->has_closed)
		return;
	peer->has_closed = true;
	if (!remote->closed_count++)
		remote->first_closed = rank;
	output_drop(remote, peer);
	match_note_closed(remote, peer);
	origin_note_closed(remote, peer);
	multimem_note_closed(remote, peer);
	peer_channel_abandon(remote->channel, rank);
}

static void check_channel(struct remote *remote)
{
	const struct peer_fault *fault = peer_channel_fault(remote->channel);

	if (fault->kind == PEER_FAULT_NO_MEMORY)
		remote_fail(remote, WIRE_FAULT_LOCAL, "rank %u is out of memory", remote->rank);
	else if (fault->kind == PEER_FAULT_NOT_JOINED)
		remote_fail(remote, WIRE_FAULT_REFUSED,
			    "the process at the address of rank %u refuses rank %u, which has not "
			    "joined its job",
			    fault->rank, remote->rank);
}

void remote_receive(struct remote *remote, const struct peer_packet *packet, unsigned marks,
		    uint64_t now_ns)
{
	if (remote->fault || !remote->channel || packet->from >= remote->size)
		return;
	remote->now_ns = now_ns;
	peer_channel_receive(remote->channel, packet, marks, now_ns);
	check_channel(remote);

	struct remote_peer *from = remote->peers[packet->from];

	if (from)
		input_release(remote, from, peer_channel_arrived(remote->channel, from->rank));
}

/* What a rank sends to itself takes the same way, but for the transport. */
static void loop_back(struct remote *remote, struct remote_peer *own)
{
	while (!remote->fault && output_has_packet(own)) {
		if (!message_pool_reserve(remote->pool)) {
			remote_fail(remote, WIRE_FAULT_LOCAL, "rank %u is out of memory",
				    remote->rank);
			return;
		}

		struct peer_message *message = output_take(remote, own);

		input_handle(remote, own, message);
		message_put(remote->pool, message);
	}
}

/* Starts what may start, and tells the channel for whom there are packets. False if for nobody. */
static bool advance(struct remote *remote)
{
	struct remote_peer *peer;
	bool has_woken = false;

	origin_advance(remote);
	while (!remote->fault && (peer = STAILQ_FIRST(&remote->woken))) {
		STAILQ_REMOVE_HEAD(&remote->woken, woken);
		peer->is_woken = false;
		if (peer->rank == remote->rank)
			loop_back(remote, peer);
		else
			peer_channel_wake(remote->channel, peer->rank);
		has_woken = true;
	}
	return has_woken;
}

/* ACKs go before data, which could fill the netdev. */
bool remote_send(struct remote *remote, uint64_t now_ns)
{
	bool has_room;

	if (remote->fault || !remote->channel)
		return true;
	remote->now_ns = now_ns;
	window_finish_waits(remote);
	advance(remote);
	do
		has_room = peer_channel_send_acks(remote->channel, now_ns) &&
			   peer_channel_send_data(remote->channel, now_ns);
	while (advance(remote) && has_room);
	check_channel(remote);
	return has_room;
}

uint64_t remote_watch(struct remote *remote, uint64_t timeout_ns, const char *outage,
		      uint64_t now_ns)
{
	if (remote->fault || !remote->channel)
		return TIME_NEVER;
	remote->now_ns = now_ns;
	if (now_ns >= remote->watch_ns)
		watchdog_check(remote, timeout_ns, outage);
	return remote->watch_ns;
}

void remote_watch_again(struct remote *remote)
{
	remote->watch_ns = 0;
}

void remote_end(struct remote *remote, enum wire_fault fault)
{
	struct remote_call *call;

	while ((call = TAILQ_FIRST(&remote->finished))) {
		TAILQ_REMOVE(&remote->finished, call, state.listed);
		call->done(call, WIRE_FAULT_NONE);
	}
	if (!fault)
		return;
	remote_fail(remote, fault, "its job has failed");
	while ((call = TAILQ_FIRST(&remote->unfinished))) {
		remote_enqueue(NULL, call);
		TAILQ_REMOVE(&remote->unfinished, call, state.listed);
		call->done(call, fault);
	}
}

uint64_t remote_deadline(const struct remote *remote)
{
	if (remote->fault || !remote->channel)
		return TIME_NEVER;
	return STAILQ_EMPTY(&remote->woken) ? peer_channel_deadline(remote->channel) : 0;
}

bool remote_has_calls(const struct remote *remote)
{
	return !TAILQ_EMPTY(&remote->unfinished);
}

bool remote_is_drained(const struct remote *remote)
{
	if (remote->fault)
		return true;
	for (unsigned rank = 0; rank < remote->size; rank++) {
		const struct remote_peer *peer = remote->peers[rank];

		if (peer &&
		    (output_has_packet(peer) || peer_channel_has_unacked(remote->channel, rank)))
			return false;
	}
	return true;
}

uint64_t remote_transfer_ns(const struct remote *remote)
{
	return remote->transfer_ns;
}

enum wire_fault remote_fault(const struct remote *remote, const char **why)
{
	*why = remote->fault_text.text;
	return remote->fault;
}

struct peer_stats remote_channel_stats(const struct remote *remote)
{
	return remote->channel ? peer_channel_stats(remote->channel) : (struct peer_stats){0};
}

uint64_t remote_saturated(const struct remote *remote)
{
	return remote->saturated;
}
