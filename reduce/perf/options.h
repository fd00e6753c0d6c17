/*
 * What to measure, as the command line of sumwire-perf or sim says it, and the cases that follow
 * from that. Texts point into the arguments. Parsing uses getopt, so one thread at a time.
 */
#pragma once

#include <stdio.h>

#include "reduce/perf/moe.h"
#include "reduce/perf/pattern.h"

#define PERF_ITERATIONS_MAX 10000000
#define PERF_DEPTH_MAX 64
#define PERF_TIMEOUT_DEFAULT_NS UINT64_C(30000000000)
#define PERF_BYTES_MAX (UINT64_C(1) << 50)

/* Whose time a row shows. The numbers are those of -a. */
enum perf_average {
	PERF_AVERAGE_RANK_0,
	PERF_AVERAGE_MEAN,
	PERF_AVERAGE_MIN,
	PERF_AVERAGE_MAX,
	PERF_AVERAGE_DEFAULT, /* of whichever rank was slowest in each round */
};

/* What a rank waits for between timed calls. The numbers are those of -z. */
enum perf_blocking {
	PERF_BLOCKING_NONE,
	PERF_BLOCKING_CALL_AND_BARRIER,
	PERF_BLOCKING_CALL,
	PERF_BLOCKING_ITERATION_AND_BARRIER,
};

/* A case is timed in rounds, with a barrier before and after each. A warm-up is a single call. */
struct perf_rounds {
	uint64_t count;
	uint64_t calls; /* in each */
	unsigned depth; /* how many of them may be under way at once */
};

struct perf_options {
	enum perf_pattern pattern;
	enum wire_algorithm algo;
	bool algo_given, type_given;
	uint64_t root, seed;
	uint64_t min_bytes, max_bytes;
	uint64_t factor, step_bytes; /* the step counts only if the factor is 1 */
	uint64_t iterations, warmups;
	uint64_t aggregate;            /* calls in an iteration */
	uint64_t checks;               /* how many calls must be checked; with 0, none is */
	uint64_t cycles;               /* of the sizes; 0 for no end */
	uint64_t unaligned;            /* elements by which the buffers are moved */
	uint64_t average;              /* an enum perf_average */
	uint64_t blocking;             /* an enum perf_blocking */
	uint64_t cpu_time, timestamps; /* 0 or 1 */
	struct perf_rounds rounds;     /* as follows from those */
	enum element_type first_type, last_type;
	enum element_op first_op, last_op;
	struct moe moe;
	const char *workload;       /* in place of a pattern and its sizes; or NULL */
	const char *pattern_option; /* one that was given and that only a pattern takes, or NULL */
	const char *tree, *input, *output; /* NULL if not given */
	uint64_t timeout_ns, lanes;        /* 0 if not given */
	bool timing_only;                  /* sim's: no element is made, carried or checked */
	bool all_roots, no_saturate, in_place, uneven, json;
	bool help, version; /* with either, nothing else is checked */
};

/* One row of the report. */
struct perf_case {
	enum element_type type;
	enum element_op op;
	uint64_t size; /* as asked for, before it is cut to whole elements */
	uint32_t root; /* with -r all */
	uint64_t cycle;
};

/* What a program adds to the command line, and the defaults that suit it. */
struct perf_program {
	uint64_t iterations, warmups;
	uint64_t workload_iterations, workload_warmups;
	/*
	 * May be NULL. Long options, ending with NULL. They hide those of one name. The first
	 * `flag_count` take no value, and the rest take one.
	 */
	const char *const *options;
	size_t flag_count;
	bool (*take)(struct perf_program *self, const char *name, const char *value,
		     struct error *err);
	const char **topology; /* where to put one that comes before the pattern, or NULL */
};

bool perf_parse_bytes(const char *text, uint64_t *bytes, struct error *err);

/* Every failure is wrong usage. */
bool perf_options_parse(struct perf_options *options, struct perf_program *program, int argc,
			char **argv, struct error *err);
/* The rest of that, once the number of ranks is known. */
bool perf_options_check_ranks(const struct perf_options *options, uint32_t ranks,
			      struct error *err);
/* The patterns and the options, for --help. */
void perf_options_print(const struct perf_program *program, FILE *out);

struct perf_case perf_case_first(const struct perf_options *options);
/* Goes through sizes, then cycles, roots, operators and types. False after the last case. */
bool perf_case_next(const struct perf_options *options, uint32_t ranks, struct perf_case *current);

static inline struct perf_rounds perf_round(const struct perf_options *options, bool timed)
{
	return timed ? options->rounds : (struct perf_rounds){1, 1, 1};
}

/* In place or in an update, every call but a round's first takes another's result as its input. */
static inline bool perf_checks_rounds(const struct perf_options *options)
{
	bool reuses_results = options->in_place || pattern_of(options->pattern)->updates;

	return options->checks && !(reuses_results && options->rounds.calls > 1);
}
