/*
 * The driver of a sweep that is a whole job on virtual time. The caller
 * owns the struct, fills its first part and calls sim_job_init. One thread.
 */
#pragma once

#include "reduce/perf/sweep.h"
#include "switch/offline/sim/counters.h"
#include "switch/offline/sim/link_changes.h"
#include "switch/offline/sim/progress.h"
#include "switch/offline/sim/rank.h"

struct sim_job {
	struct runner *runner;
	const struct pools *pools; /* the sim's, which are growing ones */
	const struct topology *topology;
	const char *topology_name;
	struct perf_traffic *traffic;
	struct link_changes *changes;
	bool strict; /* fail rather than fall back to the direct algorithm */

	struct sweep_driver driver;
	enum wire_algorithm algorithm; /* that runs */
	struct sim_rank *ranks;        /* by rank */
	uint32_t joined;               /* the ranks below this one have */
	struct wire_peer *directory;   /* one for all the ranks, which learn the same */
	struct round round;
	struct progress progress;
	struct remote_call first_store;
	bool has_stored;
	/* Of the present case. */
	uint64_t case_bytes, calls, wrong;
	bool timing;
	struct sim_counters untimed; /* as they stood when timing began */
};

/* The algorithm that the job starts with. */
enum wire_algorithm sim_job_algorithm(const struct perf_traffic *traffic);
bool sim_job_wants_tree(const struct perf_traffic *traffic);

bool sim_job_init(struct sim_job *job, struct error *err);
/* Before its sim is destroyed. */
void sim_job_free(struct sim_job *job);

/* These serve the job's own driver, and a workload's. The job's id follows from its `name`. */
bool sim_job_start_joining(struct sim_job *job, const char *name, const char *tree,
			   struct error *err);
bool sim_job_finish_joining(struct sim_job *job, struct error *err);
/* Lets the last acknowledgements arrive. */
void sim_job_pause(struct sim_job *job);
/* False once the fabric has run out of memory for packets. */
bool sim_job_has_buffers(const struct sim_job *job, struct error *err);
/* Explains why that rank's member has failed. Returns false. */
bool sim_job_report_failure(struct sim_job *job, uint32_t rank, struct error *err);
