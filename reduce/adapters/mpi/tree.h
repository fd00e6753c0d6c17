/*
 * The tree of an intracommunicator, kept in an attribute. The ranks agree on its name, and on
 * whether they all reach a switch, when the communicator is made. They join it at the first call
 * that can use it, and vote on the outcome at the first such call that may block.
 *
 * MPI lets one thread at a time make collective calls on a communicator, and that thread owns the
 * tree. Others may finish its requests.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "reduce/adapters/mpi/process.h"
#include "reduce/adapters/mpi/report.h"

/* What the ranks of a communicator have agreed. */
struct terms {
	uint64_t id;
	char job[64];
	bool strict;
	char trouble[TEXT_SIZE]; /* why its calls go to MPI, or "" */
};

/* A communicator of libsumwire. It outlives its tree until the last request is finished. */
struct channel {
	struct sumwire_comm *comm;
	_Atomic(MPI_Comm) owner; /* whose error handler to call */
	int rank;
	atomic_uint users;
};

struct tree {
	struct terms terms;
	int rank, size;
	enum path path;
	bool voted;
	struct channel *channel; /* NULL until it is needed, and once the path is MPI's */
	uint64_t copies;
	TAILQ_ENTRY(tree) listed;
};

/* These three are collective. The first two are over MPI_COMM_WORLD. */
void trees_start(void);
void trees_finish(void);
void tree_attach(MPI_Comm comm);

/*
 * While this is set, MPI's copy of a communicator gets a tree of its own. Open MPI copies
 * attributes in MPI_Comm_create_group too, which only some of the ranks call.
 */
extern _Thread_local bool tree_duplicating;

/* NULL for a communicator that has none, or is not valid. */
struct tree *tree_of(MPI_Comm comm);

/*
 * Afterwards `path` says where the call goes. With `blocking` it may wait for the other ranks.
 * Without, it may fail on this rank alone, and then leaves the text in sumwire_last_error.
 */
bool tree_prepare(struct tree *tree, MPI_Comm comm, bool blocking);

/* PATH_SWITCH or PATH_RING, once a call has succeeded. It tells of a ring that nobody asked for. */
enum path channel_path(struct channel *channel);
void channel_release(struct channel *channel);
