/*
 * What --report writes: one HTML page with no script, which needs nothing beside it. It holds no
 * date and no path of its own, so the same run gives the same bytes. Main thread.
 */
#pragma once

#include "switch/sim/comparison.h"

/* Before the run. It leaves the file as it is, or absent. */
bool page_check_path(const struct sim_arguments *arguments, struct error *err);
/* Writes nothing if no trial could start. */
bool page_write(const struct comparison *comparison, const struct sim_arguments *arguments,
		struct error *err);
