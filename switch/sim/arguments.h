/* The command line of `sumwire sim`. Texts point into the arguments. Main thread. */
#pragma once

#include "reduce/perf/options.h"
#include "switch/sim/changes.h"

struct sim_arguments {
	struct perf_program program;
	struct perf_options perf;
	const char *topology;
	json_t *fabric; /* for topology_load */
	struct changes changes;
};

/* Every failure is wrong usage. Free the result either way. */
bool sim_arguments_parse(struct sim_arguments *arguments, int argc, char **argv, struct error *err);
void sim_arguments_free(struct sim_arguments *arguments);
void sim_arguments_print_help(const struct sim_arguments *arguments);
