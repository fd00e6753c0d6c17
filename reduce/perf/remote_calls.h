/*
 * One live rank's calls of a pattern of messages or remote memory, and its window on its buffers.
 * The caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include "reduce/perf/buffers.h"

struct remote_caller {
	const struct buffers *buffers;
	struct sumwire_comm *comm;
	struct sumwire_window *window;
	uint64_t signals;  /* that it has waited for */
	uint64_t previous; /* what its last atomic returned */
};

/* Both are collectives. The window must be gone before the buffers are. */
enum sumwire_result remote_caller_open(struct remote_caller *caller, const struct buffers *buffers,
				       struct sumwire_comm *comm);
enum sumwire_result remote_caller_close(struct remote_caller *caller);

/* As buffers_call. */
enum sumwire_result remote_caller_call(struct remote_caller *caller, uint64_t calls,
				       unsigned depth);
