#include "switch/offline/sim/job.h"

#include <stdlib.h>

#include "base/rng.h"
#include "base/units.h"
#include "control/topology/calibration.h"
#include "reduce/perf/file.h"

#define TIMEOUT_MAX_NS (UINT64_C(1) << 60)
/* How long after their timeout to wait for the ranks to fail, since their errors name the cause. */
#define GRACE_NS (10 * NS_PER_S)
/* Between iterations, for the last acknowledgements. */
#define PAUSE_NS (100 * NS_PER_US)

static struct sim_job *job_of(struct sweep_driver *driver)
{
	return CONTAINER_OF(driver, struct sim_job, driver);
}

static uint64_t timeout_ns(const struct sim_job *job)
{
	uint64_t given_ns = job->traffic->options->timeout_ns;

	return given_ns ? MIN(given_ns, TIMEOUT_MAX_NS) : PERF_TIMEOUT_DEFAULT_NS;
}

static const struct member *member_of(const struct sim_job *job, uint32_t rank)
{
	return runner_rank_peek(job->ranks[rank].runner_rank);
}

static bool rank_error(const struct sim_job *job, uint32_t rank, const char *cause,
		       struct error *err)
{
	return error_set(err, "rank %u (%s): %s", rank,
			 job->topology->nodes[job->traffic->hosts[rank]].name, cause);
}

static bool run_for(struct sim_job *job, uint64_t duration_ns, bool (*done)(void *job))
{
	return runner_run(job->runner, runner_now_ns(job->runner) + duration_ns, done, job);
}

/* The first rank that failed while the switch still reached it, or the number of ranks. */
static uint32_t find_informed_failure(const struct sim_job *job)
{
	uint32_t rank = 0;

	while (rank < job->traffic->ranks && (!member_fault(member_of(job, rank)) ||
					      member_fault_is_silence(member_of(job, rank))))
		rank++;
	return rank;
}

/* Also true once no rank is left that could fail. */
static bool has_informed_failure(void *context)
{
	const struct sim_job *job = context;
	bool is_waiting = false;

	for (uint32_t rank = 0; rank < job->traffic->ranks; rank++)
		is_waiting |= !member_fault(member_of(job, rank)) &&
			      member_is_waiting(member_of(job, rank));
	return !is_waiting || find_informed_failure(job) < job->traffic->ranks;
}

/* A rank that is cut off knows only that the switch is silent. The others are told the cause. */
bool sim_job_report_failure(struct sim_job *job, uint32_t rank, struct error *err)
{
	if (member_fault_is_silence(member_of(job, rank))) {
		run_for(job, timeout_ns(job) + GRACE_NS, has_informed_failure);
		if (find_informed_failure(job) < job->traffic->ranks)
			rank = find_informed_failure(job);
	}
	return rank_error(job, rank, member_fault_text(member_of(job, rank)), err);
}

/* An all-to-all needs neither a tree nor its order. */
enum wire_algorithm sim_job_algorithm(const struct perf_traffic *traffic)
{
	return traffic->pattern->kind == WIRE_ALLTOALL ? WIRE_ALGORITHM_RING
						       : traffic->options->algo;
}

bool sim_job_wants_tree(const struct perf_traffic *traffic)
{
	return sim_job_algorithm(traffic) == WIRE_ALGORITHM_SWITCH;
}

/* Logs a fallback once. It may happen at any time. */
static void note_algorithm(struct sim_job *job)
{
	const char *fallback = member_fallback_text(member_of(job, 0));

	if (!fallback || job->algorithm == WIRE_ALGORITHM_DIRECT)
		return;
	fprintf(stderr, "sumwire sim: falling back to the direct algorithm: %s\n", fallback);
	job->algorithm = WIRE_ALGORITHM_DIRECT;
}

bool sim_job_start_joining(struct sim_job *job, const char *name, const char *tree,
			   struct error *err)
{
	const struct topology *topology = job->topology;
	const struct perf_options *options = job->traffic->options;
	struct member_config config = {
		.job = hash_add(hash_text(name), topology->seed),
		.size = job->traffic->ranks,
		.mtu = topology->mtu,
		.lanes = options->lanes,
		.timeout_ns = timeout_ns(job),
		.no_saturate = options->no_saturate,
		.algorithm = job->algorithm,
		.strict = job->strict,
		.bypass = true,
		.shared_directory = job->directory,
	};

