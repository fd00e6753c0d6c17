/*
 * One rank's buffers for a case, and its call of libsumwire on them. The caller owns the struct,
 * which starts zeroed. One thread.
 */
#pragma once

#include <sumwire.h>

#include "reduce/perf/share.h"

struct buffers {
	struct share share;
	uint8_t *input, *output; /* within `memory`; in place, one holds the other */
	uint8_t *memory;
	uint64_t *parts; /* sumwire_alltoallv's four arrays, end to end */
};

/* Before the input, where a remote pattern's window has its signal. */
#define BUFFERS_HEADROOM 64

/* Refuses a run whose largest case could never fit, before the smaller ones take their time. */
bool buffers_check_memory(const struct perf_options *options, struct error *err);
/* The same for the buffers of several cases together. */
bool buffers_check_total(uint64_t bytes, struct error *err);

/* Follows the traffic to its present case. */
bool buffers_prepare(struct buffers *buffers, const struct perf_traffic *traffic, uint32_t rank,
		     struct error *err);
void buffers_free(struct buffers *buffers);

/* Starts one call, and without a `request` waits for it too. */
enum sumwire_result buffers_start(const struct buffers *buffers, struct sumwire_comm *comm,
				  struct sumwire_request **request);
/* Makes `calls` calls, with at most `depth` under way at once. */
enum sumwire_result buffers_call(const struct buffers *buffers, struct sumwire_comm *comm,
				 uint64_t calls, unsigned depth);
