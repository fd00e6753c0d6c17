#include "reduce/remote/multimem.h"

#include <stdlib.h>

#include "reduce/remote/window.h"

#define SEQUENCER 0

/* One operation at one rank. */
struct multimem {
	struct collective collective;
	LIST_ENTRY(multimem) listed;
	struct remote *remote;
	struct remote_peer *origin;
	struct remote_call *call; /* at the origin; else NULL */
	uint32_t request;
	struct window_range range;
	/* A rank that refuses still runs the collective, since all must run the same ones. */
	enum remote_status status;
};

static struct multimem *multimem_of(struct collective *collective)
{
	return CONTAINER_OF(collective, struct multimem, collective);
}

static struct remote_packet packet_of(const struct remote *remote, const struct remote_call *call)
{
	bool is_store = call->kind == REMOTE_MULTISTORE;

	return (struct remote_packet){
		.opcode = is_store ? REMOTE_OP_MULTISTORE : REMOTE_OP_LOADREDUCE,
		.handle = call->window,
		.offset = call->offset,
		.type = is_store ? ELEMENT_U8 : call->type,
		.op = is_store ? ELEMENT_SUM : call->op,
		.value = call->bytes,
		.request = call->state.request,
		.origin = remote->rank,
	};
}

void multimem_start(struct remote *remote, struct remote_call *call)
{
	struct remote_peer *sequencer = remote_peer(remote, SEQUENCER);

	if (remote->closed_count) {
		call->rank = remote->first_closed;
		remote_finish_closed(remote, call);
		return;
	}
	call->state.missing = remote->size - 1;
	remote_enqueue(&remote->multimem_calls, call);
	if (sequencer)
		remote_post_control(remote, sequencer, packet_of(remote, call));
}

/* NULL if it is refused. The window is looked up each time, since it may be removed meanwhile. */
static struct remote_window *window_of(struct multimem *multimem)
{
	struct remote_window *window = NULL;

	if (multimem->status == REMOTE_OK)
		multimem->status = window_check(multimem->remote, multimem->range, &window);
	return window;
}

static void read_input(struct collective *collective, uint64_t offset, void *to, size_t length)
{
	struct multimem *multimem = multimem_of(collective);
	struct remote_window *window;

	multimem->remote->transfer_ns = multimem->remote->now_ns;
	if (collective->kind == WIRE_BROADCAST)
		multimem->call->read(multimem->call, offset, to, length);
	else if ((window = window_of(multimem)))
		window->read(window, multimem->range.offset + offset, to, length);
	else
		memset(to, 0, length);
}

static void write_output(struct collective *collective, uint64_t offset, const void *from,
			 size_t length)
{
	struct multimem *multimem = multimem_of(collective);
	struct remote_window *window;

	multimem->remote->transfer_ns = multimem->remote->now_ns;
	if (collective->kind == WIRE_REDUCE)
		multimem->call->write(multimem->call, offset, from, length);
	else if ((window = window_of(multimem)))
		window_write(multimem->remote, window, multimem->range.offset + offset, from,
			     length);
}

static void note_status(struct remote *remote, struct remote_call *call, unsigned rank,
			enum remote_status status)
{
	if (call->status == REMOTE_OK && status != REMOTE_OK) {
		call->status = status;
		call->rank = (int)rank;
	}
	if (!call->state.missing && call->state.has_run_here)
		remote_finish(remote, call);
}

/* After a fault the calls may be gone already, and nobody waits for an answer. */
static void finish(struct collective *collective, enum wire_fault fault)
{
	struct multimem *multimem = multimem_of(collective);
	struct remote *remote = multimem->remote;
	struct remote_call *call = multimem->call;

	remote->transfer_ns = remote->now_ns;
	multimem->origin->owed--;
	if (!fault && !remote->fault && call) {
		call->state.has_run_here = true;
		note_status(remote, call, remote->rank, multimem->status);
	} else if (!fault && !remote->fault) {
		remote_answer(remote, multimem->origin, multimem->request, multimem->status, 0);
	}
	LIST_REMOVE(multimem, listed);
	free(multimem);
}

/* A broadcast leaves the root's own copy to its caller. */
static void store_own_copy(struct multimem *multimem)
{
	uint8_t piece[16384];

	for (uint64_t at = 0; at < multimem->range.bytes; at += sizeof(piece)) {
		size_t length = MIN(sizeof(piece), multimem->range.bytes - at);

		read_input(&multimem->collective, at, piece, length);
		write_output(&multimem->collective, at, piece, length);
	}
}

