#include "reduce/engine/engine.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "reduce/hop/receiver.h"
#include "reduce/numeric/fold.h"

/* What a lane has from, and has sent to, one child. */
struct slot {
	void *packet;
	uint64_t result_stamp; /* of the last copy of the stored result */
};

struct lane {
	uint64_t expected;
	uint16_t arrivals, first_child;
	struct wire_chunk first; /* the first arrival, which the others must match */
	struct slot *slots;
	struct fold_source *sources;
	/* Chunk `expected` - W. Only the next result replaces it: that proves all children have it.
	 */
	struct wire_chunk result;
	void *result_packet;
};

struct child {
	struct hop_receiver receiver;
	uint64_t sent;       /* results and fences, which are stamped with this count */
	uint64_t ack_due_ns; /* 0 when no ACK is owed */
	TAILQ_ENTRY(child) owed;
};

struct engine {
	struct engine_io io;
	uint64_t epoch;
	uint16_t lane_count, child_count;
	uint32_t chunk_bytes, ack_delay_ns;
	TAILQ_HEAD(, child) owed; /* by due time, since the delay is constant */
	struct engine_stats stats;
	struct child *children;
	struct slot *slots;
	struct fold_source *sources;
	struct lane lanes[];
};

struct engine *engine_create(const struct engine_config *config, const struct engine_io *io)
{
	size_t lanes = config->positions->lanes;
	struct engine *engine = calloc(1, sizeof(*engine) + lanes * sizeof(engine->lanes[0]));

	if (!engine)
		return NULL;
	*engine = (struct engine){
		.io = *io,
		.epoch = config->epoch,
		.lane_count = lanes,
		.child_count = config->children,
		.chunk_bytes = wire_chunk_bytes(config->mtu),
		.ack_delay_ns = config->ack_delay_ns,
		.children = calloc(config->children, sizeof(*engine->children)),
		.slots = calloc(lanes * config->children, sizeof(*engine->slots)),
		.sources = calloc(lanes * config->children, sizeof(*engine->sources)),
	};
	if (!engine->children || !engine->slots || !engine->sources) {
		engine_destroy(engine);
		return NULL;
	}
	TAILQ_INIT(&engine->owed);
	for (size_t i = 0; i < lanes; i++) {
		engine->lanes[i].expected = wire_position(config->positions, i);
		engine->lanes[i].slots = &engine->slots[i * config->children];
		engine->lanes[i].sources = &engine->sources[i * config->children];
	}
	return engine;
}

static void release(struct engine *engine, void **packet)
{
	if (!*packet)
		return;
	engine->io.release(engine->io.context, *packet);
	engine->stats.packets_held--;
	*packet = NULL;
}

void engine_release(struct engine *engine)
{
	for (size_t i = 0; i < (size_t)engine->lane_count * engine->child_count; i++)
		release(engine, &engine->slots[i].packet);
	for (size_t i = 0; i < engine->lane_count; i++)
		release(engine, &engine->lanes[i].result_packet);
}

void engine_destroy(struct engine *engine)
{
	if (!engine)
		return;
	free(engine->children);
	free(engine->slots);
	free(engine->sources);
	free(engine);
}

static void forgive_ack(struct engine *engine, struct child *child)
{
	if (child->ack_due_ns)
		TAILQ_REMOVE(&engine->owed, child, owed);
	child->ack_due_ns = 0;
}

static void send_ack(struct engine *engine, struct child *child, uint64_t now_ns)
{
	struct wire_message ack;

	wire_start(&ack, WIRE_ACK, engine->epoch, child - engine->children);
	hop_receiver_report(&child->receiver, &ack.feedback, now_ns);
	forgive_ack(engine, child);
	engine->io.send(engine->io.context, &ack, NULL);
}

