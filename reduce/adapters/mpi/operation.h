/*
 * A collective that libsumwire carries out, ready to be run any number of times. One thread at a
 * time. Errors are MPI's codes, and are not raised here. A failure also aborts the tree, since the
 * other ranks would wait for this one.
 */
#pragma once

#include "reduce/adapters/mpi/tree.h"

struct operation;

/* PATH_SWITCH if the arguments allow that, on a communicator of `size` ranks. */
enum path operation_path(const struct call *call, int size);

/* It holds the tree, which must have `offload`, and counts `tally` after each success. */
int operation_create(struct operation **operation, const struct call *call, struct comm_tree *tree,
		     struct tally tally);
void operation_free(struct operation *operation);

int operation_run(struct operation *operation);

/* The same in the background. After a failure to start there is nothing to finish. */
int operation_start(struct operation *operation);

/* False while it runs, which with `blocking` is never. */
bool operation_finish(struct operation *operation, bool blocking, int *error);

/* The communicator whose handler gets its errors. */
MPI_Comm operation_comm(const struct operation *operation);
