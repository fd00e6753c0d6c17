#include "reduce/perf/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/name.h"

#define HEADING "#%11s %12s %6s %6s %11s %11s %8s %8s %7s"

static const struct {
	const char *key, *label;
} event_names[REPORT_EVENT_COUNT] = {
	[REPORT_RETRANSMISSIONS] = {"retransmissions", "retransmissions"},
	[REPORT_TIMEOUTS] = {"timeouts", "timeouts"},
	[REPORT_TRIMS] = {"trims", "trims"},
	[REPORT_ECN_MARKS] = {"ecn_marks", "ECN marks"},
};

json_t *report_json_text(const char *text)
{
	struct error shown;

	error_format(&shown, "%s", text);
	text_sanitize(shown.text);
	return json_string(shown.text);
}

static void print_title(const struct perf_report *report, const struct report_run *run)
{
	const struct perf_traffic *traffic = report->traffic;
	const struct perf_options *options = traffic->options;

	fprintf(report->out, "# %s%s%s on %u rank%s", options->uneven ? "uneven " : "",
		traffic->pattern->name, options->in_place ? " in place" : "", traffic->ranks,
		traffic->ranks == 1 ? "" : "s");
	if (options->all_roots)
		fputs(" with each root", report->out);
	else if (traffic->pattern->rooted)
		fprintf(report->out, " with root %" PRIu64, options->root);
	if (traffic->router) {
		const struct moe *moe = moe_settings(traffic->router);

		fprintf(report->out, " (%u experts, top-%u, skew %g, hidden %u)", moe->experts,
			moe->top_k, moe->skew, moe->hidden);
	}
	if (run->topology)
		fprintf(report->out, " of %s, simulated",
			json_string_value(json_object_get(report->document, "topology")));
	else
		fprintf(report->out, " over %s", run->transport);
	fprintf(report->out, ": algo %s, ", report->algo);
	if (strcmp(report->algo, "switch") == 0)
		fprintf(report->out, "tree %s, %u lanes, ", run->tree, run->lanes);
	fprintf(report->out, "MTU %u\n", run->mtu);
}

void report_set_model(json_t *document, json_t *calibration, bool timing_only)
{
	json_object_set_new(document, "calibrated", json_boolean(json_object_size(calibration)));
	json_object_set_new(document, "calibration", calibration);
	json_object_set_new(document, "timing_only", json_boolean(timing_only));
}

void report_print_model(const json_t *document, FILE *out)
{
	json_t *calibration = json_object_get(document, "calibration"), *value;
	const char *key, *separator = "# calibrated: ";

	json_object_foreach(calibration, key, value) {
		fprintf(out, "%s%s %s", separator, key, json_string_value(value));
		separator = ", ";
	}
	if (!json_object_size(calibration))
		fputs("# ideal: links run at their full rate, and hosts and switches take no time",
		      out);
	fputc('\n', out);
	if (json_is_true(json_object_get(document, "timing_only")))
		fputs("# timing only: no payloads are carried, and no result is checked\n", out);
}

static void print_heading(const struct perf_report *report, const struct report_run *run)
{
	const struct perf_options *options = report->traffic->options;

	print_title(report, run);
	fprintf(report->out, "# iterations: %" PRIu64 " timed", options->iterations);
	if (options->aggregate > 1)
		fprintf(report->out, ", of %" PRIu64 " calls each", options->aggregate);
	fprintf(report->out, ", after %" PRIu64 " to warm up\n", options->warmups);
	if (report->simulated)
		report_print_model(report->document, report->out);
	fputs("#\n", report->out);
	fprintf(report->out, HEADING, "size", "count", "type", "redop", "time", "p99", "algbw",
		"busbw", "#wrong");
	if (report->simulated)
		fprintf(report->out, " %11s", "bound");
	if (options->all_roots)
		fprintf(report->out, " %5s", "root");
	fprintf(report->out, "\n#%11s %12s %25s %11s %8s %8s", "(B)", "(elements)", "(us)", "(us)",
		"(GB/s)", "(GB/s)");
	if (report->simulated)
		fprintf(report->out, " %19s", "(us)");
	fputc('\n', report->out);
	fflush(report->out);
}

static json_t *partners_json(const struct perf_traffic *traffic)
{
	json_t *partners = traffic->partners ? json_array() : NULL;

	for (uint32_t rank = 0; partners && rank < traffic->ranks; rank++)
		json_array_append_new(partners, json_integer(traffic->partners[rank]));
	return partners;
}

static json_t *moe_json(const struct moe *moe)
{
	return json_pack("{si si sf si}", "experts", moe->experts, "top_k", moe->top_k, "skew",
			 moe->skew, "hidden", moe->hidden);
}

