/*
 * Writes the records of a recording (docs/replay.md) into a folder, as a replay case without its
 * expectations. Each file is whole or absent. One thread.
 */
#pragma once

#include "base/error.h"
#include "dataplane/api/capture.h"

struct recorder;

struct recorder_totals {
	uint64_t sent, dropped, changes; /* `sent` counts the frames that entered the fabric */
};

/* Makes the folder, which must be new or empty. */
struct recorder *recorder_open(const char *folder, struct error *err);
/* Without recorder_finish it leaves no file. */
void recorder_close(struct recorder *recorder);

/* Takes what is in the ring now. Returns whether there was anything. */
bool recorder_drain(struct recorder *recorder, struct capture_ring *ring);
/* True once a write has failed, so that it is useless to go on. */
bool recorder_has_failed(const struct recorder *recorder);
bool recorder_finish(struct recorder *recorder, struct recorder_totals *totals, struct error *err);
