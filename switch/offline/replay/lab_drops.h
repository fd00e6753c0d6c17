/*
 * The frames that a recorded lab dropped or duplicated. Where chance decided that, the replay does
 * the same to the same frames. One that comes round a drop of the lab's is dropped at its last hop.
 * A fault that the lab did not have,
 * or had at another rate, works as usual. One thread.
 */
#pragma once

#include "switch/fabric/fabric.h"
#include "switch/offline/replay/summary.h"

struct lab_drops;

struct lab_drops_config {
	const char *path;
	const struct topology *topology;
	const uint64_t *time_offset_ns; /* from the fabric's time to the captures' */
	const char *faults_path; /* their list. If there is no such file, the lab had none. */
	bool writes_faults; /* every fault of this replay is the lab's, and goes into that file */
};

/* All is borrowed. */
struct lab_drops *lab_drops_open(const struct lab_drops_config *config, struct error *err);
/* After the fabric is destroyed. */
void lab_drops_close(struct lab_drops *drops);

void lab_drops_attach(struct lab_drops *drops, struct fabric *fabric, uint64_t now_ns);

/* After the last frame. False if a file could not be read or written. */
bool lab_drops_finish(struct lab_drops *drops, struct error *err);
/* Warns of each reason for which the lab and the replay have dropped different numbers. */
void lab_drops_compare(const struct lab_drops *drops, struct replay_summary *summary);
