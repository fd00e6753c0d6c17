/*
 * Makes the mbuf pools of a fabric, once the EAL has started. The main thread calls it; any thread
 * may use the pools. They are as large as all budgets together, which no traffic ever fills, so
 * unless a device must reach them they are lazy: start-up time and resident memory follow the most
 * buffers that were in use at once.
 */
#pragma once

#include "base/error.h"
#include "dataplane/pools.h"

struct pool_sizes {
	uint32_t frames, small;
	uint16_t mtu;
};

/* Several sets may exist at once. */
bool pools_create(struct pools *pools, const struct pool_sizes *sizes, struct error *err);
void pools_destroy(struct pools *pools);

/* A pool in the EAL's memory, for a device that cannot use a lazy one. The caller frees it. */
struct rte_mempool *pools_create_staging(struct rte_mempool *like, uint32_t count,
					 struct error *err);
