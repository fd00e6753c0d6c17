/* Starts DPDK with what a topology needs, and makes its buffer pools. The main thread calls it. */
#pragma once

#include <sched.h>

#include "control/topology/topology.h"
#include "dataplane/pools.h"

struct pool_sizes {
	uint32_t frames, small;
	uint16_t mtu;
};

/*
 * Once in a process. With no `arguments` it needs no hugepages, devices or privileges, and takes
 * enough memory for pools of `sizes`. Otherwise they are the user's EAL arguments. The calling
 * thread keeps its CPU affinity.
 */
bool eal_start(const struct pool_sizes *sizes, int argument_count, char **arguments,
	       struct error *err);

/* Gives back devices and hugepages, once the pools are destroyed. */
void eal_stop(void);

/* The CPUs of the last lcore, or false if the user's `arguments` chose no lcores. */
bool eal_worker_cpus(int argument_count, char **arguments, cpu_set_t *cpus);

/* Several sets may exist at once. */
bool pools_create(struct pools *pools, const struct pool_sizes *sizes, struct error *err);
void pools_destroy(struct pools *pools);
