/*
 * What a recording (docs/replay.md) has beside its frames, as notes in its ring: first the topology
 * as YAML, next the nodes' addresses as JSON, and then a line of a script for each change. The
 * control thread only.
 */
#pragma once

#include "switch/capture/session.h"
#include "switch/running/running.h"

/* The caller owns the struct. It is the fabric's observer from the first recording on. */
struct recordings {
	struct running *running;
	struct capture_set *set; /* those of its sinks that are `at_edge` are recordings */
	struct running_observer observer;
};

/* Before the session is attached. */
bool recordings_start(struct recordings *recordings, struct capture_session *session,
		      struct error *err);
void recordings_end(struct recordings *recordings);
