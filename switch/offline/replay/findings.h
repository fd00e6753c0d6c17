/*
 * How packets differ from an expectation: counted by port, kind and cause, and then told in
 * sentences. The tally is a JSON object that the caller owns. One thread.
 */
#pragma once

#include <jansson.h>

#include "control/pcap/difference.h"

/* In the order in which they are told: causes before their effects. */
enum finding_kind {
	FINDING_MISSING,
	FINDING_CHANGED,
	FINDING_EXTRA,
	FINDING_REORDERED,
	FINDING_LATE,
	FINDING_EARLY,
	FINDING_KIND_COUNT,
};

/* Of one packet. All is borrowed. */
struct finding {
	enum finding_kind kind;
	const char *port;
	uint64_t number;                     /* in the expectation or, if extra, in the output */
	const char *reason, *place;          /* of the drop, if it is missing and that is known */
	const struct difference *difference; /* if it is changed, late or early */
	uint64_t shift_ns;                   /* if it is late or early */
};

/* False without memory. */
bool findings_add(json_t *tally, const struct finding *finding);
/* Appends them to an array of differences (docs/replay.md). */
void findings_tell(json_t *tally, json_t *differences);
