/* What a replay reports. Plain data, but for the JSON that the holder owns. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "dataplane/api/drop.h"

#define SKIP_REASONS(X) \
	X(FILTER, "filter", "not selected by --filter") \
	X(LINK_TYPE, "link_type", "of a link type that cannot be switched") \
	X(NOT_INPUT, "not_input", "sent by the fabric, not to it") \
	X(CUT_SHORT, "cut_short", "cut too short by the snap length")

enum skip_reason {
#define SKIP_ENUM(id, name, text) SKIP_##id,
	SKIP_REASONS(SKIP_ENUM)
#undef SKIP_ENUM
	SKIP_REASON_COUNT,
};

struct replay_summary {
	uint64_t read, written;
	uint64_t retimed; /* their time was absent, or before an earlier packet's */
	uint64_t chunks_reduced, membership_reports;
	uint64_t skipped[SKIP_REASON_COUNT], drops[DROP_REASON_COUNT];
	json_t *ports;       /* {"name", "in", "out"} for each */
	json_t *report;      /* of runner_driver_report */
	json_t *warnings;    /* texts */
	json_t *trace;       /* traces, or NULL */
	json_t *differences; /* from what is expected: see docs/replay.md */
	const char *actual;  /* where the actual output has been saved, or NULL */
	bool is_quiet;       /* standard error has had its warnings already */
};

void summary_init(struct replay_summary *summary);
void summary_free(struct replay_summary *summary);

/* Takes the report, and fills the counters from it. */
void summary_take_report(struct replay_summary *summary, json_t *report);

/* Tells standard error too. The same text is given once. */
void summary_warn(struct replay_summary *summary, const char *format, ...) PRINTF_LIKE(2, 3);

/* A count that is not as expected. */
struct count_difference {
	const char *kind;  /* "link", "drops" or "counter" */
	const char *place; /* the link or the node */
	const char *name;  /* the unit, the reason or the counter */
	json_int_t count;
};

/* Appends it to an array of differences. Takes `expected`, a string. */
void summary_add_count(json_t *differences, const struct count_difference *got, json_t *expected);

json_t *summary_to_json(const struct replay_summary *summary);
void summary_print(FILE *out, const struct replay_summary *summary);

/* A string of text from outside, with '?' for control characters and for what is not UTF-8. */
json_t *summary_text(const char *text);
