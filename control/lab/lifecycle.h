/* Starts and ends labs, from the CLI's process. The caller owns the arguments. One thread. */
#pragma once

#include "control/lab/directory.h"
#include "control/topology/topology.h"

/*
 * Returns when the lab's daemon is ready. A failure leaves nothing behind. `metrics` is for the
 * daemon's --metrics, or NULL.
 */
bool lab_up(const struct lab_folder *folder, const struct topology *topology, const char *metrics,
	    struct error *err);

/* Ends the daemon, if it still runs, and the lab's commands, then removes the folder. */
bool lab_down(const struct lab_folder *folder, struct error *err);
