/*
 * The driver of a sweep that is one live rank, through libsumwire. Every rank must make the same
 * calls. The caller owns the struct. One thread.
 */
#pragma once

#include "reduce/perf/library.h"
#include "reduce/perf/remote_calls.h"
#include "reduce/perf/sweep.h"

struct measure {
	struct sweep_driver driver;
	const struct perf_traffic *traffic;
	uint32_t rank;
	char tree[NAME_SIZE];
	struct sumwire_comm *comm; /* NULL until joined */
	struct fold_step order[WIRE_RANKS_MAX];
	struct buffers buffers;
	struct remote_caller remote;  /* of a remote pattern */
	int64_t rx_bytes;             /* in the present case */
	uint8_t *file;                /* with --input, in place of the test data */
	struct library_totals totals; /* of the present case */
};

void measure_init(struct measure *measure, const struct perf_traffic *traffic, uint32_t rank);
/* Leaves the job. */
void measure_free(struct measure *measure);
