#include "reduce/perf/measure.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/rng.h"
#include "base/units.h"
#include "reduce/perf/file.h"

/* Of this rank, until they are gathered. */
struct totals {
	int64_t wrong, tx_bytes, retransmissions;
};

bool measure_prepare(struct measure *measure, struct error *err)
{
	const struct perf_options *options = measure->options;
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t bytes = options->pattern == PERF_BARRIER ? 0 : options->max_bytes;

	if (options->input) {
		measure->file = file_read(options->input, measure->rank, options->first_type,
					  &measure->file_bytes, err);
		if (!measure->file)
			return false;
		bytes = measure->file_bytes;
	}
	if (bytes * (options->in_place ? 1 : 2) < memory_bytes) {
		measure->input = malloc(bytes + 1);
		measure->output = options->in_place ? measure->input : malloc(bytes + 1);
		measure->times_ns = calloc(options->iterations, sizeof(*measure->times_ns));
	}
	return (measure->input && measure->output && measure->times_ns) ||
	       error_set(err,
			 "not enough memory for tensors of %s; use a smaller size or --in-place",
			 units_size(bytes).text);
}

void measure_free(struct measure *measure)
{
	if (measure->output != measure->input)
		free(measure->output);
	free(measure->input);
	free(measure->file);
	free(measure->times_ns);
}

static bool succeeded(enum sumwire_result result, struct error *err)
{
	return result == SUMWIRE_OK || error_set(err, "%s", sumwire_last_error());
}

static bool gather(const struct measure *measure, int64_t *values, size_t count, enum sumwire_op op,
		   struct error *err)
{
	return succeeded(sumwire_allreduce(measure->comm, values, values, count, SUMWIRE_I64, op),
			 err);
}

static enum sumwire_result call(const struct measure *measure, const struct perf_case *what)
{
	if (measure->options->pattern == PERF_BARRIER)
		return sumwire_barrier(measure->comm);
	return sumwire_allreduce(measure->comm, measure->input, measure->output,
				 perf_case_count(what), (enum sumwire_type)what->type,
				 (enum sumwire_op)what->op);
}

/* The barriers keep a rank that fills or checks from taking a core from one that is being timed. */
static bool time_call(const struct measure *measure, const struct perf_case *what, int64_t *time_ns,
		      struct totals *totals, struct error *err)
{
	struct sumwire_stats before, after;
	enum sumwire_result result;
	uint64_t start_ns;

	if (!succeeded(sumwire_barrier(measure->comm), err))
		return false;
	sumwire_get_stats(measure->comm, &before, sizeof(before));
	start_ns = clock_now_ns();
	result = call(measure, what);
	*time_ns = clock_now_ns() - start_ns;
	sumwire_get_stats(measure->comm, &after, sizeof(after));
	totals->tx_bytes += after.tx_bytes - before.tx_bytes;
	totals->retransmissions += after.retransmissions - before.retransmissions;
	return succeeded(result, err) && succeeded(sumwire_barrier(measure->comm), err);
}

/* Nobody knows what a file's result should be, but every rank must have the same. */
static bool compare_ranks(const struct measure *measure, struct totals *totals, struct error *err)
{
	uint64_t digest = 0;
	int64_t highest;

	for (uint64_t at = 0; at < measure->file_bytes; at += sizeof(digest)) {
		uint64_t word = 0;

		memcpy(&word, measure->output + at, MIN(sizeof(word), measure->file_bytes - at));
		digest = hash_add(digest, word);
	}
	highest = digest;
	if (!gather(measure, &highest, 1, SUMWIRE_MAX, err))
		return false;
	totals->wrong += (uint64_t)highest != digest;
	return true;
}

static bool iterate(struct measure *measure, const struct perf_case *what, int64_t *time_ns,
		    struct totals *totals, struct error *err)
{
	size_t bytes = perf_case_count(what) * element_size(what->type);
	uint64_t iteration = measure->iteration++;

	if (measure->file)
		memcpy(measure->input, measure->file, bytes);
	else
		tensor_read(&measure->own, iteration, 0, measure->input, bytes);
	if (!time_call(measure, what, time_ns, totals, err))
		return false;
	if (measure->file)
		return compare_ranks(measure, totals, err);
	totals->wrong += tensor_compare(&measure->expected, iteration, 0, measure->output, bytes);
	return true;
}

static bool summarize(const struct measure *measure, const struct totals *own,
		      struct report_row *row, struct error *err)
{
	uint64_t iterations = measure->options->iterations;
	struct totals all = *own;

	if (!gather(measure, measure->times_ns, iterations, SUMWIRE_MAX, err) ||
	    !gather(measure, &all.tx_bytes, 1, SUMWIRE_MAX, err) ||
	    !gather(measure, &all.retransmissions, 1, SUMWIRE_SUM, err) ||
	    !gather(measure, &all.wrong, 1, SUMWIRE_SUM, err))
		return false;
	report_set_times(row, measure->times_ns, iterations);
	/* The count came through the very switch that it accuses. */
	row->wrong = MAX(all.wrong, own->wrong);
	row->tx_bytes_per_host = (all.tx_bytes + iterations / 2) / iterations;
	row->retransmissions = all.retransmissions;
	return true;
}

bool measure_case(struct measure *measure, struct report_row *row, struct error *err)
{
	const struct perf_options *options = measure->options;
	struct tensor_spec spec = {row->what.type, row->what.op, measure->ranks};
	struct totals totals = {0};

	tensor_init_input(&measure->own, &spec, measure->rank);
	tensor_init_result(&measure->expected, &spec);
	for (uint64_t i = 0; i < options->warmups; i++)
		if (!iterate(measure, &row->what, &measure->times_ns[0], &totals, err))
			return false;
	totals = (struct totals){.wrong = totals.wrong};
	for (uint64_t i = 0; i < options->iterations; i++)
		if (!iterate(measure, &row->what, &measure->times_ns[i], &totals, err))
			return false;
	return summarize(measure, &totals, row, err);
}
