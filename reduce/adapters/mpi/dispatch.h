/* Picks the path of a call, and makes the call if that is libsumwire's. The calling thread. */
#pragma once

#include "reduce/adapters/mpi/report.h"

struct dispatch {
	const struct call *call;
	struct tally tally;
	bool is_for_mpi; /* then the caller makes the call, and passes its result to dispatch_count
			  */
	int result;      /* otherwise */
};

struct dispatch dispatch_offload(const struct call *call);

/* Returns `result`. */
int dispatch_count(const struct dispatch *dispatch, int result);
