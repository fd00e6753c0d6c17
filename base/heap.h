/*
 * An intrusive min-heap by time (a pairing heap). It never allocates: nodes live in their owners.
 * Nodes with equal times leave in the order in which they came, so runs repeat exactly.
 * A zeroed heap is empty and a zeroed node is in no heap. One thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

struct heap_node {
	struct heap_node *child, *sibling;
	struct heap_node **back; /* the pointer that leads here; NULL outside a heap */
	uint64_t time_ns, order;
};

struct heap {
	struct heap_node *root;
	uint64_t inserted;
};

/* Puts the node in at `time_ns`, moving it if it is already in. TIME_NEVER takes it out. */
void heap_set(struct heap *heap, struct heap_node *node, uint64_t time_ns);

/* Takes out and returns the earliest node if its time has come. */
struct heap_node *heap_pop(struct heap *heap, uint64_t now_ns);

static inline uint64_t heap_deadline(const struct heap *heap)
{
	return heap->root ? heap->root->time_ns : TIME_NEVER;
}
