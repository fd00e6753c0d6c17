/*
 * The thread that owns the fabric. It polls while there is traffic, yields briefly, and then sleeps
 * until a descriptor or the fabric's next deadline wakes it. It takes no lock of ours and waits for
 * no other thread, so any other thread may wait for it. Any thread but the worker calls these.
 */
#pragma once

#include "switch/live/device.h"

/* The fabric is the worker's until it is stopped, with no device attached. `cpus` may be NULL. */
struct worker *worker_start(struct fabric *fabric, const cpu_set_t *cpus, struct error *err);
void worker_stop(struct worker *worker);

typedef void worker_function(struct fabric *fabric, void *argument, uint64_t now_ns);

/* Runs `function` on the worker, between bursts, and waits for it. */
void worker_call(struct worker *worker, worker_function *function, void *argument);

/* Brings the drop counters up to date with what the devices have lost by themselves. */
void worker_count_overruns(struct worker *worker);

/* Plugs a device into its port's node. Its `ops`, `port` and `name` are set. */
bool worker_attach(struct device *device, struct error *err);
/* After this the worker no longer touches the device. */
void worker_detach(struct device *device);

/*
 * Has each event on `fd` wake the worker, and mark `device` as readable unless it is NULL. These
 * two do not wait for the worker. Unwatch a device's descriptor before detaching it.
 */
bool worker_watch(struct worker *worker, int fd, struct device *device, struct error *err);
void worker_unwatch(struct worker *worker, int fd);
