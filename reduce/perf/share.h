/*
 * One rank's share of the traffic: the layout of its input and output, the data that it gives and
 * the data that it must get. Both are made by byte offset, for the traffic's present iteration, so
 * nobody has to hold them. The caller owns the struct, which starts zeroed. One thread at a time.
 */
#pragma once

#include "reduce/algorithms/collective.h"
#include "reduce/perf/traffic.h"

/* The ranks from `low` up to but without `high`. */
struct peer_range {
	uint32_t low, high;
};

struct share {
	const struct perf_traffic *traffic;
	uint64_t input_bytes, output_bytes;
	/* What it gives itself unchanged, which never crosses a link. */
	struct exchange own;
	/* Where an all-to-all carries the pattern: one for each rank, end to end. Else NULL. */
	struct exchange *exchanges;
	struct peer_range receivers, senders; /* outside these, its parts are empty */
	struct tensor *input;                 /* of a reduction */
	struct tensor *held;                  /* by the output before an update */
	uint32_t tensors_made, rank;
};

/* Follows the traffic to its present case. */
bool share_update(struct share *share, const struct perf_traffic *traffic, uint32_t rank,
		  struct error *err);
void share_free(struct share *share);

/* Offsets and lengths are in bytes, hold whole elements, and lie within the input or the output. */
void share_read(const struct share *share, uint64_t offset, void *to, size_t length);
/* In an update: what the output holds before it, and whether an atomic has returned that. */
void share_read_held(const struct share *share, uint64_t offset, void *to, size_t length);
bool share_was_held(const struct share *share, const void *element);
/* What share_read gave in an earlier call of a pattern that is no all-to-all. */
void share_read_past(const struct share *share, const struct traffic_call *call, uint64_t offset,
		     void *to, size_t length);
/* Returns how many elements of `data` are not what the output must hold there. */
uint64_t share_compare(const struct share *share, uint64_t offset, const void *data, size_t length);

/* Writes the file of --output, if this rank gets a result. */
bool share_save(const struct share *share, const void *output, struct error *err);