	name_copy(config.name, tree);
	for (; config.rank < config.size; config.rank++) {
		config.nonce = hash_add(hash_add(hash_text(tree), topology->seed), config.rank);
		job->ranks[config.rank].runner_rank = runner_rank_create(
			job->runner, job->traffic->hosts[config.rank], &config, err);
		if (!job->ranks[config.rank].runner_rank)
			return false;
	}
	return true;
}

/*
 * Also true if the next rank has failed. It runs at every time step, so it resumes where it
 * stopped.
 */
static bool all_joined(void *context)
{
	struct sim_job *job = context;

	if (progress_is_due(&job->progress))
		progress_show(&job->progress, "%u of %u ranks have joined", job->joined,
			      job->traffic->ranks);
	while (job->joined < job->traffic->ranks &&
	       member_state(member_of(job, job->joined)) == MEMBER_READY)
		job->joined++;
	return job->joined == job->traffic->ranks || member_fault(member_of(job, job->joined));
}

bool sim_job_finish_joining(struct sim_job *job, struct error *err)
{
	bool answered = run_for(job, timeout_ns(job) + GRACE_NS, all_joined);

	progress_clear(&job->progress);
	if (!answered)
		return rank_error(job, job->joined, "it could not join", err);
	return job->joined == job->traffic->ranks || sim_job_report_failure(job, job->joined, err);
}

void sim_job_pause(struct sim_job *job)
{
	run_for(job, PAUSE_NS, NULL);
}

bool sim_job_has_buffers(const struct sim_job *job, struct error *err)
{
	return !pools_are_starved(job->pools) ||
	       error_set(err,
			 "no memory for more packets; allow more address space (ulimit -v), or "
			 "try a smaller size");
}

static bool join(struct sweep_driver *driver, struct report_run *run, struct error *err)
{
	struct sim_job *job = job_of(driver);
	const char *tree = job->traffic->options->tree;
	struct member_stats stats;

	run->tree = tree ? tree : "sim";
	run->topology = job->topology_name;
	run->calibration = calibration_to_json(&job->topology->calibration);
	if (!sim_job_start_joining(job, run->tree, run->tree, err) ||
	    !sim_job_finish_joining(job, err))
		return false;
	note_algorithm(job);
	stats = member_stats(member_of(job, 0));
	run->transport = "virtual";
	run->order = member_fold_order(member_of(job, 0));
	run->lanes = stats.lanes;
	run->mtu = stats.mtu;
	run->algorithm = job->algorithm;
	sim_job_pause(job);
	return true;
}

static bool load(struct sweep_driver *driver, uint64_t *bytes, struct error *err)
{
	struct sim_job *job = job_of(driver);
	const struct perf_options *options = job->traffic->options;
	uint32_t first = options->pattern == PERF_BROADCAST ? options->root : 0;
	uint32_t end = options->pattern == PERF_BROADCAST ? first + 1 : job->traffic->ranks;

	for (uint32_t rank = first; rank < end; rank++) {
		uint64_t length;

		job->ranks[rank].input =
			file_read(options->input, rank, options->first_type, &length, err);
		if (!job->ranks[rank].input)
			return false;
		if (rank > first && length != *bytes)
			return error_set(err,
					 "--input: the files differ in length: rank 0 has %" PRIu64
					 " bytes and rank %u has %" PRIu64,
					 *bytes, rank, length);
		*bytes = length;
	}
	return true;
}

static void note_stored(struct remote_call *call, enum wire_fault fault UNUSED)
{
	CONTAINER_OF(call, struct sim_job, first_store)->has_stored = true;
}

static bool is_stored(void *context)
{
	return ((struct sim_job *)context)->has_stored;
}

/* The first multimem operation places its tree, which no row is to time. */
static bool place_multimem_tree(struct sim_job *job, struct error *err)
{
	struct sim_rank *rank = job->ranks;

	job->first_store = (struct remote_call){REMOTE_MULTISTORE, .window = rank->window.remote.id,
						.done = note_stored};
	member_submit_remote(runner_rank_member(rank->runner_rank), &job->first_store,
			     runner_now_ns(job->runner));
	run_for(job, 2 * timeout_ns(job) + GRACE_NS, is_stored);
	if (member_fault(member_of(job, 0)))
		return sim_job_report_failure(job, 0, err);
	sim_job_pause(job);
	return true;
}

