#include "reduce/remote/origin.h"

#include "reduce/remote/multimem.h"

static struct remote_packet packet_of(const struct remote_call *call)
{
	static const enum remote_opcode opcodes[] = {
		[REMOTE_PUT] = REMOTE_OP_PUT,
		[REMOTE_GET] = REMOTE_OP_GET,
		[REMOTE_ACCUMULATE] = REMOTE_OP_ACCUMULATE,
		[REMOTE_FETCH_OP] = REMOTE_OP_FETCH_OP,
		[REMOTE_SWAP] = REMOTE_OP_SWAP,
		[REMOTE_COMPARE_SWAP] = REMOTE_OP_COMPARE_SWAP,
	};

	return (struct remote_packet){
		.opcode = opcodes[call->kind],
		.handle = call->window,
		.offset = call->offset,
		.type = call->type,
		.op = call->op,
		.value = call->kind == REMOTE_GET ? call->bytes : call->value,
		.request = call->state.request,
		.expected = call->expected,
	};
}

static void start_write(struct remote *remote, struct remote_peer *target, struct remote_call *call)
{
	remote_post(remote, target, REMOTE_QUEUE_OPERATIONS,
		    (struct remote_item){
			    .packet = packet_of(call), .bytes = call->bytes, .call = call});
	if (!target->is_unflushed)
		LIST_INSERT_HEAD(&remote->unflushed, target, unflushed);
	target->is_unflushed = true;
}

static void start_read(struct remote *remote, struct remote_peer *target, struct remote_call *call)
{
	remote_post(remote, target, REMOTE_QUEUE_OPERATIONS,
		    (struct remote_item){.packet = packet_of(call)});
	call->state.missing = call->bytes;
	remote_enqueue(&target->awaited, call);
}

static void start_operation(struct remote *remote, struct remote_call *call)
{
	struct remote_peer *target;

	remote->active++;
	if (remote_kind_is_multimem(call->kind))
		multimem_start(remote, call);
	else if (!(target = remote_peer(remote, call->rank)))
		return;
	else if (target->has_closed)
		remote_finish_closed(remote, call);
	else if (call->kind == REMOTE_PUT || call->kind == REMOTE_ACCUMULATE)
		start_write(remote, target, call);
	else
		start_read(remote, target, call);
}

static void start_fence(struct remote *remote, struct remote_call *fence)
{
	struct remote_peer *target;

	remote->fence = fence;
	LIST_FOREACH(target, &remote->unflushed, unflushed)
		remote_post_control(
			remote, target,
			(struct remote_packet){REMOTE_OP_FLUSH, .request = fence->state.request});
}

static void finish_fence(struct remote *remote, struct remote_call *fence)
{
	if (fence->kind == REMOTE_FLUSH) {
		fence->status = remote->refusal;
		fence->rank = remote->refused_by;
		remote->refusal = REMOTE_OK;
	}
	remote->fence = NULL;
	remote_finish(remote, fence);
}

static bool may_start(const struct remote *remote, const struct remote_call *call)
{
	return !remote->fence &&
	       remote->active < (remote_kind_is_fence(call->kind) ? 1 : REMOTE_ACTIVE_MAX);
}

void origin_advance(struct remote *remote)
{
	for (;;) {
		struct remote_call *call = TAILQ_FIRST(&remote->deferred);

		if (remote->fence && LIST_EMPTY(&remote->unflushed))
			finish_fence(remote, remote->fence);
		if (!call || !may_start(remote, call))
			return;
		remote_enqueue(NULL, call);
		remote_start_timeout(remote, call);
		if (remote_kind_is_fence(call->kind))
			start_fence(remote, call);
		else
			start_operation(remote, call);
	}
}

static void take_flushed(struct remote *remote, struct remote_peer *target,
			 enum remote_status status)
{
	LIST_REMOVE(target, unflushed);
	target->is_unflushed = false;
	if (remote->refusal == REMOTE_OK) {
		remote->refusal = status;
		remote->refused_by = target->rank;
	}
}

bool origin_take_answer(struct remote *remote, struct remote_peer *from,
			const struct remote_packet *done)
{
	struct remote_call *call;

	if (remote->fence && done->handle == remote->fence->state.request && from->is_unflushed) {
		take_flushed(remote, from, done->status);
		return true;
	}
	if (done->status == REMOTE_CLOSED && (call = remote_find(&from->offered, done->handle))) {
		remote_finish_closed(remote, call);
		return true;
	}
	if (!(call = remote_find(&from->awaited, done->handle)))
		return multimem_take_answer(remote, from, done);
	if (call->kind == REMOTE_RECEIVE || (call->kind == REMOTE_GET && done->status == REMOTE_OK))
		return false;
	call->status = done->status;
	call->value = done->value;
	remote_finish(remote, call);
	return true;
}

bool origin_take_reply(struct remote *remote, struct remote_peer *from,
		       const struct remote_packet *reply)
{
	struct remote_call *call = remote_find(&from->awaited, reply->handle);

	/* The rest of a get whose window was removed on the way may follow its refusal. */
	if (!call)
		return true;
	if ((call->kind != REMOTE_GET && call->kind != REMOTE_RECEIVE) ||
	    reply->data_bytes > call->state.missing ||
	    reply->offset > call->bytes - reply->data_bytes)
		return false;
	if (reply->data_bytes)
		call->write(call, reply->offset, reply->data, reply->data_bytes);
	call->state.missing -= reply->data_bytes;
	if (!call->state.missing)
		remote_finish(remote, call);
	return true;
}

void origin_note_closed(struct remote *remote, struct remote_peer *target)
{
	struct remote_call *call;

	while ((call = TAILQ_FIRST(&target->awaited)))
		remote_finish_closed(remote, call);
	if (target->is_unflushed)
		take_flushed(remote, target, REMOTE_CLOSED);
}
