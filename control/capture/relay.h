/*
 * A few buffers that go round between two threads, one of them the relay's own, so that a file is
 * read or written while its user computes. One side fills them and the other empties them, in
 * order. Private.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#define RELAY_PARCELS 4
#define RELAY_PARCEL_BYTES (512u << 10)

struct parcel {
	size_t length;
	bool is_last;
	_Alignas(64) uint8_t bytes[RELAY_PARCEL_BYTES];
};

struct relay {
	pthread_t thread;
	sem_t full, empty;
	unsigned filled, emptied;
	struct parcel *parcels;
};

/* Sets errno if it fails. */
bool relay_start(struct relay *relay, void *(*run)(void *context), void *context);
/* Waits for its thread to return. */
void relay_stop(struct relay *relay);

/* Each waits for the next parcel of its kind, which is this side's until it is passed on. */
struct parcel *relay_take_empty(struct relay *relay);
struct parcel *relay_take_full(struct relay *relay);

static inline void relay_pass_full(struct relay *relay)
{
	sem_post(&relay->full);
}

static inline void relay_pass_empty(struct relay *relay)
{
	sem_post(&relay->empty);
}
