/*
 * `counters --clear`. The fabric's counters only grow, so that metrics do. Clearing notes their
 * values, and the methods subtract those. The control thread only.
 */
#pragma once

#include "switch/rpc/common.h"

/* For a method that reports counters: with it, they are those since the start. */
#define TOTAL_PARAM \
	{ \
		"total", RPC_BOOL, RPC_OPTIONAL \
	}

/*
 * Takes `counts`, an object of counters and of such objects, and returns it less what they were
 * when `key` (running.h) was cleared. It obeys the parameters "total" and "clear".
 */
json_t *cleared_subtract(struct running *running, const json_t *params, const char *key,
			 json_t *counts);

/* An object with a count for each reason. */
json_t *counts_of_drops(const uint64_t drops[DROP_REASON_COUNT]);
/* Adds `factor` times each counter of `part` to that of `sum`. */
void counts_add(json_t *sum, json_t *part, int factor);
/* Removes the counters that are 0. */
void counts_prune(json_t *counts);
