/*
 * A thread that owns a fabric, or one shard of it. It polls while there is traffic, yields briefly,
 * and then sleeps until a descriptor, another worker or the fabric's next deadline wakes it. With
 * a NIC's queue it never sleeps. It never blocks on another thread, so any other may wait for it.
 */
#pragma once

#include "dataplane/shard/shard.h"
#include "switch/workers/queue.h"

/* `shard` is NULL for a worker that is alone. Otherwise `peers` has the worker of each shard. */
struct worker *worker_start(struct fabric *fabric, struct shard *shard, struct worker *const *peers,
			    const cpu_set_t *cpus, struct error *err);
/* With no queue left. Its peers may try to wake it until they have stopped too. */
void worker_stop(struct worker *worker);
void worker_free(struct worker *worker);

typedef void worker_function(struct fabric *fabric, void *argument, uint64_t now_ns);

/* Runs `function` on the worker, between bursts, and waits for it. One caller at a time. */
void worker_call(struct worker *worker, worker_function *function, void *argument);

/* These two are called on the worker, by such a function. */

/* Starts and stops reading a queue whose access port is plugged in. */
void worker_add_queue(struct worker *worker, struct device_queue *queue);
void worker_remove_queue(struct worker *worker, struct device_queue *queue);

/* For a driver, on the worker: the device is gone, and its port is to go down after this burst. */
void worker_device_removed(struct device_queue *queue);

/*
 * Each event on `fd` then wakes the worker, which reads `queue` unless that is NULL. These two do
 * not wait for the worker. Unwatch a queue's descriptor before removing it.
 */
bool worker_watch(struct worker *worker, int fd, struct device_queue *queue, struct error *err);
void worker_unwatch(struct worker *worker, int fd);
