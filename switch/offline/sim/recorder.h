/*
 * A sweep driver that wraps the job's own. It gives each row its bound, and for --report has the
 * first timed call of each case sampled. The caller owns the struct. One thread.
 */
#pragma once

#include "switch/offline/sim/job.h"
#include "switch/offline/sim/sampler.h"

struct recorder {
	struct sweep_driver driver;
	struct sim_job *job;
	enum wire_algorithm algorithm; /* when the timed calls began */
	/* Of the present case. */
	bool timing;
	struct topology_link *best_links; /* each at its best since timing began */
	size_t seen_changes;
	double bound_us;

	struct sampler *sampler; /* or NULL */
};

bool recorder_init(struct recorder *recorder, struct sim_job *job, struct sampler *sampler,
		   struct error *err);
void recorder_free(struct recorder *recorder);
