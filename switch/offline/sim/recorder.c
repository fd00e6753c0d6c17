#include "switch/offline/sim/recorder.h"

#include <math.h>
#include <stdlib.h>

#include "control/report/bound/bound.h"

static struct recorder *recorder_of(struct sweep_driver *driver)
{
	return CONTAINER_OF(driver, struct recorder, driver);
}

/* Infinite where the links cut the hosts apart. */
static double bound_us(const struct recorder *recorder, enum wire_algorithm algorithm)
{
	const struct member *member = runner_rank_peek(recorder->job->ranks->runner_rank);
	const struct bound_job job = {algorithm, member_rank_config(member), member_path(member)};
	struct topology best = *recorder->job->topology;
	struct error unused;
	double time_ns;

	best.links = recorder->best_links;
	return bound_time(&best, recorder->job->traffic, &job, &time_ns, &unused)
		       ? time_ns / NS_PER_US
		       : INFINITY;
}

static void start_timing(struct recorder *recorder)
{
	const struct topology *topology = recorder->job->topology;

	recorder->timing = true;
	recorder->seen_changes = recorder->job->changes->next;
	memcpy(recorder->best_links, topology->links,
	       topology->link_count * sizeof(*topology->links));
	recorder->algorithm = recorder->job->algorithm;
	recorder->bound_us = bound_us(recorder, recorder->algorithm);
}

static void improve(struct link_params *best, const struct link_params *other)
{
	if (best->down)
		*best = *other;
	if (other->down)
		return;
	best->rate_bps =
		best->rate_bps && other->rate_bps ? MAX(best->rate_bps, other->rate_bps) : 0;
	best->delay_ns = MIN(best->delay_ns, other->delay_ns);
	best->loss = MIN(best->loss, other->loss);
}

static bool join(struct sweep_driver *driver, struct report_run *run, struct error *err)
{
	struct sweep_driver *inner = &recorder_of(driver)->job->driver;

	return inner->join(inner, run, err);
}

static bool load(struct sweep_driver *driver, uint64_t *bytes, struct error *err)
{
	struct sweep_driver *inner = &recorder_of(driver)->job->driver;

	return inner->load(inner, bytes, err);
}

static bool prepare(struct sweep_driver *driver, struct error *err)
{
	struct sweep_driver *inner = &recorder_of(driver)->job->driver;

	recorder_of(driver)->timing = false;
	return inner->prepare(inner, err);
}

static bool iterate(struct sweep_driver *driver, int64_t *time_ns, struct error *err)
{
	struct recorder *recorder = recorder_of(driver);
	struct sampler *sampler = recorder->sampler;
	struct sim_job *job = recorder->job;
	uint64_t start_ns = runner_now_ns(job->runner);
	bool is_first = time_ns && !recorder->timing, ran;

	if (is_first)
		start_timing(recorder);
	if (!is_first || !sampler)
		return job->driver.iterate(&job->driver, time_ns, err);
	sampler_start(sampler, isfinite(recorder->bound_us) ? recorder->bound_us * NS_PER_US : 0,
		      &job->round.unfinished);
	sampler->recording->bytes = traffic_bytes(job->traffic);
	ran = job->driver.iterate(&job->driver, time_ns, err);
	sampler_stop(sampler, ran ? (uint64_t)*time_ns : runner_now_ns(job->runner) - start_ns,
		     !ran);
	return ran;
}

static bool summarize(struct sweep_driver *driver, int64_t *times_ns, struct report_row *row,
		      struct error *err)
{
	struct recorder *recorder = recorder_of(driver);
	const struct link_changes *changes = recorder->job->changes;

	for (size_t i = recorder->seen_changes; i < changes->next; i++)
		improve(&recorder->best_links[changes->list[i].link].params,
			&changes->list[i].result);
	if (recorder->seen_changes < changes->next)
		recorder->bound_us = bound_us(recorder, recorder->algorithm);
	if (recorder->job->algorithm != recorder->algorithm)
		recorder->bound_us =
			fmin(recorder->bound_us, bound_us(recorder, recorder->job->algorithm));
	/* Calls in a row overlap, and the bound is of one alone. */
	row->bound_us =
		recorder->job->traffic->options->rounds.calls > 1 ? INFINITY : recorder->bound_us;
	return recorder->job->driver.summarize(&recorder->job->driver, times_ns, row, err);
}

static bool save(struct sweep_driver *driver, struct error *err)
{
	struct sweep_driver *inner = &recorder_of(driver)->job->driver;

	return inner->save(inner, err);
}

bool recorder_init(struct recorder *recorder, struct sim_job *job, struct sampler *sampler,
		   struct error *err)
{
	uint32_t links = job->topology->link_count;

	*recorder = (struct recorder){
		.driver = {join, load, prepare, iterate, summarize, save},
		.job = job,
		.sampler = sampler,
	};
	recorder->best_links = calloc(links, sizeof(*recorder->best_links));
	return recorder->best_links || error_set(err, "no memory to watch the links");
}

void recorder_free(struct recorder *recorder)
{
	free(recorder->best_links);
}
