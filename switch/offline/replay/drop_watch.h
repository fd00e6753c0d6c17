/*
 * Tells an expectation of each frame that the fabric drops. That slows every frame down, so it is
 * only for the run that explains a failure. One thread.
 */
#pragma once

#include "switch/capture/session.h"
#include "switch/offline/replay/expect.h"

/* Zeroed, it is stopped. The caller owns it. */
struct drop_watch {
	struct capture_set set;
	struct capture_session *session;
	struct fabric *fabric;
	struct expectation *expectation;
	uint16_t mtu;
};

/* Set the last three members first, which are borrowed. No trace may run meanwhile. */
bool drop_watch_start(struct drop_watch *watch, uint64_t now_ns, struct error *err);
/* Between calls of the fabric. `offset_ns` leads from its time to the captures'. */
void drop_watch_collect(struct drop_watch *watch, uint64_t offset_ns);
void drop_watch_stop(struct drop_watch *watch, uint64_t now_ns);
