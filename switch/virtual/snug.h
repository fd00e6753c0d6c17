/*
 * Buffers of several sizes for short frames. Where a million of those are under way, a buffer of
 * the MTU for each would be most of a simulation's memory. The caller owns the struct. One thread.
 */
#pragma once

#include <rte_mbuf.h>

#include "base/error.h"

#define SNUG_SIZES 6

/* Zeroed, it has no buffers. */
struct snug {
	struct rte_mempool *pools[SNUG_SIZES]; /* the shortest first */
};

/* The longest have about half the room of a whole buffer. */
bool snug_init(struct snug *snug, uint32_t whole_room, struct error *err);
/* When all its buffers have been freed. */
void snug_free(struct snug *snug);

/* The room of the buffer that a frame gets, where a whole one has `whole_room`. */
uint32_t snug_room(uint32_t frame_bytes, uint32_t whole_room);

/* Takes a frame in one piece, and returns it or a copy in the shortest buffer that holds it. */
struct rte_mbuf *snug_fit(const struct snug *snug, struct rte_mbuf *frame);
