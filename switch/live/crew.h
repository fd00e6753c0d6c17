/*
 * The workers of a daemon, each with its shard of the fabric. The control thread starts and stops
 * it. Any thread but a worker may call the rest: callers take turns, so that every shard goes
 * through the same changes in the same order.
 */
#pragma once

#include "switch/live/worker.h"

struct crew_config {
	unsigned count;
	bool is_pinned; /* each to its `cpus` */
	cpu_set_t cpus[WORKERS_MAX];
};

/* `hooks` has one for each worker. */
struct crew *crew_start(const struct topology *topology, const struct pools *pools,
			const struct crew_config *config, const struct fabric_hooks *hooks,
			struct error *err);
/* With no device attached. */
void crew_stop(struct crew *crew);

unsigned crew_size(const struct crew *crew);
struct worker *crew_worker(const struct crew *crew, unsigned index);

/* Runs `function` on each worker in turn, between bursts, and waits for the last. */
void crew_call(struct crew *crew, worker_function *function, void *argument);
void crew_call_one(struct crew *crew, unsigned index, worker_function *function, void *argument);
