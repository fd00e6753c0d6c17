#include "reduce/remote/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool remote_fail(struct remote *remote, enum wire_fault fault, const char *format, ...)
{
	va_list args;

	if (remote->fault)
		return false;
	remote->fault = fault;
	va_start(args, format);
	vsnprintf(remote->fault_text.text, sizeof(remote->fault_text.text), format, args);
	va_end(args);
	return false;
}

void *remote_allocate(struct remote *remote, size_t bytes)
{
	void *memory = malloc(bytes);

	if (!memory)
		remote_fail(remote, WIRE_FAULT_LOCAL, "rank %u is out of memory", remote->rank);
	return memory;
}

struct remote_peer *remote_peer(struct remote *remote, unsigned rank)
{
	struct remote_peer *peer = remote->peers[rank];

	if (peer || !(peer = remote_allocate(remote, sizeof(*peer))))
		return peer;
	*peer = (struct remote_peer){.rank = rank};
	for (unsigned queue = 0; queue < REMOTE_QUEUE_COUNT; queue++)
		TAILQ_INIT(&peer->queues[queue]);
	TAILQ_INIT(&peer->held);
	TAILQ_INIT(&peer->awaited);
	TAILQ_INIT(&peer->offered);
	return remote->peers[rank] = peer;
}

void remote_post(struct remote *remote, struct remote_peer *to, enum remote_queue queue,
		 struct remote_item item)
{
	struct remote_item *queued =
		to->has_closed ? NULL : remote_allocate(remote, sizeof(*queued));

	if (!queued)
		return;
	*queued = item;
	TAILQ_INSERT_TAIL(&to->queues[queue], queued, link);
	to->owed += item.is_answer;
	if (!to->is_woken)
		STAILQ_INSERT_TAIL(&remote->woken, to, woken);
	to->is_woken = true;
}

void remote_answer(struct remote *remote, struct remote_peer *to, uint32_t request,
		   enum remote_status status, uint64_t value)
{
	const struct remote_packet done = {
		.opcode = REMOTE_OP_DONE, .handle = request, .value = value, .status = status};

	remote_post(remote, to, REMOTE_QUEUE_CONTROL,
		    (struct remote_item){.packet = done, .is_answer = true});
}

void remote_enqueue(struct remote_calls *queue, struct remote_call *call)
{
	if (call->state.queue)
		TAILQ_REMOVE(call->state.queue, call, state.queued);
	call->state.queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, call, state.queued);
}

/* Answers come about in the order of their requests, so the search is short. */
struct remote_call *remote_find(const struct remote_calls *queue, uint32_t request)
{
	struct remote_call *call = TAILQ_FIRST(queue);

	while (call && call->state.request != request)
		call = TAILQ_NEXT(call, state.queued);
	return call;
}

void remote_finish(struct remote *remote, struct remote_call *call)
{
	remote_enqueue(NULL, call);
	TAILQ_REMOVE(&remote->unfinished, call, state.listed);
	TAILQ_INSERT_TAIL(&remote->finished, call, state.listed);
	remote->active -= remote_kind_is_one_sided(call->kind);
}

void remote_finish_closed(struct remote *remote, struct remote_call *call)
{
	call->status = REMOTE_CLOSED;
	remote_finish(remote, call);
}

bool remote_is_unmatched(const struct remote *remote, const struct remote_call *call)
{
	const struct remote_calls *queue = call->state.queue;

	if (call->kind == REMOTE_RECEIVE)
		return queue == &remote->receives || queue == &remote->unstarted;
	return queue && (call->kind == REMOTE_SEND || call->kind == REMOTE_WAIT);
}

void remote_note_packet(struct remote *remote, struct remote_peer *peer, size_t payload_bytes)
{
	peer->progress_ns = remote->now_ns;
	if (payload_bytes == remote->pool->chunk_bytes)
		remote->transfer_ns = remote->now_ns;
}

void remote_start_timeout(struct remote *remote, struct remote_call *call)
{
	call->state.since_ns = remote->now_ns;
	/* Otherwise an earlier call already sets an earlier time. */
	if (remote->watch_ns == TIME_NEVER)
		remote->watch_ns = 0;
}
