/* The traffic patterns, and what their sizes and bandwidths mean. Constant data; any thread. */
#pragma once

#include "reduce/wire/message.h"

enum perf_pattern {
	PERF_ALLREDUCE,
	PERF_REDUCE,
	PERF_BROADCAST,
	PERF_REDUCE_SCATTER,
	PERF_ALLGATHER,
	PERF_ALLTOALL,
	PERF_BARRIER,
	PERF_PERMUTATION,
	PERF_INCAST,
	PERF_DISPATCH,
	PERF_COMBINE,
	/* Messages and remote memory. */
	PERF_SENDRECV,
	PERF_PUT,
	PERF_GET,
	PERF_ATOMIC,
	PERF_ACCUMULATE,
	PERF_MULTISTORE,
	PERF_LOADREDUCE,
	PERF_PATTERN_COUNT,
};

#define PERF_COLLECTIVE_COUNT PERF_SENDRECV
#define PERF_COLLECTIVE_NAMES \
	"allreduce reduce broadcast reducescatter allgather alltoall barrier permutation incast " \
	"dispatch combine"
#define PERF_REMOTE_NAMES "sendrecv put get atomic accumulate multistore loadreduce"
#define PERF_PATTERN_NAMES PERF_COLLECTIVE_NAMES " " PERF_REMOTE_NAMES

struct pattern {
	const char *name;
	enum wire_kind kind; /* of the collective that carries it, or that moves the same data */
	bool reduces;        /* it has an operator */
	bool rooted;
	bool in_parts;    /* its size is that of all ranks' parts together */
	bool same_output; /* on every rank */
	bool takes_files;
	bool routes_tokens; /* between ranks and their experts (moe.h) */
	bool is_remote;
	bool updates;   /* it folds an operand into what a window holds */
	bool has_reply; /* a request goes out before anything comes back */
};

/* In such a one, data goes from each rank to the next. In the other remote ones the root is the
 * origin. */
static inline bool pattern_is_pairwise(const struct pattern *pattern)
{
	return pattern->is_remote && pattern->kind == WIRE_ALLTOALL;
}

const struct pattern *pattern_of(enum perf_pattern pattern);
/* Any letter case, and with the underscores of nccl-tests' names too. */
bool pattern_parse(const char *text, enum perf_pattern *pattern, struct error *err);

/* Bus bandwidth over algorithm bandwidth. For routed tokens, that of each copy. */
double pattern_bus_factor(enum perf_pattern pattern, uint32_t ranks);
