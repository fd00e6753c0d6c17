/*
 * The results of a run, as a table in the manner of nccl-tests that grows row by row, or as one
 * JSON document at the end. The caller owns the struct. One thread at a time.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "reduce/perf/traffic.h"

/* What all rows share. */
struct report_run {
	const char *tree;
	const char *transport; /* NULL if the tree could not be joined */
	const char *topology;  /* NULL unless simulated */
	json_t *calibration;   /* then its parameters, or none if ideal; the report takes it */
	const struct fold_step *order; /* of the folds, until the run ends; NULL on the ring */
	uint32_t lanes, mtu;
	enum wire_algorithm algorithm; /* at the start */
};

/* What explains a time. Each is a sum over all ranks and timed iterations. */
enum report_event {
	REPORT_RETRANSMISSIONS,
	REPORT_TIMEOUTS,
	REPORT_TRIMS,
	REPORT_ECN_MARKS, /* known only to those who see the fabric */
	REPORT_EVENT_COUNT,
};

/* Over the ranks, of each one's time in all its rounds. */
struct report_totals {
	int64_t rank_0_ns, sum_ns, least_ns, most_ns;
};

struct report_row {
	enum wire_algorithm algorithm; /* of its last iteration */
	double time_us, p99_us;
	struct report_totals totals;
	double bound_us;    /* in a simulation: the least that the links allow, or infinite */
	uint64_t wrong;     /* elements, of all ranks and iterations */
	uint64_t saturated; /* elements, of all ranks and timed iterations */
	uint64_t tx_bytes_per_host,
		rx_bytes_per_host; /* of one iteration, on the rank that sent most */
	uint64_t events[REPORT_EVENT_COUNT];
	json_t *drops; /* by reason, or NULL if the fabric is not seen; the report takes it */
};

struct perf_report {
	const struct perf_traffic *traffic;
	FILE *out;
	const char *algo;
	bool simulated;
	json_t *document;
	bool may_saturate; /* a row has reduced FP8 */
	uint64_t wrong, saturated, events[REPORT_EVENT_COUNT];
	json_t *drops;
};

void report_begin(struct perf_report *report, const struct perf_traffic *traffic,
		  const struct report_run *run, FILE *out);
/* A row for the traffic's present case. */
void report_add(struct perf_report *report, const struct report_row *row);
/* `failure` is why the run stopped early, or NULL. Frees what the report holds. */
void report_end(struct perf_report *report, const char *failure);
/* The same, but the caller gets the JSON document, which is not printed. */
json_t *report_finish(struct perf_report *report, const char *failure);

/* The keys of a simulation's document that say how it ran. It takes `calibration`. */
void report_set_model(json_t *document, json_t *calibration, bool timing_only);
/* The same as lines of a table's heading. */
void report_print_model(const json_t *document, FILE *out);

/* Adds a row's events to its JSON, which takes its drops. */
void report_set_counts(json_t *value, const struct report_row *row);
/* Lines of a table's footer. */
void report_print_counts(const uint64_t *events, json_t *drops, FILE *out);
void report_print_wrong(const struct perf_options *options, uint64_t wrong, FILE *out);

void report_print_json(const json_t *document, FILE *out);
/* A text that need not be UTF-8, as a JSON string that is printable. */
json_t *report_json_text(const char *text);

/* For those who read a document. A key that is missing gives 0 or NULL. */
static inline double report_number(const json_t *row, const char *key)
{
	return json_number_value(json_object_get(row, key));
}

static inline const char *report_text(const json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

/* Sets the row's times from those of one or more iterations, which it sorts. */
void report_set_times(struct report_row *row, int64_t *times_ns, size_t count);
