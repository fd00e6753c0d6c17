/* Failures as MPI has them: an error code that carries our text, and a handler. Any thread. */
#pragma once

#include "reduce/adapters/mpi/call.h"

/* A new error code, for which MPI_Error_string gives the text. */
int failure_code(struct function function, const char *text);

/* Calls the communicator's error handler, and returns the code if that does. */
int failure_raise(MPI_Comm comm, int code);
