/*
 * One tree's lanes on a switch: accept each child's chunk once, fold, answer (docs/protocol.md).
 *
 * An engine is a value. It holds packets by opaque handle and knows children by number; its owner
 * has checked the epoch and who is speaking. Only engine_create and engine_destroy touch the
 * allocator, and any thread may call them. The rest belong to one worker.
 */
#pragma once

#include "reduce/wire/message.h"

struct engine_io {
	/* A buffer for a result of `bytes`, or NULL. */
	void *(*allocate)(void *context, size_t bytes, void **data);
	void (*release)(void *context, void *packet);
	/* The payload of a DOWN lies in `packet`, which stays the engine's. */
	void (*send)(void *context, const struct wire_message *message, void *packet);
	void *context;
};

struct engine_config {
	uint64_t epoch;
	uint16_t children, mtu;
	uint32_t ack_delay_ns;
	const struct wire_positions *positions;
};

enum engine_verdict {
	ENGINE_TAKEN, /* the engine now owns the packet; otherwise the caller still does */
	ENGINE_DUPLICATE,
	ENGINE_STALE,
	ENGINE_EARLY,
	ENGINE_OVERSIZE,
	ENGINE_MISMATCH,
	ENGINE_NO_BUFFER,
};

struct engine_stats {
	uint64_t chunks_reduced, elements_saturated, results_resent;
	uint32_t lanes_waiting, packets_held;
};

struct engine;

struct engine *engine_create(const struct engine_config *config, const struct engine_io *io);
/* Releases every packet. Only engine_destroy may follow. */
void engine_release(struct engine *engine);
void engine_destroy(struct engine *engine);

enum engine_verdict engine_up(struct engine *engine, const struct wire_message *up, void *packet,
			      bool congested, uint64_t now_ns);
void engine_poll(struct engine *engine, const struct wire_message *poll);

/* After ENGINE_MISMATCH: the chunk that the lane holds already, and whose it is. */
const struct wire_chunk *engine_rival(const struct engine *engine, uint64_t chunk, uint16_t *child);

/* Sends the acknowledgements that are due. No timer ever frees a lane. */
void engine_expire(struct engine *engine, uint64_t now_ns);
uint64_t engine_deadline(const struct engine *engine);

const struct engine_stats *engine_stats(const struct engine *engine);
