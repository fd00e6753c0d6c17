#include "reduce/perf/pattern.h"

#include <ctype.h>
#include <string.h>

static const struct pattern patterns[PERF_PATTERN_COUNT] = {
	[PERF_ALLREDUCE] = {"allreduce", WIRE_ALLREDUCE, .reduces = true, .same_output = true,
			    .takes_files = true},
	[PERF_REDUCE] = {"reduce", WIRE_REDUCE, .reduces = true, .rooted = true,
			 .takes_files = true},
	[PERF_BROADCAST] = {"broadcast", WIRE_BROADCAST, .rooted = true, .same_output = true,
			    .takes_files = true},
	[PERF_REDUCE_SCATTER] = {"reducescatter", WIRE_REDUCE_SCATTER, .reduces = true,
				 .in_parts = true, .takes_files = true},
	[PERF_ALLGATHER] = {"allgather", WIRE_ALLGATHER, .in_parts = true, .same_output = true,
			    .takes_files = true},
	[PERF_ALLTOALL] = {"alltoall", WIRE_ALLTOALL, .in_parts = true, .takes_files = true},
	[PERF_BARRIER] = {"barrier", .kind = WIRE_BARRIER},
	[PERF_PERMUTATION] = {"permutation", .kind = WIRE_ALLTOALL},
	[PERF_INCAST] = {"incast", WIRE_ALLTOALL, .rooted = true},
	[PERF_DISPATCH] = {"dispatch", WIRE_ALLTOALL, .routes_tokens = true},
	[PERF_COMBINE] = {"combine", WIRE_ALLTOALL, .routes_tokens = true},
	[PERF_SENDRECV] = {"sendrecv", WIRE_ALLTOALL, .is_remote = true},
	[PERF_PUT] = {"put", WIRE_ALLTOALL, .is_remote = true},
	[PERF_GET] = {"get", WIRE_ALLTOALL, .is_remote = true, .has_reply = true},
	[PERF_ATOMIC] = {"atomic", WIRE_ALLTOALL, .reduces = true, .is_remote = true,
			 .updates = true, .has_reply = true},
	[PERF_ACCUMULATE] = {"accumulate", WIRE_ALLTOALL, .reduces = true, .is_remote = true,
			     .updates = true},
	[PERF_MULTISTORE] = {"multistore", WIRE_BROADCAST, .rooted = true, .same_output = true,
			     .is_remote = true},
	[PERF_LOADREDUCE] = {"loadreduce", WIRE_REDUCE, .reduces = true, .rooted = true,
			     .is_remote = true},
};

const struct pattern *pattern_of(enum perf_pattern pattern)
{
	return &patterns[pattern];
}

static bool spells(const char *text, const char *name)
{
	for (; *text; text++)
		if (!strchr("-_", *text) && tolower((unsigned char)*text) != *name++)
			return false;
	return !*name;
}

bool pattern_parse(const char *text, enum perf_pattern *pattern, struct error *err)
{
	if (!text)
		return error_set(err, "name a pattern: " PERF_PATTERN_NAMES);
	for (*pattern = 0; *pattern < PERF_PATTERN_COUNT; ++*pattern)
		if (spells(text, patterns[*pattern].name))
			return true;
	return error_set(err, "there is no pattern \"%.40s\"; use one of " PERF_PATTERN_NAMES,
			 text);
}

/* Those of nccl-tests. It has no incast, whose busiest link carries every sender's message. */
double pattern_bus_factor(enum perf_pattern pattern, uint32_t ranks)
{
	double others = (double)(ranks - 1) / ranks;

	if (pattern == PERF_ALLREDUCE)
		return 2 * others;
	if (pattern == PERF_INCAST)
		return ranks - 1;
	return patterns[pattern].in_parts || patterns[pattern].routes_tokens ? others : 1;
}
