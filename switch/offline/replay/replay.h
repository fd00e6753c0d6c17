/* One replay, from its captures to its summary (docs/replay.md). The EAL's thread. */
#pragma once

#include "control/pcap/filter.h"
#include "control/topology/topology.h"
#include "switch/offline/replay/output.h"

/* All is borrowed. */
struct replay_request {
	const json_t *captures; /* paths */
	const struct topology_source *config;
	const char *config_name;
	const char *case_config;             /* a path that takes its place, or NULL */
	const json_t *fabric_options;        /* or NULL */
	const struct capture_filter *filter; /* or NULL */
	struct output_paths paths;
	uint32_t trace_count;
	const char *trace_filter; /* or NULL */
};

/* A difference from the expectation is no failure here. It goes to the summary. */
bool replay_run(const struct replay_request *request, struct replay_summary *summary,
		struct error *err);
