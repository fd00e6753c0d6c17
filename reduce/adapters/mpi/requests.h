/*
 * The requests of collectives. The program gets real ones, which MPI mixes with its own. An
 * offloaded non-blocking call has a generalized request. A persistent one has a persistent receive,
 * which a message from this process completes. libsumwire's thread moves the data but may not call
 * MPI, so the Wait and Test calls tell MPI when it is done. Any thread.
 */
#pragma once

#include "reduce/adapters/mpi/operation.h"

/* These take the operation over. The first returns an error code, which it has not raised. */
int request_adopt(struct operation *operation, MPI_Request *handle);
void request_adopt_persistent(struct operation *operation, MPI_Request *handle);

/* For a persistent collective that is MPI's. */
void request_count_starts(MPI_Request handle, struct tally tally);

enum request_state {
	REQUEST_IS_MPIS, /* also one of ours that has succeeded, or is inactive */
	REQUEST_RUNS,
	REQUEST_FAILED,
};

/* Whether any request may be in another state than the first. */
bool requests_are_active(void);

enum request_state request_advance(MPI_Request handle, bool blocking);

struct request_failure {
	int error;
	MPI_Comm comm; /* whose handler gets it */
};

/* Completes a request that has failed, as MPI_Wait does. */
struct request_failure request_take_failure(MPI_Request *handle);

/* That of a collective, which says nothing. */
int request_fill_status(MPI_Status *status);
