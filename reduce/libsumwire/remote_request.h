/* How a send, a receive or a one-sided operation becomes a request. Any thread, without the lock.
 */
#pragma once

#include "reduce/libsumwire/request.h"

/* Where a public function's call goes. */
struct remote_args {
	struct sumwire_comm *comm;
	struct remote_call call; /* but for its callbacks */
	const void *input;
	void *output;
	/* May be NULL. A receive's struct sumwire_status, or what an atomic or a wait found. */
	void *result;
};

/* With `started` NULL it waits for the result. */
enum sumwire_result remote_request_submit(const struct remote_args *args,
					  struct sumwire_request **started);
enum sumwire_result remote_request_detach(const struct remote_args *args);

/* These check an argument. Their texts do not name the call. */
bool remote_check_rank(const struct sumwire_comm *comm, int rank, struct error *err);
bool remote_check_buffer(const void *buffer, uint64_t bytes, struct error *err);
/* Puts the call's name before the thread's error text. */
enum sumwire_result remote_request_invalid(const struct remote_args *args);
