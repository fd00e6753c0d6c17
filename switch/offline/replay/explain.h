/* A replay that tells why it has failed. The EAL's thread. */
#pragma once

#include "switch/offline/replay/replay.h"

/*
 * As replay_run. After a difference it replays once more, if no input is a pipe, to see where the
 * missing packets were dropped and to save a case's actual output. One that passes pays for
 * neither.
 */
bool replay_and_explain(const struct replay_request *request, struct replay_summary *summary,
			struct error *err);
