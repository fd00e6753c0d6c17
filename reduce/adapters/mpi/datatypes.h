/* From MPI's datatypes and operators to elements and bytes. No state; any thread. */
#pragma once

#include "reduce/adapters/mpi/path.h"
#include "reduce/adapters/mpi/process.h"

/* What the calls that only move data carry. */
#define BYTE_TYPE SUMWIRE_U8

struct reduction {
	enum path path; /* PATH_SWITCH, or why not */
	enum sumwire_type type;
	enum sumwire_op op;
	unsigned element_bytes; /* a complex number is two elements */
};

struct reduction reduction_of(MPI_Datatype datatype, MPI_Op op);

bool datatype_is_null(MPI_Datatype datatype);

/* 0 if the datatype or the count is not valid. */
uint64_t datatype_bytes(MPI_Datatype datatype, MPI_Count count);

/* Whether its bytes lie at a buffer's address, in order and without gaps. */
bool datatype_is_plain(MPI_Datatype datatype);

/* One with the same type map, for the caller to free. It calls no attribute callback. */
MPI_Datatype datatype_copy(MPI_Datatype datatype);

/* A buffer as a call describes it. */
struct typed {
	void *base;
	MPI_Count count;
	MPI_Datatype datatype;
};

/* Both return MPI's error code. */
int typed_pack(struct typed from, void *to, uint64_t bytes);
int typed_unpack(void *from, uint64_t bytes, struct typed to);
