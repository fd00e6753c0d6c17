/* One replay, from its captures to its summary (docs/replay.md). The EAL's thread. */
#pragma once

#include "switch/offline/replay/request.h"

/* A difference from the expectation is no failure here. It goes to the summary. */
bool replay_run(const struct replay_request *request, struct replay_summary *summary,
		struct error *err);
