/* Counts the path of every call that the adapter sees. Any thread. */
#pragma once

#include "reduce/adapters/mpi/call.h"
#include "reduce/adapters/mpi/path.h"

/* One call, or one start of a persistent request. */
struct tally {
	struct function function;
	enum path path;
	uint64_t bytes;
};

void report_count(struct tally tally);

/* Collective over MPI_COMM_WORLD. Rank 0 prints the totals if it was asked to. */
void mpi_report_print(void);
