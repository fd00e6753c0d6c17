/*
 * The driver of a running fabric (switch/running) on virtual time. It runs the script through the
 * same control methods as a daemon does, and keeps the log. The caller owns the struct. One thread.
 */
#pragma once

#include "control/rpc/dispatch.h"
#include "switch/offline/runner/runner.h"
#include "switch/running/running.h"

/* What a replay or a simulation adds. All but `warn` may be NULL. */
struct runner_driver_hooks {
	void (*warn)(void *context, const char *text);
	/* Before and after a change, when the topology is the new one. */
	bool (*prepare)(void *context, struct error *err);
	void (*finish)(void *context);
	/* After each step of the script, whether or not it has failed. */
	void (*stepped)(void *context, const struct timeline_step *step);
	const uint64_t *date_offset_ns; /* from virtual time to the log's, modulo 2^64 */
	void *context;
};

struct runner_driver {
	struct running running;
	struct runner *runner;
	struct runner_driver_hooks hooks;
	struct runner_script script;
	struct rpc_dispatcher methods;
	struct error failure; /* of the first step that has failed; or empty */
};

/*
 * `topology` is the runner's. Plug in its ports, call commit_start, and start the script with
 * runner_start_script. Free it either way, or zeroed, before the runner is destroyed.
 */
bool runner_driver_init(struct runner_driver *driver, struct runner *runner,
			struct topology *topology, const struct runner_driver_hooks *hooks,
			struct error *err);
void runner_driver_free(struct runner_driver *driver);

/* False if a step has failed: the run is then not the one that was asked for. */
bool runner_driver_check(const struct runner_driver *driver, struct error *err);

/* Makes the script's steps come that much sooner, for time that was skipped. */
void runner_driver_skip(struct runner_driver *driver, uint64_t skipped_ns);

/*
 * A new object with "counters" and "drops", summed over the nodes; "rules", as rule.list has them;
 * and the "log".
 */
json_t *runner_driver_report(struct runner_driver *driver);
/* Prints the rules of such a report, and the counters of routing and PFC that are not at 0. */
void runner_driver_print(FILE *out, const char *prefix, const json_t *report);
