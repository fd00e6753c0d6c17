/* A call of any collective in any form, as the program made it. No state; any thread. */
#pragma once

#include "reduce/adapters/mpi/process.h"
#include "reduce/adapters/mpi/table.h"

#define COLLECTIVE_ID(Name, name, NAME, ...) COLLECTIVE_##NAME,
enum collective {
	COLLECTIVES(COLLECTIVE_ID) COLLECTIVE_COUNT
};

enum form {
	FORM_BLOCKING,
	FORM_NONBLOCKING,
	FORM_PERSISTENT,
	FORM_COUNT,
};

/* One of MPI's functions. */
struct function {
	enum collective collective;
	enum form form;
	bool large; /* MPI 4's form for large counts */
};

struct function_name {
	char text[40];
};

/* "MPI_Iallreduce_c" */
struct function_name function_name(struct function function);

/* What libsumwire does for a collective. */
enum operation_kind {
	OPERATION_NONE,
	OPERATION_ALLREDUCE,
	OPERATION_REDUCE,
	OPERATION_REDUCE_SCATTER,
	OPERATION_BROADCAST,
	OPERATION_ALLGATHER,
	OPERATION_ALLTOALL,
	OPERATION_BARRIER,
};

enum operation_kind collective_operation(enum collective collective);

/* The send or the receive buffer, in one part or in one for each rank. What a call lacks is 0. */
struct side {
	const void *base;
	MPI_Count count;
	MPI_Datatype datatype;
	const void *counts, *displacements; /* of int, or if `large` of MPI_Count and MPI_Aint */
	const MPI_Datatype *datatypes;
	bool large;
};

MPI_Count side_count(const struct side *side, int part);
uint64_t side_bytes(const struct side *side, int part);

/* Only if it has `displacements`. In extents of its datatype. */
MPI_Aint side_displacement(const struct side *side, int part);

/* A reduction's count and datatype are in `receive`, and so is a broadcast's buffer. */
struct call {
	struct function function;
	struct side send, receive;
	struct {
		MPI_Op op;
		int root;
	} common; /* what all ranks pass alike */
	MPI_Comm comm;
	MPI_Request *request; /* NULL in the blocking form */
};

/* How many parts a rank sends and receives in an all-to-all. */
struct peers {
	int destinations, sources;
};

struct peers collective_peers(enum collective collective, MPI_Comm comm);

/* For the report: this rank's own part, or in an all-to-all everything that it sends. */
uint64_t call_bytes(const struct call *call);
