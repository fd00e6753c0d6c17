/* One call of a collective. A blocking call keeps it on its stack, and any other on the heap. */
#pragma once

#include "reduce/host/lib/comm.h"

struct sumwire_request {
	struct collective collective;
	struct sumwire_comm *comm;
	const uint8_t *input;
	uint8_t *output;
	bool asynchronous, done, failed;
	LIST_ENTRY(sumwire_request) listed; /* in the communicator, if asynchronous */
};
