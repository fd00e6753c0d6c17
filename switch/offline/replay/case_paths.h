/*
 * The paths of a replay: what each link has carried in each direction, and each node's counters and
 * drops, since the start. They are a JSON object, which a case stores (docs/replay.md). No state.
 */
#pragma once

#include "switch/fabric/fabric.h"

/* A new object. Counts of 0 are left out. */
json_t *case_paths_measure(const struct topology *topology, const struct fabric *fabric);
/* An array of the names that this release counts in `section`: "counters" or "drops". */
json_t *case_paths_names(const char *section);

/* What ends[end] of the link has sent. */
uint64_t case_paths_link_frames(const json_t *paths, const struct topology *topology, uint32_t link,
				unsigned end);
/* At one node, or with NULL at all. Of one name, or with NULL of all. */
uint64_t case_paths_count(json_t *paths, const char *section, const char *node, const char *name);

json_t *case_paths_read(const char *path, struct error *err);
bool case_paths_write(const char *path, const json_t *paths, struct error *err);

/* Appends to `differences`. What only one of the two releases counts is not compared. */
void case_paths_compare(json_t *actual, json_t *expected, json_t *differences);
