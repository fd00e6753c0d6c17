#include "switch/offline/replay/summary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "control/pcap/traces.h"
#include "switch/offline/runner/driver.h"

#define WARNINGS_MAX 32

#define SKIP_LABEL(id, name, text) {name, text},
static const struct drop_label skip_labels[] = {SKIP_REASONS(SKIP_LABEL)};

void summary_init(struct replay_summary *summary)
{
	*summary = (struct replay_summary){
		.ports = json_array(), .warnings = json_array(), .differences = json_array()};
}

void summary_free(struct replay_summary *summary)
{
	json_decref(summary->ports);
	json_decref(summary->report);
	json_decref(summary->warnings);
	json_decref(summary->trace);
	json_decref(summary->differences);
}

void summary_take_report(struct replay_summary *summary, json_t *report)
{
	const json_t *counters = json_object_get(report, "counters");

	summary->report = report;
	summary->chunks_reduced = rpc_integer(counters, "chunks_reduced");
	summary->membership_reports = rpc_integer(counters, "membership_reports");
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		summary->drops[reason] =
			rpc_integer(json_object_get(report, "drops"), drop_label(reason)->name);
}

json_t *summary_text(const char *text)
{
	char *copy = strdup(text);
	json_t *string;

	if (copy)
		text_sanitize(copy);
	string = json_string(copy);
	free(copy);
	return string;
}

void summary_warn(struct replay_summary *summary, const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	json_t *warning, *given;
	va_list args;
	size_t i;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	warning = summary_text(text);
	json_array_foreach(summary->warnings, i, given)
		if (json_equal(given, warning))
			break;
	if (warning && i == json_array_size(summary->warnings) && i < WARNINGS_MAX) {
		if (!summary->is_quiet)
			fprintf(stderr, "sumwire: warning: %s\n", json_string_value(warning));
		json_array_append(summary->warnings, warning);
	}
	json_decref(warning);
}

void summary_add_count(json_t *differences, const struct count_difference *got, json_t *expected)
{
	const char *wanted = json_string_value(expected) ?: "";
	char text[ERROR_TEXT_SIZE];

	if (strcmp(got->kind, "link") == 0)
		text_format(text, sizeof(text), "link %s carried %lld %s, expected %s", got->place,
			    got->count, got->name, wanted);
	else if (strcmp(got->kind, "drops") == 0)
		text_format(text, sizeof(text), "%s dropped %lld %s %s, expected %s", got->place,
			    got->count, strcmp(got->name, "all") == 0 ? "in" : "as", got->name,
			    wanted);
	else
		text_format(text, sizeof(text), "%s counted %lld %s, expected %s", got->place,
			    got->count, got->name, wanted);
	json_array_append_new(differences,
			      json_pack("{s:s, s:o, s:s, s:o, s:o, s:o}", "kind", got->kind,
					"place", summary_text(got->place), "field", got->name,
					"actual", json_sprintf("%lld", got->count), "expected",
					expected, "text", summary_text(text)));
}

static uint64_t sum(const uint64_t *counts, size_t count)
{
	uint64_t total = 0;

	while (count)
		total += counts[--count];
	return total;
}

static json_t *counts_json(const uint64_t *counts, const struct drop_label *labels, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, labels[i].name, json_integer(counts[i]));
	return object;
}

json_t *summary_to_json(const struct replay_summary *summary)
{
	json_t *object = json_pack(
		"{s:I, s:I, s:I, s:o, s:o, s:I, s:I, s:I, s:O, s:O, s:O*, s:O*}", "read",
		(json_int_t)summary->read, "skipped",
		(json_int_t)sum(summary->skipped, SKIP_REASON_COUNT), "written",
		(json_int_t)summary->written, "drops",
		counts_json(summary->drops, drop_label(0), DROP_REASON_COUNT), "skips",
		counts_json(summary->skipped, skip_labels, SKIP_REASON_COUNT), "retimed",
		(json_int_t)summary->retimed, "chunks_reduced", (json_int_t)summary->chunks_reduced,
		"membership_reports", (json_int_t)summary->membership_reports, "ports",
		summary->ports, "warnings", summary->warnings, "trace", summary->trace,
		"difference", json_array_get(summary->differences, 0));

	json_object_set(object, "differences", summary->differences);
	if (summary->actual)
		json_object_set_new(object, "actual_output", summary_text(summary->actual));
	json_object_update_missing(object, summary->report);
	return object;
}

static void print_counts(FILE *out, const char *verb, const uint64_t *counts,
			 const struct drop_label *labels, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (counts[i])
			fprintf(out, "  %" PRIu64 " %s as %s: %s\n", counts[i], verb,
				labels[i].name, labels[i].text);
}

void summary_print(FILE *out, const struct replay_summary *summary)
{
	size_t ports = json_array_size(summary->ports);

	if (summary->trace)
		trace_set_print(out, summary->trace);
	fprintf(out,
		"read %" PRIu64 ", skipped %" PRIu64 ", dropped %" PRIu64 ", written %" PRIu64
		", on %zu port%s\n",
		summary->read, sum(summary->skipped, SKIP_REASON_COUNT),
		sum(summary->drops, DROP_REASON_COUNT), summary->written, ports,
		ports == 1 ? "" : "s");
	print_counts(out, "skipped", summary->skipped, skip_labels, SKIP_REASON_COUNT);
	print_counts(out, "dropped", summary->drops, drop_label(0), DROP_REASON_COUNT);
	if (summary->retimed)
		fprintf(out,
			"  %" PRIu64
			" had no time, or went back in it, and took that of the packet "
			"before\n",
			summary->retimed);
	if (summary->membership_reports)
		fprintf(out,
			"  %" PRIu64 " IGMP and MLD reports snooped, which go on only to routers\n",
			summary->membership_reports);
	if (summary->chunks_reduced)
		fprintf(out, "  %" PRIu64 " chunks reduced\n", summary->chunks_reduced);
	runner_driver_print(out, "  ", summary->report);
}
