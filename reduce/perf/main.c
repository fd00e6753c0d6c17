/* sumwire-perf: one rank of a timed and checked collective (docs/perf-tool.md). */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/name.h"
#include "base/rng.h"
#include "base/units.h"
#include "reduce/perf/file.h"
#include "reduce/perf/measure.h"

#define EXIT_USAGE 2

static bool find_place(struct measure *measure, struct error *err)
{
	const char *rank_text = getenv("RANK"), *size_text = getenv("WORLD_SIZE");
	uint64_t rank, size;

	if (!rank_text || !size_text)
		return error_set(err,
				 "RANK and WORLD_SIZE are not both set; start every rank with "
				 "`sumwire lab run -- sumwire-perf ...`, or set them yourself");
	if (!units_parse_count(size_text, 1, SUMWIRE_RANKS_MAX, &size, err))
		return error_wrap(err, "WORLD_SIZE");
	if (!units_parse_count(rank_text, 0, size - 1, &rank, err))
		return error_wrap(err, "RANK");
	measure->rank = rank;
	measure->ranks = size;
	return true;
}

/* By default a job has a name of its own, so that jobs can run side by side. */
static void name_tree(const struct perf_options *options, char name[NAME_SIZE])
{
	const char *job = getenv("SUMWIRE_JOB");

	if (options->tree)
		name_copy(name, options->tree);
	else
		snprintf(name, NAME_SIZE, "perf-%08" PRIx32,
			 (uint32_t)(job && *job ? hash_text(job) : hash_mix(clock_now_ns())));
}

static bool join(struct measure *measure, struct report_run *run, struct error *err)
{
	const struct perf_options *options = measure->options;
	struct sumwire_options how = SUMWIRE_OPTIONS_INIT;
	struct sumwire_stats stats;

	how.timeout_ms = options->timeout_ns / NS_PER_MS + (options->timeout_ns % NS_PER_MS != 0);
	how.lanes = options->lanes;
	how.no_saturate = options->no_saturate;
	if (sumwire_open(&measure->comm, run->tree, measure->rank, measure->ranks, &how) !=
	    SUMWIRE_OK)
		return error_set(err, "%s", sumwire_last_error());
	sumwire_get_stats(measure->comm, &stats, sizeof(stats));
	run->transport = stats.transport;
	run->lanes = stats.lanes;
	run->mtu = stats.mtu;
	if (stats.rx_capacity < stats.lanes)
		fprintf(stderr,
			"sumwire-perf: rank %u can hold %" PRIu64 " results of %u in flight, so "
			"some may be sent twice; raise net.core.rmem_max or lower --lanes\n",
			measure->rank, stats.rx_capacity, stats.lanes);
	return true;
}

/* `report` is NULL on all ranks but the first. */
static bool run_cases(struct measure *measure, struct report *report, uint64_t *wrong,
		      struct error *err)
{
	const struct perf_options *options = measure->options;
	struct report_row row = {.what = perf_case_first(options)};

	if (options->input)
		row.what.size = measure->file_bytes;
	do {
		if (!measure_case(measure, &row, err))
			return false;
		*wrong += row.wrong;
		if (report)
			report_add(report, &row);
	} while (!options->input && perf_case_next(options, &row.what));
	return !options->output || file_write(options->output, measure->rank, measure->output,
					      measure->file_bytes, err);
}

static bool run_rank(struct measure *measure, struct error *err)
{
	char tree[NAME_SIZE];
	struct report_run run = {.tree = tree, .ranks = measure->ranks};
	struct report first_rank_report, *report = measure->rank == 0 ? &first_rank_report : NULL;
	uint64_t wrong = 0;
	bool ran;

	name_tree(measure->options, tree);
	/* Even a rank that cannot take part joins, so that it can tell the others why. */
	ran = join(measure, &run, err) && measure_prepare(measure, err);
	if (report)
		report_begin(report, measure->options, &run, stdout);
	ran = ran && run_cases(measure, report, &wrong, err);
	if (!ran)
		sumwire_abort(measure->comm, err->text);
	if (report)
		report_end(report, ran ? NULL : err->text);
	if (ran && (fflush(stdout) != 0 || ferror(stdout)))
		return error_set(err, "cannot write the report: %m");
	return ran && (wrong == 0 || error_set(err, "%" PRIu64 " results were wrong", wrong));
}

int main(int argc, char **argv)
{
	struct perf_options options;
	struct measure measure = {.options = &options};
	struct error err;
	bool passed;

	if (!perf_options_parse(&options, argc, argv, &err)) {
		fprintf(stderr, "sumwire-perf: %s; see sumwire-perf --help\n", err.text);
		return EXIT_USAGE;
	}
	if (options.help || options.version) {
		fputs(options.help ? perf_usage : "sumwire-perf " SUMWIRE_VERSION "\n", stdout);
		return EXIT_SUCCESS;
	}
	if (!find_place(&measure, &err)) {
		fprintf(stderr, "sumwire-perf: %s\n", err.text);
		return EXIT_USAGE;
	}
	passed = run_rank(&measure, &err);
	if (!passed)
		fprintf(stderr, "sumwire-perf: rank %u: %s\n", measure.rank, err.text);
	sumwire_close(measure.comm);
	measure_free(&measure);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
