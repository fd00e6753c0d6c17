/*
 * MPI's collectives and their parameters. The entry points of every form, in C and in Fortran, and
 * the rows of the report are all made from this table.
 */
#pragma once

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* Open MPI 4 has the persistent forms as an extension, if it was built with that. */
#if MPI_VERSION >= 4 || (defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5)
#define PERSISTENT_PREFIX "MPI_"
#define IF_PERSISTENT(X, ...) X(MPI_, mpi_, __VA_ARGS__)
#elif defined OMPI_HAVE_MPI_EXT_PCOLLREQ
#include <openmpi/mpiext/pmpiext_pcollreq_c.h>
#define PERSISTENT_PREFIX "MPIX_"
#define IF_PERSISTENT(X, ...) X(MPIX_, mpix_, __VA_ARGS__)
#else
#define PERSISTENT_PREFIX "MPI_"
#define IF_PERSISTENT(X, ...)
#endif

/*
 * A signature lists the parameters before the communicator, each as P(kind, group, field). The
 * argument is kept in `group.field` of struct call.
 */
/* clang-format off */
#define ONE_COUNT(P, side) P(COUNT, side, count) P(TYPE, side, datatype)
#define MANY_COUNTS(P, side) \
	P(COUNTS, side, counts) P(DISPLACEMENTS, side, displacements) P(TYPE, side, datatype)
#define MANY_TYPES(P, side, displacement_kind) \
	P(COUNTS, side, counts) P(displacement_kind, side, displacements) P(TYPES, side, datatypes)
#define SEND(P) P(INPUT, send, base)
#define RECEIVE(P) P(OUTPUT, receive, base)
#define OPERATOR(P) P(OP, common, op)
#define ROOT(P) P(RANK, common, root)

#define AS_BARRIER(P)
#define AS_BCAST(P) RECEIVE(P) ONE_COUNT(P, receive) ROOT(P)
#define AS_ALLREDUCE(P) SEND(P) RECEIVE(P) ONE_COUNT(P, receive) OPERATOR(P)
#define AS_REDUCE(P) AS_ALLREDUCE(P) ROOT(P)
#define AS_REDUCE_SCATTER(P) \
	SEND(P) RECEIVE(P) P(COUNTS, receive, counts) P(TYPE, receive, datatype) OPERATOR(P)
#define AS_ALLGATHER(P) SEND(P) ONE_COUNT(P, send) RECEIVE(P) ONE_COUNT(P, receive)
#define AS_ALLGATHERV(P) SEND(P) ONE_COUNT(P, send) RECEIVE(P) MANY_COUNTS(P, receive)
#define AS_GATHER(P) AS_ALLGATHER(P) ROOT(P)
#define AS_GATHERV(P) AS_ALLGATHERV(P) ROOT(P)
#define AS_SCATTERV(P) SEND(P) MANY_COUNTS(P, send) RECEIVE(P) ONE_COUNT(P, receive) ROOT(P)
#define AS_ALLTOALLV(P) SEND(P) MANY_COUNTS(P, send) RECEIVE(P) MANY_COUNTS(P, receive)
#define AS_ALLTOALLW(P) \
	SEND(P) MANY_TYPES(P, send, DISPLACEMENTS) RECEIVE(P) MANY_TYPES(P, receive, DISPLACEMENTS)
#define AS_NEIGHBOR_ALLTOALLW(P) \
	SEND(P) MANY_TYPES(P, send, ADDRESSES) RECEIVE(P) MANY_TYPES(P, receive, ADDRESSES)

/*
 * X(Name, name, NAME, signature, enum call_data, enum operation_kind). MPI_Barrier has no buffer,
 * so it has no large-count form, and MPICH's mpi_f08 treats it differently.
 */
#define COLLECTIVES_WITH_BUFFERS(X) \
	X(Allreduce, allreduce, ALLREDUCE, AS_ALLREDUCE, RECEIVED_PART, ALLREDUCE) \
	X(Reduce, reduce, REDUCE, AS_REDUCE, RECEIVED_PART, REDUCE) \
	X(Reduce_scatter, reduce_scatter, REDUCE_SCATTER, AS_REDUCE_SCATTER, \
	  RECEIVED_PART, REDUCE_SCATTER) \
	X(Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER_BLOCK, AS_ALLREDUCE, \
	  RECEIVED_PART, REDUCE_SCATTER) \
	X(Bcast, bcast, BCAST, AS_BCAST, RECEIVED_PART, BROADCAST) \
	X(Allgather, allgather, ALLGATHER, AS_ALLGATHER, SENT_PART, ALLGATHER) \
	X(Allgatherv, allgatherv, ALLGATHERV, AS_ALLGATHERV, SENT_PART, ALLGATHER) \
	X(Alltoall, alltoall, ALLTOALL, AS_ALLGATHER, SENT_TO_ALL, ALLTOALL) \
	X(Alltoallv, alltoallv, ALLTOALLV, AS_ALLTOALLV, SENT_TO_ALL, ALLTOALL) \
	X(Alltoallw, alltoallw, ALLTOALLW, AS_ALLTOALLW, SENT_TO_ALL, NONE) \
	X(Gather, gather, GATHER, AS_GATHER, SENT_PART, NONE) \
	X(Gatherv, gatherv, GATHERV, AS_GATHERV, SENT_PART, NONE) \
	X(Scatter, scatter, SCATTER, AS_GATHER, RECEIVED_PART, NONE) \
	X(Scatterv, scatterv, SCATTERV, AS_SCATTERV, RECEIVED_PART, NONE) \
	X(Scan, scan, SCAN, AS_ALLREDUCE, RECEIVED_PART, NONE) \
	X(Exscan, exscan, EXSCAN, AS_ALLREDUCE, RECEIVED_PART, NONE) \
	X(Neighbor_allgather, neighbor_allgather, NEIGHBOR_ALLGATHER, AS_ALLGATHER, \
	  SENT_PART, NONE) \
	X(Neighbor_allgatherv, neighbor_allgatherv, NEIGHBOR_ALLGATHERV, AS_ALLGATHERV, \
	  SENT_PART, NONE) \
	X(Neighbor_alltoall, neighbor_alltoall, NEIGHBOR_ALLTOALL, AS_ALLGATHER, \
	  SENT_TO_NEIGHBORS, NONE) \
	X(Neighbor_alltoallv, neighbor_alltoallv, NEIGHBOR_ALLTOALLV, AS_ALLTOALLV, \
	  SENT_TO_NEIGHBORS, NONE) \
	X(Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR_ALLTOALLW, AS_NEIGHBOR_ALLTOALLW, \
	  SENT_TO_NEIGHBORS, NONE)
#define COLLECTIVES_WITHOUT_BUFFERS(X) \
	X(Barrier, barrier, BARRIER, AS_BARRIER, RECEIVED_PART, BARRIER)
#define COLLECTIVES(X) COLLECTIVES_WITH_BUFFERS(X) COLLECTIVES_WITHOUT_BUFFERS(X)
/* clang-format on */
