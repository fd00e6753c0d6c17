/*
 * The MPI adapter: a library that is loaded ahead of MPI, takes over some of its collectives, and
 * reaches MPI itself through the PMPI_ names. It calls MPI only on threads that called it, so it
 * needs no more thread support than the program does.
 *
 * Its one rule is that all ranks of a communicator take the same path for a call. So the path
 * follows only from what MPI requires to be equal on all of them, and from what they have agreed.
 *
 * This header has what a process holds from MPI_Init to MPI_Finalize. It is constant in between.
 */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <sumwire.h>

#include "base/macros.h"

#define EXPORTED __attribute__((visibility("default")))
#define TEXT_SIZE 512
/* For tsearch. A handle is a pointer or an integer, by the MPI. */
#define HANDLE_ORDER(a, b) (((uintptr_t)(a) > (uintptr_t)(b)) - ((uintptr_t)(a) < (uintptr_t)(b)))

struct process {
	bool active;          /* otherwise every call is MPI's */
	MPI_Comm self, world; /* private copies of MPI_COMM_SELF and MPI_COMM_WORLD */
	MPI_Comm completions; /* one more of MPI_COMM_SELF, for requests.c */
	MPI_Group group;      /* of `world` */
	int tag_max;
	struct sumwire_options options;
	bool strict, report;
	char fallback_cause[TEXT_SIZE]; /* why this process cannot reach a switch, or "" */
};

extern struct process process;

uint64_t process_random(void);
void process_say_fallback(const char *what, const char *why);

/* Returns new memory unless it is NULL. A rank that went on would leave the others waiting. */
void *process_or_abort(void *memory);
