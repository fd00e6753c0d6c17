/*
 * The runner: a discrete-event loop with the real fabric, manager and ranks in one thread. Its
 * clock jumps from one deadline to the next. The same topology and seed give the same run.
 */
#pragma once

/* The topology and the pools are borrowed. */
#include "switch/offline/runner/state.h"

struct runner *runner_create(const struct topology *topology, const struct pools *pools,
			     struct error *err);
/* Destroy its ranks first. */
void runner_destroy(struct runner *runner);

/* From now on, frames from ranks are copied into size classes. That only saves memory. */
bool runner_use_size_classes(struct runner *runner, struct error *err);

uint64_t runner_now_ns(const struct runner *runner);
struct fabric *runner_fabric(struct runner *runner);
struct manager *runner_manager(struct runner *runner);

/* Runs until `done`, which may be NULL, is true, or else until `end_ns`. Returns which. */
bool runner_run(struct runner *runner, uint64_t end_ns, bool (*done)(void *context), void *context);

/* The times of the script (driver.h) count from the `origin_ns` of the first call. */
void runner_start_script(struct runner *runner, uint64_t origin_ns);

/* Its first call is for the present time. There is one observer at a time, or with NULL none. */
void runner_observe(struct runner *runner, runner_observer *observer, void *context);

/* Replaces the manager with a new one, which knows only the topology. */
bool runner_restart_manager(struct runner *runner, struct error *err);

void runner_set_tickets(struct runner *runner, runner_ticket_finder *find, void *context);
