/*
 * The ring, for all-reduce, reduce, broadcast, reduce-scatter and all-gather (route.h has its
 * order).
 *
 * A piece is folded as it arrives and waits in a slot for its turn to leave. A rank takes pieces
 * only as far ahead as it has slots, which bounds its memory. That cannot deadlock: the rank that
 * is furthest behind needs only what the others have sent already, and the next rank has a slot for
 * it.
 */
#include <stdlib.h>

#include "reduce/numeric/fold.h"
#include "reduce/peer/route.h"
#include "reduce/peer/task.h"

#define SLICES_HELD 3

struct ring {
	struct task task;
	struct route route;
	unsigned previous, next;
	uint64_t index;     /* of the next packet to send */
	struct piece piece; /* at that index */
	bool news;          /* it has not announced the next rank since that piece became ready */
	uint64_t slot_count;
	struct parcel *slots[]; /* by index, around and around */
};

static struct ring *ring_of(const struct task *task)
{
	return CONTAINER_OF(task, struct ring, task);
}

/* Moves to the first piece from `index` on. */
static void seek(struct ring *ring, uint64_t index)
{
	struct task *task = &ring->task;

	if (!task->unsent) {
		task->limit = PEER_INDEX_END;
		return;
	}
	while (!(ring->piece = route_piece(&ring->route, task->config->rank, index)).bytes)
		index++;
	ring->index = index;
	task->limit = index + ring->slot_count - ring->route.lag;
	if (task->limit >= ring->route.end)
		task->limit = PEER_INDEX_END;
}

static uint64_t peek(const struct task *task, unsigned to)
{
	const struct ring *ring = ring_of(task);
	bool ready = ring->piece.hop == 0 || ring->slots[ring->index % ring->slot_count];

	return to == ring->next && task->unsent && ready ? ring->index : PEER_INDEX_END;
}

static int announce(struct task *task)
{
	struct ring *ring = ring_of(task);
	bool news = ring->news && task->unsent;

	ring->news = false;
	return news ? (int)ring->next : TASK_NOBODY;
}

static struct parcel *take(struct task *task, unsigned to UNUSED)
{
	struct ring *ring = ring_of(task);
	struct parcel **slot = &ring->slots[ring->index % ring->slot_count], *parcel = *slot;

	if (parcel) {
		TAILQ_REMOVE(&task->held, &parcel->hop, flight);
		*slot = NULL;
	} else {
		parcel = parcel_get(task->pool, ring->piece.bytes);
		task->call->read(task->call, ring->piece.input_offset, parcel->payload,
				 parcel->bytes);
	}
	task->unsent--;
	seek(ring, ring->index + 1);
	return parcel;
}

/* Folds this rank's input onto `arrived`, if any. Only the last fold divides an average. */
static void fold_input(const struct task *task, struct piece piece, const void *arrived, bool last,
		       void *result)
{
	struct collective *call = task->call;
	_Alignas(64) uint8_t input[WIRE_MTU_MAX];
	const struct fold_source sources[] = {{.data = arrived}, {.data = input}};
	const struct fold_spec spec = {
		.type = call->type,
		.op = call->op == ELEMENT_AVG && !last ? ELEMENT_SUM : call->op,
		.ranks = task->config->size,
		.no_saturate = task->config->no_saturate,
	};

	call->read(call, piece.input_offset, input, piece.bytes);
	fold(&spec, result, sources + !arrived, arrived ? 2 : 1,
	     piece.bytes / element_size(call->type));
}

static bool accept(struct task *task, unsigned from, uint64_t index, const void *payload,
		   size_t bytes)
{
	struct ring *ring = ring_of(task);
	const struct route *route = &ring->route;
	struct piece piece = route_piece(route, ring->previous, index);
	uint64_t onward_index = index + route->lag;
	struct parcel **slot = &ring->slots[onward_index % ring->slot_count];
	bool travels_on = piece.hop + 1 < route->hops;
	_Alignas(64) uint8_t last_result[WIRE_MTU_MAX];
	void *result = last_result;

	if (from != ring->previous || !task->unreceived || !bytes || bytes != piece.bytes ||
	    (travels_on && (*slot || !task->unsent || onward_index < ring->index)))
		return false;
	if (travels_on) {
		*slot = parcel_get(task->pool, bytes);
		TAILQ_INSERT_TAIL(&task->held, &(*slot)->hop, flight);
		result = (*slot)->payload;
		ring->news |= onward_index == ring->index;
	}
	if (piece.hop < route->folding_hops) {
		fold_input(task, piece, payload, piece.hop + 1 == route->folding_hops, result);
		payload = result;
	} else if (travels_on) {
		memcpy(result, payload, bytes);
	}
	if (piece.hop + 1 >= route->folding_hops)
		task->call->write(task->call, piece.output_offset, payload, bytes);
	task->unreceived--;
	return true;
}

static int awaited(const struct task *task)
{
	return task->unreceived ? (int)ring_of(task)->previous : TASK_NOBODY;
}

/* A job of one rank has nothing to send. */
static void reduce_alone(const struct task *task)
{
	struct collective *call = task->call;
	uint64_t total_bytes = call->count * element_size(call->type);
	_Alignas(64) uint8_t result[WIRE_MTU_MAX];

	if (call->kind == WIRE_BROADCAST || call->kind == WIRE_ALLGATHER)
		return;
	for (uint64_t offset = 0; offset < total_bytes; offset += sizeof(result)) {
		struct piece piece = {.input_offset = offset,
				      .bytes = MIN(total_bytes - offset, sizeof(result))};

		fold_input(task, piece, NULL, true, result);
		call->write(call, offset, result, piece.bytes);
	}
}

struct task *ring_start(const struct task *base)
{
	static const struct task_ops ops = {announce, peek, take, accept, awaited};

	if (base->config->size == 1) {
		reduce_alone(base);
		return barrier_start(base);
	}

	struct route route = route_plan(base->call, base->config->size, base->pool->chunk_bytes);
	uint64_t slot_count =
		MIN(SLICES_HELD * (ROUTE_SLICE_BYTES / route.chunk_bytes), route.end + route.lag);
	struct ring *ring = calloc(1, sizeof(*ring) + slot_count * sizeof(struct parcel *));

	if (!ring)
		return NULL;
	ring->task = *base;
	ring->task.ops = &ops;
	ring->route = route;
	ring->previous = task_rank_at(base, -1);
	ring->next = task_rank_at(base, 1);
	ring->slot_count = slot_count;
	ring->news = true;
	ring->task.unsent = route_count(&route, base->config->rank);
	ring->task.unreceived = route_count(&route, ring->previous);
	seek(ring, 0);
	return &ring->task;
}
