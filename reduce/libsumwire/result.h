/* Where the project's error convention meets the public one: a code, and text for each thread. */
#pragma once

#include "reduce/libsumwire/comm.h"

/* The calling thread's, which sumwire_last_error shows. Write to it only to fail. */
struct error *result_error(void);

/* Is `code`, for `return result_set(...)`. */
#define result_set(code, ...) (error_format(result_error(), __VA_ARGS__), code)

/* Whether a call may use `comm`. If not, the text says why. */
bool result_check_comm(const struct sumwire_comm *comm);

/* The code for the member's fault, with its text. Needs the communicator's lock. */
enum sumwire_result result_of_fault(const struct sumwire_comm *comm);

/* For one that has ended without a fault. */
enum sumwire_result result_of_remote(const struct sumwire_comm *comm,
				     const struct remote_call *call);

/* Needs the lock. Prints why the job has fallen back, if it has and that is yet to be told. */
void result_tell_fallback(struct sumwire_comm *comm);
