#include "reduce/perf/measure.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "reduce/perf/file.h"

static struct measure *measure_of(struct sweep_driver *driver)
{
	return CONTAINER_OF(driver, struct measure, driver);
}

static bool gather(const struct measure *measure, int64_t *values, size_t count, enum sumwire_op op,
		   struct error *err)
{
	return library_gather(measure->comm, values, count, op, err);
}

/* Even a rank that cannot take part joins, so that it can tell the others why. */
static bool join(struct sweep_driver *driver, struct report_run *run, struct error *err)
{
	struct measure *measure = measure_of(driver);
	const struct perf_traffic *traffic = measure->traffic;
	struct sumwire_options how = library_options(traffic->options);
	struct sumwire_stats stats;

	run->tree = measure->tree;
	if (!library_check(
		    sumwire_open(&measure->comm, run->tree, measure->rank, traffic->ranks, &how),
		    err))
		return false;
	stats = library_stats(measure->comm);
	run->transport = stats.transport;
	run->order = library_fetch_order(measure->comm, traffic->ranks, measure->order);
	run->lanes = stats.lanes;
	run->mtu = stats.mtu;
	wire_algorithm_parse(stats.algorithm, &run->algorithm, err);
	if (strcmp(stats.transport, "udp") == 0 && stats.rx_capacity < stats.lanes)
		fprintf(stderr,
			"sumwire-perf: rank %u can hold %" PRIu64 " results of %u in flight, so "
			"some may be sent twice; raise net.core.rmem_max or lower --lanes\n",
			measure->rank, stats.rx_capacity, stats.lanes);
	return buffers_check_memory(traffic->options, err);
}

/* Only a broadcast's root has a file, and tells the others how long it is. */
static bool load(struct sweep_driver *driver, uint64_t *bytes, struct error *err)
{
	struct measure *measure = measure_of(driver);
	const struct perf_options *options = measure->traffic->options;
	bool broadcast = options->pattern == PERF_BROADCAST;

	*bytes = 0;
	if ((!broadcast || measure->rank == options->root) &&
	    !(measure->file =
		      file_read(options->input, measure->rank, options->first_type, bytes, err)))
		return false;
	return !broadcast || gather(measure, (int64_t *)bytes, 1, SUMWIRE_MAX, err);
}

static bool prepare(struct sweep_driver *driver, struct error *err)
{
	struct measure *measure = measure_of(driver);
	const struct buffers *buffers = &measure->buffers;

	measure->totals = (struct library_totals){0};
	measure->rx_bytes = 0;
	if (!library_check(remote_caller_close(&measure->remote), err) ||
	    !buffers_prepare(&measure->buffers, measure->traffic, measure->rank, err))
		return false;
	if (measure->traffic->pattern->is_remote &&
	    !library_check(remote_caller_open(&measure->remote, buffers, measure->comm), err))
		return false;
	/* Calls that are not checked all take this input. */
	if (!measure->traffic->options->checks && !measure->file)
		share_read(&buffers->share, 0, buffers->input, buffers->share.input_bytes);
	return true;
}

static enum sumwire_result call(struct measure *measure, struct perf_rounds rounds)
{
	if (measure->traffic->pattern->is_remote)
		return remote_caller_call(&measure->remote, rounds.calls, rounds.depth);
	return buffers_call(&measure->buffers, measure->comm, rounds.calls, rounds.depth);
}

/* Such a rank makes no call, and does its part while it waits in the barrier that follows. */
static bool is_only_target(const struct measure *measure)
{
	const struct perf_traffic *traffic = measure->traffic;

	return traffic->pattern->is_remote && traffic->pattern->rooted &&
	       measure->rank != traffic->root;
}

/* The barriers keep a rank that fills or checks from taking a core from one that is being timed. */
static bool time_round(struct measure *measure, int64_t *time_ns, struct error *err)
{
	if (!library_check(sumwire_barrier(measure->comm), err))
		return false;

	struct sumwire_stats before = library_stats(measure->comm);
	uint64_t start_ns = clock_now_ns();
	enum sumwire_result result = call(measure, perf_round(measure->traffic->options, time_ns));
	uint64_t end_ns = clock_now_ns();
	struct sumwire_stats after = library_stats(measure->comm);

	if (!library_check(result, err) || !library_check(sumwire_barrier(measure->comm), err))
		return false;
	if (is_only_target(measure))
		after = library_stats(measure->comm);
	if (time_ns) {
		*time_ns = end_ns - start_ns;
		measure->totals.time_ns += *time_ns;
		measure->rx_bytes += after.rx_bytes - before.rx_bytes;
		library_count(&measure->totals, &before, &after);
	}
	return true;
}

