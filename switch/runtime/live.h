/*
 * The live runtime: the driver of a running fabric on the real clock, with its workers and ports.
 * The workers own the fabric and the devices' fast paths. The control thread owns everything else,
 * and calls these functions.
 */
#pragma once

#include <event2/event.h>

#include "control/lab/hosts.h"
#include "switch/ports/port.h"
#include "switch/running/running.h"

struct live;

/* The pools that live_start needs. */
struct pool_sizes live_pool_sizes(const struct topology *topology, unsigned worker_count);

/*
 * Opens the topology's ports and each host's, and starts the workers. `hosts` is NULL outside a
 * lab, and `taps` in one. The topology is borrowed, and kept current.
 */
struct live *live_start(struct event_base *loop, struct topology *topology, struct lab_hosts *hosts,
			struct tap_store *taps, const struct pools *pools,
			const struct workers_config *workers, struct error *err);
void live_stop(struct live *live);

struct running *live_running(struct live *live);
struct workers *live_workers(struct live *live);
struct control_channel *live_control_channel(struct live *live);

typedef void live_step_runner(void *context, const struct timeline_step *step);

/*
 * From now on, passes each step of the script to `run` when it is due. The script's clock starts
 * now, unless it has been started. Those that are due already run before it returns.
 */
void live_run_script(struct live *live, live_step_runner *run, void *context);

/* The connections to vhost ports that were set up or down by their own name. */
void live_visit_set_connections(struct live *live,
				void (*visit)(void *context, uint32_t node, const char *name,
					      bool up),
				void *context);

/* NULL for none. It is borrowed. */
void live_listen_to_connections(struct live *live, const struct connection_listener *listener);
