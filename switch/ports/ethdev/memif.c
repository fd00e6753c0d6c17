/*
 * When a peer goes, the driver's memif_disconnect runs on DPDK's interrupt thread. It clears the
 * flag that later bursts look at, unregisters its interrupt callback and unmaps the rings, without
 * waiting for a burst that is under way. It raises no event either. So the daemon defines the
 * function that it calls in between, and waits there until every worker has ended its burst.
 */

#include "switch/ports/ethdev/memif.h"

#include <dlfcn.h>
#include <pthread.h>

#include <rte_interrupts.h>

#include "switch/workers/workers.h"

static struct {
	pthread_mutex_t lock;
	struct workers *workers;
	unsigned device_count;
} guard = {.lock = PTHREAD_MUTEX_INITIALIZER};

void memif_guard_add(struct workers *workers)
{
	pthread_mutex_lock(&guard.lock);
	guard.workers = workers;
	guard.device_count++;
	pthread_mutex_unlock(&guard.lock);
}

void memif_guard_remove(void)
{
	pthread_mutex_lock(&guard.lock);
	guard.device_count--;
	pthread_mutex_unlock(&guard.lock);
}

__attribute__((visibility("default"))) int
rte_intr_callback_unregister(const struct rte_intr_handle *intr_handle, rte_intr_callback_fn cb,
			     void *cb_arg)
{
	typeof(rte_intr_callback_unregister) *unregister = dlsym(RTLD_NEXT, __func__);

	pthread_mutex_lock(&guard.lock);
	if (guard.device_count)
		workers_sync(guard.workers);
	pthread_mutex_unlock(&guard.lock);
	return unregister(intr_handle, cb, cb_arg);
}