static bool compare_ranks(struct measure *measure, struct error *err)
{
	uint64_t digest = file_digest(measure->buffers.output, measure->buffers.share.output_bytes);
	int64_t highest = digest;

	if (!gather(measure, &highest, 1, SUMWIRE_MAX, err))
		return false;
	measure->totals.wrong += (uint64_t)highest != digest;
	return true;
}

static bool iterate(struct sweep_driver *driver, int64_t *time_ns, struct error *err)
{
	struct measure *measure = measure_of(driver);
	const struct buffers *buffers = &measure->buffers;
	const struct share *share = &buffers->share;
	const struct perf_options *options = measure->traffic->options;

	if (measure->file)
		memcpy(buffers->input, measure->file, share->input_bytes);
	else if (options->checks)
		share_read(share, 0, buffers->input, share->input_bytes);
	if (options->checks && measure->traffic->pattern->updates)
		share_read_held(share, 0, buffers->output, share->output_bytes);
	if (!time_round(measure, time_ns, err))
		return false;
	if (time_ns ? !perf_checks_rounds(options) : !options->checks)
		return true;
	if (options->input)
		return !measure->traffic->pattern->same_output || compare_ranks(measure, err);
	measure->totals.wrong += share_compare(share, 0, buffers->output, share->output_bytes);
	if (options->pattern == PERF_ATOMIC)
		measure->totals.wrong += !share_was_held(share, &measure->remote.previous);
	return true;
}

static bool gather_totals(const struct measure *measure, struct report_totals *totals,
			  struct error *err)
{
	int64_t own_ns = measure->totals.time_ns;

	*totals = (struct report_totals){measure->rank ? 0 : own_ns, own_ns, own_ns, own_ns};
	return measure->traffic->options->average == PERF_AVERAGE_DEFAULT ||
	       (gather(measure, &totals->rank_0_ns, 1, SUMWIRE_SUM, err) &&
		gather(measure, &totals->sum_ns, 1, SUMWIRE_SUM, err) &&
		gather(measure, &totals->least_ns, 1, SUMWIRE_MIN, err) &&
		gather(measure, &totals->most_ns, 1, SUMWIRE_MAX, err));
}

static bool summarize(struct sweep_driver *driver, int64_t *times_ns, struct report_row *row,
		      struct error *err)
{
	const struct measure *measure = measure_of(driver);
	const struct perf_rounds *rounds = &measure->traffic->options->rounds;
	uint64_t calls = rounds->count * rounds->calls;
	struct library_totals all = measure->totals;
	int64_t rx_bytes = measure->rx_bytes, algorithm;

	wire_algorithm_parse(all.algorithm, &row->algorithm, err);
	algorithm = is_only_target(measure) ? 0 : row->algorithm;
	if (!gather(measure, times_ns, rounds->count, SUMWIRE_MAX, err) ||
	    !gather_totals(measure, &row->totals, err) ||
	    !gather(measure, &all.tx_bytes, 1, SUMWIRE_MAX, err) ||
	    !gather(measure, &rx_bytes, 1, SUMWIRE_MAX, err) ||
	    !gather(measure, &algorithm, 1, SUMWIRE_MAX, err) ||
	    !gather(measure, all.events, REPORT_EVENT_COUNT, SUMWIRE_SUM, err) ||
	    !gather(measure, &all.saturated, 1, SUMWIRE_SUM, err) ||
	    !gather(measure, &all.wrong, 1, SUMWIRE_SUM, err))
		return false;
	row->algorithm = algorithm;
	/* A faulty switch could also have reduced the count of wrong results wrongly. */
	row->wrong = MAX(all.wrong, measure->totals.wrong);
	row->saturated = all.saturated;
	row->tx_bytes_per_host = (all.tx_bytes + calls / 2) / calls;
	row->rx_bytes_per_host = (rx_bytes + calls / 2) / calls;
	memcpy(row->events, all.events, sizeof(row->events));
	return true;
}

static bool save(struct sweep_driver *driver, struct error *err)
{
	const struct measure *measure = measure_of(driver);

	return share_save(&measure->buffers.share, measure->buffers.output, err);
}

void measure_init(struct measure *measure, const struct perf_traffic *traffic, uint32_t rank)
{
	*measure = (struct measure){
		.driver = {join, load, prepare, iterate, summarize, save},
		.traffic = traffic,
		.rank = rank,
	};
	/* By default a job has a name of its own, so that jobs can run side by side. */
	if (traffic->options->tree)
		name_copy(measure->tree, traffic->options->tree);
	else
		snprintf(measure->tree, NAME_SIZE, "perf-%08" PRIx32, library_run_id());
}

void measure_free(struct measure *measure)
{
	sumwire_close(measure->comm);
	buffers_free(&measure->buffers);
	free(measure->file);
}
