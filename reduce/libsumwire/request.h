/*
 * One call, from its submission until its result is collected. A blocking call keeps it on its
 * stack, and any other on the heap.
 */
#pragma once

#include "reduce/libsumwire/comm.h"

struct sumwire_request {
	union {
		struct collective collective;
		struct remote_call remote;
	};
	bool is_remote;
	struct sumwire_comm *comm;
	const uint8_t *input;
	uint8_t *output;
	struct exchange *exchanges; /* its own, for an all-to-all */
	void *result;               /* as in struct remote_args */

	bool asynchronous;
	bool detached; /* nobody collects it, so it is freed when it is done */
	bool done, failed;
	TAILQ_ENTRY(sumwire_request) listed; /* in the communicator, if asynchronous */
};

/*
 * These take a request whose first part is filled in, and take the communicator's lock. With
 * `started` NULL, request_submit waits for the result.
 */
enum sumwire_result request_submit(struct sumwire_request *request,
				   struct sumwire_request **started);
enum sumwire_result request_detach(struct sumwire_request *request);

/* Clears `*started`. If that is no place, the text says so. */
bool request_check_place(struct sumwire_request **started);
/* For the `done` of its call. */
void request_finish(struct sumwire_request *request, enum wire_fault fault);
void request_free_all(struct sumwire_comm *comm);