static void acknowledge(struct engine *engine, const struct wire_message *up, bool congested,
			uint64_t now_ns)
{
	struct child *child = &engine->children[up->child];
	const struct wire_chunk *chunk = &up->chunk;

	if (hop_receiver_note(&child->receiver, chunk->number, chunk->stamp, congested, now_ns) ||
	    up->flags & WIRE_FLAG_REPEAT) {
		send_ack(engine, child, now_ns);
	} else if (!child->ack_due_ns) {
		child->ack_due_ns = now_ns + engine->ack_delay_ns + 1;
		TAILQ_INSERT_TAIL(&engine->owed, child, owed);
	}
}

static void send_result(struct engine *engine, struct lane *lane, uint16_t child, uint8_t flags)
{
	struct wire_message down;

	wire_start(&down, WIRE_DOWN, engine->epoch, child);
	down.flags = flags;
	down.chunk = lane->result;
	down.chunk.stamp = lane->slots[child].result_stamp = ++engine->children[child].sent;
	engine->io.send(engine->io.context, &down, lane->result_packet);
}

static void resend_result(struct engine *engine, struct lane *lane, uint16_t child)
{
	engine->stats.results_resent++;
	send_result(engine, lane, child, WIRE_FLAG_REPEAT);
}

static bool has_result(const struct lane *lane, uint64_t chunk)
{
	return lane->result_packet && lane->result.number == chunk;
}

/* Folds a full lane into `data`, which lies in `packet`, and makes that its stored result. */
static void reduce(struct engine *engine, struct lane *lane, void *packet, void *data)
{
	const struct wire_collective *collective = &lane->first.collective;
	const struct fold_spec spec = {
		.type = collective->type,
		.op = collective->op,
		.ranks = engine->child_count,
		.no_saturate = collective->no_saturate,
	};
	size_t count = lane->first.payload_bytes / element_size(spec.type);

	if (count)
		engine->stats.elements_saturated +=
			fold(&spec, data, lane->sources, engine->child_count, count);
	for (unsigned i = 0; i < engine->child_count; i++)
		release(engine, &lane->slots[i].packet);
	release(engine, &lane->result_packet);
	lane->result = lane->first;
	lane->result.payload = data;
	lane->result_packet = packet;
	lane->expected += engine->lane_count;
	lane->arrivals = 0;
	engine->stats.packets_held++;
	engine->stats.lanes_waiting--;
	engine->stats.chunks_reduced++;
}

static void answer(struct engine *engine, struct lane *lane)
{
	const struct wire_collective *collective = &lane->result.collective;
	/* A short collective's result is acknowledgement enough: one packet up, one down. */
	bool is_short = collective->count * element_size(collective->type) <= WIRE_SMALL_BYTES;

	for (unsigned i = 0; i < engine->child_count; i++) {
		struct hop_receiver *receiver = &engine->children[i].receiver;

		if (is_short && receiver->unreported_packets == 1) {
			hop_receiver_skip(receiver);
			forgive_ack(engine, &engine->children[i]);
		}
		send_result(engine, lane, i, 0);
	}
}

static void hold(struct engine *engine, struct lane *lane, const struct wire_message *up,
		 void *packet)
{
	if (lane->arrivals++ == 0) {
		lane->first = up->chunk;
		lane->first_child = up->child;
		engine->stats.lanes_waiting++;
	}
	lane->slots[up->child].packet = packet;
	lane->sources[up->child].data = up->chunk.payload;
	engine->stats.packets_held++;
}

static enum engine_verdict judge(const struct engine *engine, const struct lane *lane,
				 const struct wire_message *up)
{
	const struct wire_chunk *chunk = &up->chunk;

	if (has_result(lane, chunk->number))
		return ENGINE_DUPLICATE;
	if (chunk->number != lane->expected)
		return chunk->number < lane->expected ? ENGINE_STALE : ENGINE_EARLY;
	if (lane->slots[up->child].packet)
		return ENGINE_DUPLICATE;
	if (chunk->payload_bytes > engine->chunk_bytes)
		return ENGINE_OVERSIZE;
	if (lane->arrivals && (chunk->payload_bytes != lane->first.payload_bytes ||
			       !wire_collective_equal(&chunk->collective, &lane->first.collective)))
		return ENGINE_MISMATCH;
	return ENGINE_TAKEN;
}

