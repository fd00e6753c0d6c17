/* The arrays of datatypes of MPI_Alltoallw and its kin, converted to C. Any thread. */
#pragma once

#include "reduce/adapters/mpi/call.h"

struct datatype_arrays {
	enum collective collective;
	MPI_Comm comm;
	MPI_Datatype *send, *receive;
};

/* NULL gives NULL. */
const MPI_Datatype *datatype_arrays_send(struct datatype_arrays *arrays, const MPI_Fint *given);
const MPI_Datatype *datatype_arrays_receive(struct datatype_arrays *arrays, const MPI_Fint *given);

/* Frees them when the call's `request`, which may be MPI_REQUEST_NULL, no longer needs them. */
void datatype_arrays_release(const struct datatype_arrays *arrays, MPI_Request request);
