/* Starts and ends labs, from the CLI's process. The caller owns the arguments. One thread. */
#pragma once

#include "control/lab/directory.h"
#include "control/topology/topology.h"

/*
 * Returns when the lab's daemon is ready. The lab stays only if this process then exits with status
 * 0, so call it once. `options` are the fabric options that the topology was loaded with, and
 * `metrics` is for the daemon's --metrics. Either may be NULL.
 */
bool lab_up(const struct lab_folder *folder, const struct topology *topology, const json_t *options,
	    const char *metrics, struct error *err);

/*
 * Ends the daemon, if it still runs, and the lab's commands, then removes the folder. Once begun,
 * that is finished even if this process is killed.
 */
bool lab_down(const struct lab_folder *folder, struct error *err);
