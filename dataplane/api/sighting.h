/*
 * What a capture or a trace has seen, in a ring that one worker writes and one reader empties. The
 * reader may be another process, so the memory holds no pointers. Whoever starts the watch owns it.
 * Of all that is here the worker reads only `tail`, and no value of that can lead it astray.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/name.h"

#define SIGHTING_VERSION 1
#define SIGHTING_PLACES_MAX 8192
#define SIGHTING_FRAME_MAX 262144 /* libpcap's largest snap length */
#define SIGHTING_RING_MIN (1U << 20)
#define SIGHTING_RING_MAX (1U << 30)

enum sighting_kind {
	SIGHTING_GAP, /* nothing more before the ring's end */
	SIGHTING_IN,
	SIGHTING_OUT,
	SIGHTING_DROP,
	/* Only in traces, where no other kind but a note has bytes. */
	SIGHTING_START,
	SIGHTING_QUEUED,
	SIGHTING_HOLD, /* no step: it only changes what is underway */
	SIGHTING_NOTE, /* its bytes are text, with the terminator */
};

struct sighting {
	uint8_t kind;
	uint8_t reason;  /* of a drop */
	int8_t underway; /* what it adds to the copies of a traced packet in queues and on links */
	uint16_t place;
	/* Where the sum of a partial checksum starts, and where it goes. 0 if it is complete. */
	uint16_t sum_start, sum_field;
	uint32_t serial; /* of a traced packet */
	uint32_t ahead;  /* QUEUED: frames that were waiting at the port */
	uint32_t length, captured;
	uint64_t time_ns;
	uint8_t bytes[];
};

/* A port, or with no port's name the node itself. */
struct sighting_place {
	char node[NAME_SIZE], port[NAME_SIZE];
	bool is_link;
	_Atomic uint64_t missed;
};

struct sighting_ring {
	uint32_t version;
	uint64_t capacity; /* a power of two */
	uint64_t epoch_ns; /* added to a sighting's time, gives the time since 1970 */
	_Atomic uint64_t missed;
	_Atomic uint32_t place_count;
	struct sighting_place places[SIGHTING_PLACES_MAX];
	_Alignas(64) _Atomic uint64_t head; /* bytes written so far */
	_Alignas(64) _Atomic uint64_t tail; /* bytes read so far */
	_Alignas(64) uint8_t bytes[];
};

static inline uint32_t sighting_size(uint32_t captured)
{
	return (sizeof(struct sighting) + captured + 7) & ~7U;
}

/* The reader's next sighting, or NULL. It stays valid, and the reader's to change, until popped. */
static inline struct sighting *sighting_peek(struct sighting_ring *ring)
{
	uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);

	while (tail != atomic_load_explicit(&ring->head, memory_order_acquire)) {
		uint64_t offset = tail & (ring->capacity - 1);
		struct sighting *sighting = (struct sighting *)(ring->bytes + offset);

		if (sighting->kind != SIGHTING_GAP)
			return sighting;
		tail += ring->capacity - offset;
		atomic_store_explicit(&ring->tail, tail, memory_order_release);
	}
	return NULL;
}

static inline void sighting_pop(struct sighting_ring *ring, const struct sighting *sighting)
{
	uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);

	atomic_store_explicit(&ring->tail, tail + sighting_size(sighting->captured),
			      memory_order_release);
}
