/*
 * One fabric in several daemons (docs/machines.md). The daemon that holds the manager connects to
 * the control socket of each of the others, and carries commands, events and requests over that.
 * For a topology without daemons it passes each call straight on. The control thread only.
 */
#pragma once

#include "switch/state/state.h"

struct cluster;

/* Once the other methods are served. `state` is NULL in a lab. */
struct cluster *cluster_start(struct event_base *loop, struct live *live, struct rpc_server *server,
			      struct state *state, struct error *err);
/* The last step of a start. Only the daemon that holds the manager runs the script. */
void cluster_run_script(struct cluster *cluster);
/* For SIGHUP, outside a lab: applies this daemon's part of its file. */
void cluster_reload(struct cluster *cluster);
/* After the server has been destroyed, and before the fabric stops. */
void cluster_stop(struct cluster *cluster);