static const char *algo_name(const struct perf_traffic *traffic, enum wire_algorithm algorithm)
{
	return wire_algorithm_name(traffic->pattern->kind == WIRE_ALLTOALL ? WIRE_ALGORITHM_DIRECT
									   : algorithm);
}

void report_begin(struct perf_report *report, const struct perf_traffic *traffic,
		  const struct report_run *run, FILE *out)
{
	const struct perf_options *options = traffic->options;

	*report = (struct perf_report){
		.traffic = traffic,
		.out = out,
		.algo = algo_name(traffic, run->algorithm),
		.simulated = run->topology,
	};
	/* clang-format off */
	report->document = json_pack("{ss so* ss si so* so* ss* si si sI sb s[]}",
		"pattern", traffic->pattern->name,
		"topology", run->topology ? report_json_text(run->topology) : NULL,
		"tree", run->tree,
		"ranks", traffic->ranks,
		"root", traffic->pattern->rooted && !options->all_roots ? json_integer(options->root) : NULL,
		"partners", partners_json(traffic),
		"transport", run->transport,
		"lanes", run->lanes,
		"mtu", run->mtu,
		"iterations", (json_int_t)options->iterations,
		"in_place", options->in_place,
		"results");
	/* clang-format on */
	if (traffic->router)
		json_object_update_new(report->document, moe_json(moe_settings(traffic->router)));
	if (report->simulated)
		report_set_model(report->document, run->calibration, options->timing_only);
	if (!options->json && run->transport)
		print_heading(report, run);
}

static size_t events_known(const json_t *drops)
{
	return drops ? REPORT_EVENT_COUNT : REPORT_ECN_MARKS;
}

void report_set_counts(json_t *value, const struct report_row *row)
{
	for (size_t i = 0; i < events_known(row->drops); i++)
		json_object_set_new(value, event_names[i].key, json_integer(row->events[i]));
	if (row->drops)
		json_object_set_new(value, "drops", row->drops);
}

/* As the switch counts them: once, even if every rank gets that result. */
static uint64_t saturated_once(const struct perf_traffic *traffic, const struct report_row *row)
{
	return row->saturated / (traffic->pattern->same_output ? traffic->ranks : 1);
}

static json_t *timestamp_json(void)
{
	time_t now = time(NULL);
	char text[32];
	struct tm local;

	strftime(text, sizeof(text), "%F %T", localtime_r(&now, &local));
	return json_string(text);
}

static json_t *row_json(const struct perf_report *report, const struct report_row *row)
{
	const struct perf_traffic *traffic = report->traffic;
	enum perf_pattern pattern = traffic->options->pattern;
	json_int_t bytes = traffic_bytes(traffic);
	unsigned copies = traffic->router ? moe_settings(traffic->router)->top_k : 1;
	double algbw = row->time_us > 0 ? bytes / row->time_us / 1e3 : 0;
	/* clang-format off */
	json_t *value = json_pack("{sI sI ss ss so* ss sf sf sf sf so sI sI sI}",
		"bytes", bytes,
		"count", (json_int_t)traffic->count,
		"type", pattern == PERF_BARRIER ? "none" : element_type_name(traffic->type),
		"op", traffic->pattern->reduces ? element_op_name(traffic->op) : "none",
		"root", traffic->pattern->rooted ? json_integer(traffic->root) : NULL,
		"algo", report->algo,
		"time_us", row->time_us,
		"p99_us", row->p99_us,
		"algbw_gbytes_per_s", algbw,
		"busbw_gbytes_per_s", algbw * copies * pattern_bus_factor(pattern, traffic->ranks),
		"wrong", traffic->options->checks ? json_integer(row->wrong) : json_null(),
		"saturated", (json_int_t)saturated_once(traffic, row),
		"tx_bytes_per_host", (json_int_t)row->tx_bytes_per_host,
		"rx_bytes_per_host", (json_int_t)row->rx_bytes_per_host);
	/* clang-format on */

	if (traffic->router)
		json_object_set_new(value, "imbalance", json_real(moe_imbalance(traffic->router)));
	if (report->simulated)
		json_object_set_new(value, "bound_us",
				    isfinite(row->bound_us) ? json_real(row->bound_us)
							    : json_null());
	report_set_counts(value, row);
	if (traffic->options->timestamps)
		json_object_set_new(value, "timestamp", timestamp_json());
	return value;
}

static void add_to_totals(struct perf_report *report, const struct report_row *row)
{
	const struct perf_traffic *traffic = report->traffic;
	const char *reason;
	json_t *count;

	report->wrong += row->wrong;
	report->saturated += saturated_once(traffic, row);
	report->may_saturate |= traffic->pattern->reduces && element_size(traffic->type) == 1 &&
				!element_is_integer(traffic->type);
	for (size_t i = 0; i < REPORT_EVENT_COUNT; i++)
		report->events[i] += row->events[i];
	if (row->drops && !report->drops)
		report->drops = json_object();
	json_object_foreach(row->drops, reason, count)
		json_object_set_new(
			report->drops, reason,
			json_integer(json_integer_value(count) +
				     json_integer_value(json_object_get(report->drops, reason))));
}