static bool prepare(struct sweep_driver *driver, struct error *err)
{
	struct sim_job *job = job_of(driver);
	const struct pattern *pattern = job->traffic->pattern;

	job->calls = job->wrong = 0;
	job->case_bytes = traffic_bytes(job->traffic);
	job->timing = false;
	for (uint32_t rank = 0; rank < job->traffic->ranks; rank++)
		if (!sim_rank_prepare(&job->ranks[rank], job->traffic, rank, err))
			return false;
	return !pattern->is_remote || !pattern->rooted || job->has_stored ||
	       place_multimem_tree(job, err);
}

static struct sim_counters read_counters(const struct sim_job *job)
{
	struct sim_counters counters = {0};

	for (uint32_t rank = 0; rank < job->traffic->ranks; rank++)
		sim_counters_add_rank(&counters, job->ranks[rank].runner_rank);
	sim_counters_add_nodes(&counters, runner_fabric(job->runner), job->topology->node_count);
	return counters;
}

static void start_timing(struct sim_job *job)
{
	job->timing = true;
	job->untimed = read_counters(job);
	for (struct sim_rank *rank = job->ranks; rank < job->ranks + job->traffic->ranks; rank++) {
		rank->untimed_tx_bytes = runner_rank_sent_bytes(rank->runner_rank);
		rank->untimed_rx_bytes = runner_rank_received_bytes(rank->runner_rank);
	}
	runner_start_script(job->runner, runner_now_ns(job->runner));
}

/* A tree delivers at the pace at which it reads. Between hosts, reading may be most of the work. */
static double share_done(const struct sim_job *job)
{
	const struct round *round = &job->round;
	bool counts_input = job->algorithm != WIRE_ALGORITHM_SWITCH;
	uint64_t all = round->output_bytes + counts_input * round->input_bytes;
	uint64_t done = round->written_bytes + counts_input * round->read_bytes;

	return all ? (double)MIN(done, all) / (double)all : 0;
}

static void show_round(struct sim_job *job)
{
	const struct perf_traffic *traffic = job->traffic;

	progress_show(&job->progress, "%s of %s, call %" PRIu64 " of %" PRIu64 ": %d%%",
		      traffic->pattern->name, units_size(job->case_bytes).text, job->calls,
		      traffic->options->warmups + traffic->options->rounds.count,
		      (int)(100 * share_done(job)));
}

/* Also true if there are calls to resubmit. */
static bool round_is_over(void *context)
{
	struct sim_job *job = context;

	if (progress_is_due(&job->progress))
		show_round(job);
	return job->round.unfinished == 0 || job->round.idle || job->round.failed ||
	       pools_are_starved(job->pools);
}

static bool run_round(struct sim_job *job, struct error *err)
{
	uint64_t progress = 0;
	uint32_t rank = 0;

	while (!run_for(job, timeout_ns(job) + GRACE_NS, round_is_over)) {
		uint64_t earlier = progress;

		progress = read_counters(job).progress;
		if (progress == earlier) {
			while (!job->ranks[rank].unfinished)
				rank++;
			return rank_error(job, rank,
					  "its call stands still, and so do all the others", err);
		}
	}
	if (!sim_job_has_buffers(job, err))
		return false;
	if (!job->round.failed)
		return true;
	return sim_job_report_failure(job, job->round.failed->share.rank, err);
}

static bool finish_round(struct sim_job *job, struct error *err)
{
	do {
		round_continue(&job->round);
		if (!run_round(job, err))
			return false;
	} while (job->round.unfinished);
	return true;
}

static uint64_t count_differing_outputs(const struct sim_job *job)
{
	const struct sim_rank *first = job->ranks;
	uint64_t count = 0;

	for (uint32_t rank = 1; rank < job->traffic->ranks; rank++)
		count += memcmp(first->output, job->ranks[rank].output,
				first->share.output_bytes) != 0;
	return count;
}

