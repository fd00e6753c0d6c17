/*
 * One call at work: which packets it sends to whom, and what it does with those that come. A task
 * knows nothing of loss or congestion. It is handed each packet once, in any order, and gives its
 * own for each rank in the order of their indices.
 *
 * The peers own it, and run one at a time. Before `take` and `accept` they stock the pool.
 */
#pragma once

#include "reduce/peer/parcel.h"
#include "reduce/peer/peers.h"

#define TASK_NOBODY (-1)

struct task;

struct task_ops {
	/* A rank that it now has a packet for, once. Asked when no other can be served. */
	int (*announce)(struct task *self);
	/* The index of its next packet for that rank, or PEER_INDEX_END if none is ready. */
	uint64_t (*peek)(const struct task *self, unsigned to);
	struct parcel *(*take)(struct task *self, unsigned to);
	/* For indices below `limit`. False if it expects no such packet. */
	bool (*accept)(struct task *self, unsigned from, uint64_t index, const void *payload,
		       size_t bytes);
	/* A rank whose packets it waits for. */
	int (*awaited)(const struct task *self);
};

struct task {
	const struct task_ops *ops;
	const struct peers_config *config;
	struct parcels *pool;
	struct collective *call;
	struct hop_packets held; /* parcels that it has yet to give, in no order */
	uint64_t limit;          /* it never falls */
	/* Packets; in an all-to-all, whole parts. */
	uint64_t unsent, unreceived;
};

/* Each makes a task like `base` in one allocation, or returns NULL. The caller sets up `held`. */
struct task *alltoall_start(const struct task *base);
struct task *barrier_start(const struct task *base);
struct task *ring_start(const struct task *base);

/* The rank that is `distance` further round. It may be negative. */
static inline unsigned task_rank_at(const struct task *task, int64_t distance)
{
	int size = task->config->size;

	return (task->config->rank + distance % size + size) % size;
}
