/*
 * What all ranks of a run have in common: the pattern, its present case, who sends how much to
 * whom, and a reduction's result. It follows from the options and the order of the fold, so every
 * process makes the same one. The caller owns the struct. One thread at a time.
 */
#pragma once

#include "reduce/perf/options.h"
#include "reduce/perf/tensor.h"

/* nccl-tests cuts a part down to a multiple of this. */
#define TRAFFIC_PART_ALIGN_BYTES 16

/* An update is a reduction of two tensors. */
enum {
	TRAFFIC_HELD,
	TRAFFIC_OPERAND,
};

/* All that tells one call's data from another's. */
struct traffic_call {
	enum element_type type;
	enum element_op op;
	uint64_t count, iteration;
};

struct perf_traffic {
	const struct perf_options *options;
	const struct pattern *pattern;
	uint32_t ranks;
	const struct fold_step *order; /* borrowed from the job once joined; NULL on the ring */
	const uint16_t *hosts;     /* borrowed, in a simulation: each rank's node in the topology */
	uint16_t *partners;        /* in a permutation, whom each rank sends to; else NULL */
	struct moe_router *router; /* of dispatch and combine; else NULL */

	enum element_type type;
	enum element_op op;
	uint32_t root;
	uint64_t count;        /* as the call is given it: elements of the tensor, or of one part */
	uint64_t iteration;    /* runs on through all cases, so that no two share their data */
	struct tensor *result; /* of a reduction; else NULL */
	uint32_t tensors_made; /* grows when a new type or operator needs new ones */
};

bool traffic_init(struct perf_traffic *traffic, const struct perf_options *options, uint32_t ranks,
		  struct error *err);
void traffic_free(struct perf_traffic *traffic);

/* What `count` would be in that case. */
uint64_t traffic_count(const struct perf_traffic *traffic, const struct perf_case *what);
void traffic_set_case(struct perf_traffic *traffic, const struct perf_case *what);
/* The one case of --input, in which a rank gives `bytes`. */
bool traffic_set_file(struct perf_traffic *traffic, uint64_t bytes, struct error *err);

static inline struct traffic_call traffic_call(const struct perf_traffic *traffic)
{
	return (struct traffic_call){traffic->type, traffic->op, traffic->count,
				     traffic->iteration};
}

static inline struct tensor_spec traffic_tensor_spec(const struct perf_traffic *traffic,
						     enum element_type type, enum element_op op)
{
	static const struct fold_step held_then_operand[] = {{TRAFFIC_HELD, 0},
							     {TRAFFIC_OPERAND, 1}};

	if (traffic->pattern->updates)
		return (struct tensor_spec){type, op, ARRAY_SIZE(held_then_operand),
					    held_then_operand};
	return (struct tensor_spec){type, op, traffic->ranks, traffic->order};
}

static inline uint32_t traffic_next(const struct perf_traffic *traffic, uint32_t rank)
{
	return (rank + 1) % traffic->ranks;
}

static inline uint32_t traffic_previous(const struct perf_traffic *traffic, uint32_t rank)
{
	return (rank + traffic->ranks - 1) % traffic->ranks;
}

/* In the patterns that an all-to-all carries. */
uint64_t traffic_part_bytes(const struct perf_traffic *traffic, uint32_t from, uint32_t to);
/* The size that the report shows, and divides by the time. */
uint64_t traffic_bytes(const struct perf_traffic *traffic);