static struct window_range range_of(const struct remote_packet *packet)
{
	return (struct window_range){packet->handle, packet->offset, packet->value,
				     element_size(packet->type)};
}

/* The call that asked for it, or NULL. */
static struct remote_call *claim_call(struct remote *remote, const struct remote_packet *packet)
{
	struct remote_call *call = remote_find(&remote->multimem_calls, packet->request);

	if (!call || call->state.is_running_here)
		return NULL;

	struct remote_packet asked = packet_of(remote, call);

	if (asked.opcode != packet->opcode || asked.value != packet->value ||
	    asked.type != packet->type)
		return NULL;
	call->state.is_running_here = true;
	return call;
}

static bool run(struct remote *remote, const struct remote_packet *packet)
{
	struct remote_peer *origin = remote_peer(remote, packet->origin);
	struct remote_call *call = NULL;
	struct multimem *multimem;

	if (!origin || origin->owed > REMOTE_ACTIVE_MAX ||
	    (packet->origin == remote->rank && !(call = claim_call(remote, packet))) ||
	    !(multimem = remote_allocate(remote, sizeof(*multimem))))
		return false;
	*multimem = (struct multimem){
		.collective = {.kind = packet->opcode == REMOTE_OP_MULTISTORE ? WIRE_BROADCAST
									      : WIRE_REDUCE,
			       .type = packet->type,
			       .op = packet->op,
			       .root = packet->origin,
			       .count = packet->value / element_size(packet->type),
			       .read = read_input,
			       .write = write_output,
			       .done = finish},
		.remote = remote,
		.origin = origin,
		.call = call,
		.request = packet->request,
		.range = range_of(packet),
	};
	LIST_INSERT_HEAD(&remote->multimems, multimem, listed);
	origin->owed++;
	if (window_of(multimem) && call && packet->opcode == REMOTE_OP_MULTISTORE)
		store_own_copy(multimem);
	remote->run_collective(remote->context, &multimem->collective, remote->now_ns);
	return true;
}

static bool is_well_formed(const struct remote_packet *packet)
{
	return element_op_is_defined(packet->type, packet->op) && packet->value <= REMOTE_BYTES_MAX;
}

/* What does not fit the sequencer's own window is refused before any rank hears of it. */
static bool sequence(struct remote *remote, struct remote_peer *origin,
		     const struct remote_packet *packet)
{
	struct remote_window *window;
	enum remote_status status = is_well_formed(packet)
					    ? window_check(remote, range_of(packet), &window)
					    : REMOTE_BAD_OPERATOR;

	if (status != REMOTE_OK) {
		remote_answer(remote, origin, packet->request, status, REMOTE_REFUSED_FOR_ALL);
		return true;
	}
	for (unsigned rank = 0; rank < remote->size; rank++)
		if (rank != SEQUENCER && remote_peer(remote, rank))
			remote_post_control(remote, remote->peers[rank], *packet);
	return run(remote, packet);
}

bool multimem_receive(struct remote *remote, struct remote_peer *from,
		      const struct remote_packet *packet)
{
	if (remote->rank == SEQUENCER)
		return packet->origin == from->rank && sequence(remote, from, packet);
	return from->rank == SEQUENCER && packet->origin < remote->size && is_well_formed(packet) &&
	       run(remote, packet);
}

bool multimem_take_answer(struct remote *remote, const struct remote_peer *from,
			  const struct remote_packet *done)
{
	struct remote_call *call = remote_find(&remote->multimem_calls, done->handle);
	bool is_refused_for_all = done->value == REMOTE_REFUSED_FOR_ALL;

	if (!call || (is_refused_for_all ? call->state.is_running_here : !call->state.missing))
		return false;
	if (is_refused_for_all) {
		call->state.missing = 0;
		call->state.has_run_here = true;
	} else {
		call->state.missing--;
	}
	note_status(remote, call, from->rank, done->status);
	return true;
}

/* Its collective cannot be left out, as all ranks must run the same ones. */
void multimem_note_closed(struct remote *remote, const struct remote_peer *peer)
{
	const struct remote_call *call = TAILQ_FIRST(&remote->multimem_calls);

	if (call)
		remote_fail(remote, WIRE_FAULT_PEER, "rank %u closed during a %s of rank %u",
			    peer->rank, remote_kind_name(call->kind), remote->rank);
}

void multimem_free_all(struct remote *remote)
{
	for (struct multimem *multimem = LIST_FIRST(&remote->multimems), *next; multimem;
	     multimem = next) {
		next = LIST_NEXT(multimem, listed);
		free(multimem);
	}
}
