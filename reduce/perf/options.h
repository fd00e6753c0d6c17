/*
 * What to measure, as sumwire-perf's command line says it, and the cases that follow from that.
 * Texts point into the arguments. Parsing uses getopt, so one thread at a time.
 */
#pragma once

#include <stdint.h>

#include "reduce/numeric/element.h"

#define PERF_ITERATIONS_MAX 10000000
#define PERF_BYTES_MAX (UINT64_C(1) << 50)

enum perf_pattern {
	PERF_ALLREDUCE,
	PERF_BARRIER
};

struct perf_options {
	enum perf_pattern pattern;
	uint64_t min_bytes, max_bytes;
	uint64_t factor, step_bytes; /* the step counts only if the factor is 1 */
	uint64_t iterations, warmups;
	enum element_type first_type, last_type;
	enum element_op first_op, last_op;
	const char *tree, *input, *output; /* NULL if not given */
	uint64_t timeout_ns, lanes;        /* 0 if not given */
	bool no_saturate, in_place, json;
	bool help, version; /* with either, nothing else is checked */
};

/* One row of the report. */
struct perf_case {
	enum element_type type;
	enum element_op op;
	uint64_t size; /* as asked for, before it is cut to whole elements */
};

extern const char perf_usage[];

/* Every failure is wrong usage. */
bool perf_options_parse(struct perf_options *options, int argc, char **argv, struct error *err);

struct perf_case perf_case_first(const struct perf_options *options);
/* Goes through sizes, then operators, then types. False after the last case. */
bool perf_case_next(const struct perf_options *options, struct perf_case *current);

static inline uint64_t perf_case_count(const struct perf_case *current)
{
	return current->size / element_size(current->type);
}
