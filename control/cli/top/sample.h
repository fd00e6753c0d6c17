/*
 * What happened between two snapshots, as `sumwire top --json` prints it (docs/monitoring.md).
 * Snapshots are borrowed. No state.
 */
#pragma once

#include <jansson.h>

/* Its lists have the busiest first. */
json_t *sample_make(json_t *before, json_t *after);
