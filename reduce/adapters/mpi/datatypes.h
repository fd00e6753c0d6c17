/* From MPI's datatypes and operators to elements and bytes. No state; any thread. */
#pragma once

#include "reduce/adapters/mpi/process.h"
#include "reduce/adapters/mpi/report.h"

/* Calls that only move data never look at an element, so any type of one byte stands for a byte. */
#define BYTE_TYPE SUMWIRE_E4M3

struct reduction {
	enum path path; /* PATH_SWITCH, or why not */
	enum sumwire_type type;
	enum sumwire_op op;
	uint64_t count, bytes;
};

struct reduction reduction_of(int count, MPI_Datatype datatype, MPI_Op op);

/* A buffer as a call describes it. */
struct typed {
	void *base;
	int count;
	MPI_Datatype datatype;
};

bool typed_is_valid(struct typed buffer);
uint64_t typed_bytes(struct typed buffer);

/* Whether its bytes lie at `base`, in order and without gaps. */
bool typed_is_plain(struct typed buffer);

/* The buffer `index` places on, in an array of such buffers. */
struct typed typed_at(struct typed buffer, int index);

/* Both return MPI's error code. */
int typed_pack(struct typed from, void *to);
int typed_unpack(void *from, struct typed to);