enum engine_verdict engine_up(struct engine *engine, const struct wire_message *up, void *packet,
			      bool congested, uint64_t now_ns)
{
	struct lane *lane = &engine->lanes[up->chunk.number % engine->lane_count];
	enum engine_verdict verdict = judge(engine, lane, up);
	void *result = NULL;
	void *data = NULL;

	if (verdict == ENGINE_DUPLICATE) {
		acknowledge(engine, up, congested, now_ns);
		/* A copy that the network made asks for nothing. */
		if (up->flags & WIRE_FLAG_REPEAT && has_result(lane, up->chunk.number))
			resend_result(engine, lane, up->child);
	}
	if (verdict != ENGINE_TAKEN)
		return verdict;
	if (lane->arrivals + 1 == engine->child_count) {
		result = engine->io.allocate(engine->io.context, up->chunk.payload_bytes, &data);
		if (!result)
			return ENGINE_NO_BUFFER;
	}
	acknowledge(engine, up, congested, now_ns);
	hold(engine, lane, up, packet);
	if (result) {
		reduce(engine, lane, result, data);
		answer(engine, lane);
	}
	return ENGINE_TAKEN;
}

static void name_absent(const struct engine *engine, const struct lane *lane,
			struct wire_feedback *ack)
{
	ack->absent_count = engine->child_count - lane->arrivals;
	while (lane->slots[ack->absent_rank].packet)
		ack->absent_rank++;
}

/*
 * A result that is asked for may only be queued. It is lost once the child has seen something that
 * was sent after it, and a fence is sent behind it to be that something.
 */
static void poll_chunk(struct engine *engine, const struct wire_message *poll, uint64_t chunk,
		       struct wire_feedback *ack, struct wire_feedback *fence)
{
	struct lane *lane = &engine->lanes[chunk % engine->lane_count];

	if (!has_result(lane, chunk)) {
		if (chunk == lane->expected && !ack->absent_count)
			name_absent(engine, lane, ack);
	} else if (lane->result.payload_bytes <= WIRE_SMALL_BYTES ||
		   poll->feedback.seen > lane->slots[poll->child].result_stamp) {
		resend_result(engine, lane, poll->child);
	} else {
		wire_ranges_add(fence, chunk);
	}
}

void engine_poll(struct engine *engine, const struct wire_message *poll)
{
	const struct wire_feedback *asked = &poll->feedback;
	struct wire_message ack, fence;

	wire_start(&ack, WIRE_ACK, engine->epoch, poll->child);
	wire_start(&fence, WIRE_ACK, engine->epoch, poll->child);
	ack.flags = WIRE_FLAG_POLLED;
	fence.flags = WIRE_FLAG_FENCE;
	ack.feedback = fence.feedback = (struct wire_feedback){.stamp = asked->stamp};
	for (unsigned i = 0; i < asked->range_count; i++)
		for (unsigned j = 0; j < asked->ranges[i].count; j++)
			poll_chunk(engine, poll, asked->ranges[i].first + j, &ack.feedback,
				   &fence.feedback);
	engine->io.send(engine->io.context, &ack, NULL);
	if (fence.feedback.range_count) {
		fence.feedback.seen = ++engine->children[poll->child].sent;
		engine->io.send(engine->io.context, &fence, NULL);
	}
}

const struct wire_chunk *engine_rival(const struct engine *engine, uint64_t chunk, uint16_t *child)
{
	const struct lane *lane = &engine->lanes[chunk % engine->lane_count];

	*child = lane->first_child;
	return &lane->first;
}

uint64_t engine_deadline(const struct engine *engine)
{
	return TAILQ_EMPTY(&engine->owed) ? TIME_NEVER : TAILQ_FIRST(&engine->owed)->ack_due_ns;
}

void engine_expire(struct engine *engine, uint64_t now_ns)
{
	while (engine_deadline(engine) <= now_ns)
		send_ack(engine, TAILQ_FIRST(&engine->owed), now_ns);
}

const struct engine_stats *engine_stats(const struct engine *engine)
{
	return &engine->stats;
}
