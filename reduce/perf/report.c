#include "reduce/perf/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/name.h"

#define HEADING "#%11s %12s %6s %6s %11s %11s %8s %8s %7s\n"

static const char *pattern_name(const struct perf_options *options)
{
	return options->pattern == PERF_BARRIER ? "barrier" : "allreduce";
}

static void print_heading(const struct report *report, const struct report_run *run)
{
	const struct perf_options *options = report->options;

	fprintf(report->out, "# %s%s on %u rank%s over %s: tree %s, %u lanes, MTU %u\n",
		pattern_name(options), options->in_place ? " in place" : "", run->ranks,
		run->ranks == 1 ? "" : "s", run->transport, run->tree, run->lanes, run->mtu);
	fprintf(report->out, "# iterations: %" PRIu64 " timed, after %" PRIu64 " to warm up\n#\n",
		options->iterations, options->warmups);
	fprintf(report->out, HEADING, "size", "count", "type", "redop", "time", "p99", "algbw",
		"busbw", "#wrong");
	fprintf(report->out, "#%11s %12s %25s %11s %8s %8s\n", "(B)", "(elements)", "(us)", "(us)",
		"(GB/s)", "(GB/s)");
	fflush(report->out);
}

void report_begin(struct report *report, const struct perf_options *options,
		  const struct report_run *run, FILE *out)
{
	*report = (struct report){.options = options, .out = out, .ranks = run->ranks};
	report->document = json_pack("{ss ss si ss* si si sI sb s[]}", "pattern",
				     pattern_name(options), "tree", run->tree, "ranks", run->ranks,
				     "transport", run->transport, "lanes", run->lanes, "mtu",
				     run->mtu, "iterations", (json_int_t)options->iterations,
				     "in_place", options->in_place, "results");
	if (!options->json && run->transport)
		print_heading(report, run);
}

static json_t *row_json(const struct report *report, const struct report_row *row)
{
	bool barrier = report->options->pattern == PERF_BARRIER;
	json_int_t count = perf_case_count(&row->what);
	json_int_t bytes = count * element_size(row->what.type);
	double algbw = row->time_us > 0 ? bytes / row->time_us / 1e3 : 0;
	/* nccl-tests' factor: what each link would have to carry if this were a ring. */
	double busbw = algbw * 2 * (report->ranks - 1) / report->ranks;

	/* clang-format off */
	return json_pack("{sI sI ss ss ss sf sf sf sf sI sI sI}",
			 "bytes", bytes,
			 "count", count,
			 "type", barrier ? "none" : element_type_name(row->what.type),
			 "op", barrier ? "none" : element_op_name(row->what.op),
			 "algo", "switch",
			 "time_us", row->time_us,
			 "p99_us", row->p99_us,
			 "algbw_gbytes_per_s", algbw,
			 "busbw_gbytes_per_s", busbw,
			 "wrong", (json_int_t)row->wrong,
			 "tx_bytes_per_host", (json_int_t)row->tx_bytes_per_host,
			 "retransmissions", (json_int_t)row->retransmissions);
	/* clang-format on */
}

static double number(const json_t *row, const char *key)
{
	return json_number_value(json_object_get(row, key));
}

static const char *text(const json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

void report_add(struct report *report, const struct report_row *row)
{
	json_t *value = row_json(report, row);

	report->wrong += row->wrong;
	if (report->options->json) {
		json_array_append_new(json_object_get(report->document, "results"), value);
		return;
	}
	fprintf(report->out, "%12.0f %12.0f %6s %6s %11.1f %11.1f %8.3f %8.3f %7.0f\n",
		number(value, "bytes"), number(value, "count"), text(value, "type"),
		text(value, "op"), number(value, "time_us"), number(value, "p99_us"),
		number(value, "algbw_gbytes_per_s"), number(value, "busbw_gbytes_per_s"),
		number(value, "wrong"));
	fflush(report->out);
	json_decref(value);
}

void report_end(struct report *report, const char *failure)
{
	if (failure) {
		struct error shown;

		error_format(&shown, "%s", failure);
		text_sanitize(shown.text); /* it may hold a file's name, which need not be UTF-8 */
		json_object_set_new(report->document, "error", json_string(shown.text));
	}
	if (report->options->json) {
		json_dumpf(report->document, report->out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
		fputc('\n', report->out);
	} else if (!failure) {
		fprintf(report->out, "# wrong elements: %" PRIu64 " %s\n", report->wrong,
			report->wrong ? "FAILED" : "OK");
	}
	json_decref(report->document);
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
