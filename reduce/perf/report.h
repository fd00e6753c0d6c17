/*
 * The results of a run, as a table in the manner of nccl-tests that grows row by row, or as one
 * JSON document at the end. The caller owns the struct. One thread at a time.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "reduce/perf/options.h"

/* What all rows share. */
struct report_run {
	const char *tree;
	const char *transport; /* NULL if the tree could not be joined */
	uint32_t ranks, lanes, mtu;
};

struct report_row {
	struct perf_case what;
	double time_us, p99_us;
	uint64_t wrong;             /* elements, of all ranks and iterations */
	uint64_t tx_bytes_per_host; /* of one iteration, on the rank that sent most */
	uint64_t retransmissions;   /* of all ranks and timed iterations */
};

struct report {
	const struct perf_options *options;
	FILE *out;
	uint32_t ranks;
	json_t *document;
	uint64_t wrong;
};

void report_begin(struct report *report, const struct perf_options *options,
		  const struct report_run *run, FILE *out);
void report_add(struct report *report, const struct report_row *row);
/* `failure` is why the run stopped early, or NULL. Frees what the report holds. */
void report_end(struct report *report, const char *failure);

/* Sets the row's times from those of one or more iterations, which it sorts. */
void report_set_times(struct report_row *row, int64_t *times_ns, size_t count);
