/* Finds a call that stands still, and says why. Private to this folder. */
#pragma once

#include "reduce/remote/state.h"

/* Fails the rank if there is one, and sets `watch_ns`. `outage` is as in remote_watch. */
void watchdog_check(struct remote *remote, uint64_t timeout_ns, const char *outage);
