/*
 * What the ranks of a communicator agree on. Their messages travel on the adapter's own copy of
 * MPI_COMM_WORLD, where no call of the program can match them. Any thread.
 */
#pragma once

#include "reduce/adapters/mpi/process.h"

struct agreement {
	uint64_t id;
	char job[64];
	bool strict;
	uint64_t vetoes;                /* a bit for each thing that is proposed */
	char fallback_cause[TEXT_SIZE]; /* why its calls go to MPI, or "" */
};

/*
 * Collective over `comm`, which must lie within MPI_COMM_WORLD. All get rank 0's id and job, one
 * rank's `fallback_cause` if any has one, `strict` if any is, and every rank's `vetoes`. `key` is
 * the same on all ranks, and keeps apart the agreements of different threads.
 */
void agreement_reach(struct agreement *agreement, MPI_Comm comm, uint64_t key);

/* The same for the vetoes alone, which it returns. */
uint64_t agreement_gather_vetoes(uint64_t vetoes, MPI_Comm comm, uint64_t key);

bool agreement_can_agree(MPI_Comm comm);
