/*
 * The tree of an intracommunicator. The ranks agree on its name, and on whether they all reach a
 * switch, when the communicator is made. They join it at the first call that can use it.
 *
 * MPI lets one thread at a time make collective calls on a communicator, and that thread owns the
 * tree. Others may finish its requests, each of which holds a reference to it.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "reduce/adapters/mpi/agreement.h"
#include "reduce/adapters/mpi/report.h"

#define PERSISTENT_TREES_MAX 64 /* for one communicator */

/* What a non-blocking call may do, which cannot ask the others whether they could attach. */
enum reservation {
	RESERVATION_NONE,    /* it must not attach */
	RESERVATION_HELD,    /* every rank has kept descriptors for it */
	RESERVATION_UNASKED, /* it may try: MPI_Comm_idup cannot ask either */
};

struct comm_tree {
	MPI_Comm comm;
	struct agreement agreement;
	int rank, size;
	enum path path;               /* PATH_SWITCH, or why its calls go to MPI */
	struct sumwire_comm *offload; /* NULL until it is needed, and if it falls back to MPI */
	enum reservation reservation;
	uint64_t copies;
	/* Those of its persistent requests. One that a request has freed serves a later one. */
	struct sumwire_comm *persistent[PERSISTENT_TREES_MAX];
	_Atomic uint64_t persistent_in_use; /* a bit for each */
	struct comm_tree *parent;           /* if this is one of them */
	atomic_bool has_failed;             /* then no later request gets it */
	unsigned index;                     /* and which */
	atomic_uint references;
	atomic_bool freed; /* `comm` is no longer valid */
	TAILQ_ENTRY(comm_tree) listed;
};

/* Collective over MPI_COMM_WORLD. */
void trees_start(void);
void trees_finish(void);

/* Collective over `comm`, which was just made from `parent`. `tag` is MPI_Comm_create_group's. */
void tree_attach(MPI_Comm comm, MPI_Comm parent, int tag);

/*
 * All ranks duplicate a communicator in the same order, so even MPI_Comm_idup needs no message.
 * The tree is made first, since a copy callback may make duplicates too. It is NULL if `parent` has
 * none, and `copy` is MPI_COMM_NULL if MPI failed.
 */
struct comm_tree *tree_duplicate(MPI_Comm parent);
void tree_attach_duplicate(struct comm_tree *tree, MPI_Comm copy);

/* Collective over the copy, after a call that may block. */
void tree_reserve_duplicate(MPI_Comm copy);

/* Calls MPI's `destructor`, and keeps the tree for the program's delete callbacks meanwhile. */
int tree_free_comm(MPI_Comm *comm, int (*destructor)(MPI_Comm *comm));

/* NULL for a communicator that has none, or is not valid. */
struct comm_tree *tree_of(MPI_Comm comm);

/*
 * Afterwards the tree has `offload` or a cause to fall back. With `blocking`, it may wait for the
 * other ranks, and all then go to MPI if one has such a cause. Without, all go to MPI
 * unless the reservation lets them attach, and a rank that then cannot fails alone.
 */
void tree_join(struct comm_tree *tree, bool blocking);

/*
 * Ranks may start persistent requests in different orders, and a tree takes its calls in one order,
 * so each request has a tree of its own. This is collective, and joins one as tree_join does. The
 * caller releases it.
 */
struct comm_tree *tree_join_persistent(struct comm_tree *parent);

/* Fails its calls on all ranks. */
void tree_abort(struct comm_tree *tree, const char *cause);

/* What computed a call that has succeeded. It tells of a fallback. */
enum path tree_path_taken(const struct comm_tree *tree);

struct comm_tree *tree_hold(struct comm_tree *tree);
void tree_release(struct comm_tree *tree);
