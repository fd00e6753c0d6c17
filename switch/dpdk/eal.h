/* Starts and stops DPDK. The main thread calls it. */
#pragma once

#include <sched.h>

#include "base/error.h"

/*
 * Once in a process. With no `arguments` it needs no hugepages, devices or privileges.
 * Otherwise they are the user's EAL arguments. The calling thread keeps its CPU affinity.
 */
bool eal_start(int argument_count, char **arguments, struct error *err);

/* The same with no arguments and 100 ms sooner, for virtual time. It takes over SIGALRM. */
bool eal_start_quickly(struct error *err);

/* If so, devices may reach buffers by DMA, and pools must lie in the EAL's memory. */
bool eal_has_user_arguments(void);

/* Where buffers belong: with the first NIC of the user's arguments, or else SOCKET_ID_ANY. */
int eal_numa_node(void);

/* Releases devices and hugepages. Pools in the EAL's memory need not be freed first. */
void eal_stop(void);

/* Whether the user's `arguments` chose lcores. */
bool eal_names_lcores(int argument_count, char **arguments);
/* The CPUs of the last `count` lcores, one for each worker. */
bool eal_worker_cpus(unsigned count, cpu_set_t *cpus, struct error *err);
