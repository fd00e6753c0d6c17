/*
 * One rank's part in measuring a case through libsumwire. Every rank must make the same calls. The
 * caller owns the struct and the communicator. One thread.
 */
#pragma once

#include <sumwire.h>

#include "reduce/perf/report.h"
#include "reduce/perf/tensor.h"

struct measure {
	const struct perf_options *options;
	struct sumwire_comm *comm;
	uint32_t rank, ranks;
	uint64_t iteration;      /* runs on through all cases, so that no two share their data */
	uint8_t *input, *output; /* one buffer if in place */
	uint8_t *file;           /* with --input, and then the two tensors are not used */
	uint64_t file_bytes;
	int64_t *times_ns;
	struct tensor own, expected;
};

/* Reads the input file, if any, and allocates. Set `options`, `rank` and `ranks` first. */
bool measure_prepare(struct measure *measure, struct error *err);
void measure_free(struct measure *measure);

/* Fills in a row whose `what` is set. Its result stays in `output`. */
bool measure_case(struct measure *measure, struct report_row *row, struct error *err);
