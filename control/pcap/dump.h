/* Writes a capture's records as pcapng, as lines or as JSON. One thread at a time. */
#pragma once

#include "control/pcap/writer.h"
#include "dataplane/api/capture.h"

enum dump_form {
	DUMP_PCAPNG,
	DUMP_LINES,
	DUMP_JSON,
};

struct capture_dump {
	enum dump_form form;
	FILE *out;
	struct capture_ring *ring;
	struct capture_writer writer;
	uint64_t captured;
	uint64_t captured_at[CAPTURE_POINTS_MAX];
};

/* A frame's record as a packet, whose interface is its place. It completes the checksum in place.
 */
struct capture_packet dump_packet(const struct capture_ring *ring, struct capture_record *record);

/* The ring and `out` are borrowed. */
void dump_start(struct capture_dump *dump, enum dump_form form, FILE *out,
		struct capture_ring *ring);
/* Takes what is in the ring now, and flushes `out`. Returns 0, or the errno of a failed write. */
int dump_drain(struct capture_dump *dump);
/* Drains, adds the statistics and frees. */
int dump_finish(struct capture_dump *dump, uint64_t time_ns);
