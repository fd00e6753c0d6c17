/* What one replay is to read, compare and write. Plain data. */
#pragma once

#include "control/pcap/filter.h"
#include "control/topology/topology.h"
#include "switch/offline/replay/output.h"

/* The paths of a case's other files. All are NULL outside a case. */
struct case_files {
	const char *assertions, *lab_addresses, *lab_drops;     /* NULL if it has none */
	const char *lab_faults, *paths, *actual, *actual_paths; /* they may not exist */
};

/* All is borrowed. */
struct replay_request {
	const json_t *captures; /* paths */
	const struct topology_source *config;
	const char *config_name;
	const char *case_config;             /* a path that takes its place, or NULL */
	const json_t *fabric_options;        /* or NULL */
	const struct capture_filter *filter; /* or NULL */
	struct output_paths paths;
	struct case_files files;
	const char *time, *order; /* tolerances as typed, which override the case's; or NULL */
	bool is_just_recorded;    /* so every random fault that it meets is the lab's */
	bool wants_paths;         /* an update adds them to a case that has none */
	bool explains; /* it watches the drops, and with `paths.out` writes `actual_paths` too */
	uint32_t trace_count;
	const char *trace_filter; /* or NULL */
};
