/* Writes a capture's sightings as pcapng, as lines or as JSON. One thread at a time. */
#pragma once

#include "control/capture/writer.h"
#include "dataplane/api/sighting.h"

enum recording_form {
	RECORDING_PCAPNG,
	RECORDING_LINES,
	RECORDING_JSON,
};

struct recording {
	enum recording_form form;
	FILE *out;
	struct sighting_ring *ring;
	struct capture_writer writer;
	uint64_t captured;
	uint64_t captured_at[SIGHTING_PLACES_MAX];
};

/* The ring and `out` are borrowed. */
void recording_start(struct recording *recording, enum recording_form form, FILE *out,
		     struct sighting_ring *ring);
/* Takes what is in the ring now, and flushes `out`. Returns 0, or the errno of a failed write. */
int recording_drain(struct recording *recording);
/* Drains, adds the statistics and frees. */
int recording_finish(struct recording *recording, uint64_t time_ns);
