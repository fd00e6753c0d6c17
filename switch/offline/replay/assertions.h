/*
 * A case's assert.yaml: its tolerances, and bounds on counters, drops and links (docs/replay.md).
 * The caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include "control/pcap/tolerance.h"
#include "control/topology/topology.h"

struct assertions {
	struct tolerance tolerance;
	struct bound *bounds;
	size_t count;
};

/* Every name is checked against the topology. Free it either way. */
bool assertions_load(struct assertions *assertions, const char *path,
		     const struct topology *topology, struct error *err);
void assertions_free(struct assertions *assertions);

/* Appends to `differences` for each bound that the paths (case_paths.h) break. */
void assertions_check(const struct assertions *assertions, const struct topology *topology,
		      json_t *paths, json_t *differences);
