/*
 * A window as its user holds it, and the fences between operations on windows. A window does not
 * change between its creation and its end.
 */
#pragma once

#include "reduce/libsumwire/comm.h"

struct sumwire_window {
	struct remote_window remote;
	struct sumwire_comm *comm;
	TAILQ_ENTRY(sumwire_window) listed;
	uint16_t smallest; /* the rank whose window is */
	uint64_t sizes[];  /* by rank */
};

/* Those that are left when the member is gone. */
void window_free_all(struct sumwire_comm *comm);