static void print_row(const struct perf_report *report, const struct report_row *row,
		      const json_t *value)
{
	const struct perf_options *options = report->traffic->options;

	fprintf(report->out, "%12.0f %12.0f %6s %6s %11.1f %11.1f %8.3f %8.3f",
		report_number(value, "bytes"), report_number(value, "count"),
		report_text(value, "type"), report_text(value, "op"),
		report_number(value, "time_us"), report_number(value, "p99_us"),
		report_number(value, "algbw_gbytes_per_s"),
		report_number(value, "busbw_gbytes_per_s"));
	if (options->checks)
		fprintf(report->out, " %7" PRIu64, row->wrong);
	else
		fprintf(report->out, " %7s", "N/A");
	if (report->simulated && isfinite(row->bound_us))
		fprintf(report->out, " %11.1f", row->bound_us);
	else if (report->simulated)
		fprintf(report->out, " %11s", "-");
	if (options->all_roots)
		fprintf(report->out, " %5u", report->traffic->root);
	if (options->timestamps)
		fprintf(report->out, "  %s", report_text(value, "timestamp"));
	fputc('\n', report->out);
	fflush(report->out);
}

/* A job may fall back at any time, and `hosts` picks for each call. */
static void note_algorithm(struct perf_report *report, const struct report_row *row)
{
	const char *algo = algo_name(report->traffic, row->algorithm);

	if (strcmp(algo, report->algo) != 0 && !report->traffic->options->json)
		fprintf(report->out, "# from the next row on: algo %s\n", algo);
	report->algo = algo;
}

void report_add(struct perf_report *report, const struct report_row *row)
{
	const struct perf_options *options = report->traffic->options;

	note_algorithm(report, row);

	json_t *value = row_json(report, row);

	add_to_totals(report, row);
	if (!options->json)
		print_row(report, row, value);
	/* A run without end would fill the memory with its rows. */
	if (options->cycles)
		json_array_append(json_object_get(report->document, "results"), value);
	json_decref(value);
}

void report_print_counts(const uint64_t *events, json_t *drops, FILE *out)
{
	const char *reason, *separator = "# drops: ";
	json_t *count;

	for (size_t i = 0; i < events_known(drops); i++)
		fprintf(out, "%s%s %" PRIu64, i ? ", " : "#\n# ", event_names[i].label, events[i]);
	fputc('\n', out);
	json_object_foreach(drops, reason, count) {
		fprintf(out, "%s%s %" JSON_INTEGER_FORMAT, separator, reason,
			json_integer_value(count));
		separator = ", ";
	}
	if (drops)
		fputs(json_object_size(drops) ? "\n" : "# drops: none\n", out);
}

void report_print_wrong(const struct perf_options *options, uint64_t wrong, FILE *out)
{
	if (options->checks)
		fprintf(out, "# wrong elements: %" PRIu64 " %s\n", wrong, wrong ? "FAILED" : "OK");
	else
		fputs("# wrong elements: not checked\n", out);
}

static void print_footer(const struct perf_report *report)
{
	report_print_counts(report->events, report->drops, report->out);
	if (report->may_saturate)
		fprintf(report->out, "# saturated elements: %" PRIu64 "\n", report->saturated);
	report_print_wrong(report->traffic->options, report->wrong, report->out);
}

json_t *report_finish(struct perf_report *report, const char *failure)
{
	if (failure)
		json_object_set_new(report->document, "error", report_json_text(failure));
	else if (!report->traffic->options->json)
		print_footer(report);
	json_decref(report->drops);
	return report->document;
}

void report_print_json(const json_t *document, FILE *out)
{
	json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
	fputc('\n', out);
}

void report_end(struct perf_report *report, const char *failure)
{
	json_t *document = report_finish(report, failure);

	if (report->traffic->options->json)
		report_print_json(document, report->out);
	json_decref(document);
}

static int by_time(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

	return (left > right) - (left < right);
}

void report_set_times(struct report_row *row, int64_t *times_ns, size_t count)
{
	size_t p99_rank = (count * 99 + 99) / 100; /* the nearest rank, from 1 */
	double total_ns = 0;

	qsort(times_ns, count, sizeof(*times_ns), by_time);
	for (size_t i = 0; i < count; i++)
		total_ns += times_ns[i];
	row->time_us = total_ns / count / 1e3;
	row->p99_us = times_ns[p99_rank - 1] / 1e3;
}