static bool iterate(struct sweep_driver *driver, int64_t *time_ns, struct error *err)
{
	struct sim_job *job = job_of(driver);
	const struct perf_traffic *traffic = job->traffic;
	uint64_t start_ns = runner_now_ns(job->runner);

	if (time_ns && !job->timing)
		start_timing(job);
	job->calls++;
	job->round = (struct round){.runner = job->runner,
				    .plan = perf_round(traffic->options, time_ns),
				    .unfinished = traffic->ranks};
	for (uint32_t rank = 0; rank < traffic->ranks; rank++)
		sim_rank_start(&job->ranks[rank], &job->round);
	if (!finish_round(job, err)) {
		progress_clear(&job->progress);
		return false;
	}
	note_algorithm(job);
	/* A call that delivers nothing, such as a barrier, lasts until its last rank returns. */
	if (time_ns)
		*time_ns = (job->round.delivered_ns ? job->round.delivered_ns
						    : runner_now_ns(job->runner)) -
			   start_ns;
	for (uint32_t rank = 0; time_ns && rank < traffic->ranks; rank++)
		job->ranks[rank].timed_ns += job->ranks[rank].ended_ns - start_ns;
	for (uint32_t rank = 0; rank < traffic->ranks; rank++)
		sim_rank_end(&job->ranks[rank]);
	job->wrong += job->round.wrong;
	if (traffic->options->input && traffic->options->checks && traffic->pattern->same_output)
		job->wrong += count_differing_outputs(job);
	sim_job_pause(job);
	return true;
}

static struct report_totals total_times(const struct sim_job *job)
{
	struct report_totals totals = {job->ranks->timed_ns, .least_ns = INT64_MAX};

	for (uint32_t rank = 0; rank < job->traffic->ranks; rank++) {
		int64_t own_ns = job->ranks[rank].timed_ns;

		totals.sum_ns += own_ns;
		totals.least_ns = MIN(totals.least_ns, own_ns);
		totals.most_ns = MAX(totals.most_ns, own_ns);
	}
	return totals;
}

static bool summarize(struct sweep_driver *driver, int64_t *times_ns UNUSED, struct report_row *row,
		      struct error *err UNUSED)
{
	struct sim_job *job = job_of(driver);
	const struct perf_rounds *rounds = &job->traffic->options->rounds;
	uint64_t calls = rounds->count * rounds->calls, sent = 0, received = 0;
	struct sim_counters counters = read_counters(job);

	for (struct sim_rank *rank = job->ranks; rank < job->ranks + job->traffic->ranks; rank++) {
		sent = MAX(sent,
			   runner_rank_sent_bytes(rank->runner_rank) - rank->untimed_tx_bytes);
		received = MAX(received, runner_rank_received_bytes(rank->runner_rank) -
						 rank->untimed_rx_bytes);
	}
	row->tx_bytes_per_host = (sent + calls / 2) / calls;
	row->rx_bytes_per_host = (received + calls / 2) / calls;
	row->totals = total_times(job);
	row->algorithm = member_stats(member_of(job, 0)).last_algorithm;
	row->wrong = job->wrong;
	progress_clear(&job->progress);
	sim_counters_report(&job->untimed, &counters, row);
	return true;
}

static bool save(struct sweep_driver *driver, struct error *err)
{
	const struct sim_job *job = job_of(driver);

	for (uint32_t rank = 0; rank < job->traffic->ranks; rank++)
		if (!share_save(&job->ranks[rank].share, job->ranks[rank].output, err))
			return false;
	return true;
}

bool sim_job_init(struct sim_job *job, struct error *err)
{
	job->driver = (struct sweep_driver){join, load, prepare, iterate, summarize, save};
	job->algorithm = sim_job_algorithm(job->traffic);
	progress_init(&job->progress);
	job->ranks = calloc(job->traffic->ranks, sizeof(*job->ranks));
	job->directory = calloc(job->traffic->ranks, sizeof(*job->directory));
	return (job->ranks && job->directory) || error_set(err, "no memory for the ranks");
}

void sim_job_free(struct sim_job *job)
{
	for (uint32_t rank = 0; job->ranks && rank < job->traffic->ranks; rank++) {
		if (job->ranks[rank].runner_rank)
			runner_rank_destroy(job->ranks[rank].runner_rank);
		sim_rank_free(&job->ranks[rank]);
	}
	free(job->directory);
	free(job->ranks);
}
