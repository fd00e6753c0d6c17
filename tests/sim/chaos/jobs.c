/* The jobs that a seed picks, and the life of each rank: start, call, close, end. */
#include <stdio.h>

#include "control/manager/reserve.h"
#include "tests/sim/chaos/chaos.h"

#define CLOSE_NS (2 * NS_PER_S) /* how long a closing rank stays for the others */

static void pick_ranks(struct job *job)
{
	struct run *run = job->run;
	struct rng *rng = &run->rng;
	const struct topology *topology = run->topology;
	uint64_t lateness_ns = PICK(rng, 0, 0, NS_PER_MS, 200 * NS_PER_MS);

	for (uint16_t i = 0; i < job->config.size; i++) {
		struct rank *rank = &job->ranks[i];

		*rank = (struct rank){.job = job, .index = i, .call_count = job->call_count};
		rank->node = between(rng, job->on_ports ? 0 : topology->switch_count,
				     topology->node_count - 1);
		rank->wake_ns = run_now_ns(run) + any_scale(rng, lateness_ns);
		rank->depth = PICK(rng, 1, 1, 2, CALLS_MAX);
		run_say(run, "  rank %u on %s", i, topology->nodes[rank->node].name);
	}
}

/* Now and then the program itself is at fault. */
static void pick_blunder(struct job *job)
{
	struct rng *rng = &job->run->rng;
	uint16_t rank = rng_below(rng, job->config.size), call = rng_below(rng, job->call_count);
	const struct script *script = &job->scripts[call];

	job->odd_rank = NOBODY;
	if (job->remote.bytes)
		return;
	if (rng_chance(rng, 0.04)) {
		job->ranks[rank].call_count = call;
		run_say(job->run, "  rank %u closes after %u calls", rank, call);
	} else if (rng_chance(rng, 0.04) && script->count && script->kind != WIRE_ALLTOALL &&
		   job->config.size > 1) {
		job->odd_rank = rank;
		job->odd_call = call;
		run_say(job->run, "  rank %u passes one element less in call %u", rank, call + 1);
	}
}

static void reserve(struct job *job)
{
	struct run *run = job->run;
	const char *hosts[RANKS_MAX];
	struct error err;

	for (unsigned i = 0; i < job->config.size; i++)
		hosts[i] = run->topology->nodes[job->ranks[i].node].name;
	job->reserved = manager_reserve(runner_manager(run->runner), job->config.name, hosts,
					job->config.size, job->config.lanes, &err);
	run_say(run, "  reserved: %s", job->reserved ? "yes" : err.text);
	if (!job->reserved && !(run->is_tight && strstr(err.text, "has room for")))
		run_fail(run, "a reservation is refused: %s", err.text);
}

static void pick_algorithm(struct member_config *config, struct rng *rng)
{
	uint64_t choice = rng_below(rng, 6);

	config->strict = choice < 2;
	if (choice == 5)
		config->algorithm = 1 + (config->job >> 2) % (WIRE_ALGORITHM_COUNT - 1);
}

static void pick_job(struct run *run, struct job *job)
{
	struct rng *rng = &run->rng;
	struct member_config *config = &job->config;

	job->run = run;
	snprintf(config->name, sizeof(config->name), "j%u", (unsigned)(job - run->jobs));
	config->job = rng_next(rng);
	config->size = PICK(rng, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6, RANKS_MAX);
	config->lanes = PICK(rng, 1, 2, 3, 4, 5, 8, 8, 9, 12, 16, 17, 0);
	config->inflight_bytes_max = config->job % 4 * WIRE_MTU_DEFAULT;
	config->timeout_ns =
		between(rng, 7, 9) * NS_PER_S + (run_has_stop(run) ? STOP_MAX_NS / 2 : 0);
	config->no_saturate = rng_chance(rng, 0.2);
	pick_algorithm(config, rng);
	job->call_count = between(rng, 1, CALLS_MAX);
	job->on_ports = !run->is_regular && rng_chance(rng, 0.25);
	job->think_ns = PICK(rng, 0, 0, 100 * NS_PER_US, 20 * NS_PER_MS);
	run_say(run, "job %s: %u lanes, %s%s", config->name, config->lanes,
		wire_algorithm_name(config->algorithm), config->strict ? ", strict" : "");
	pick_ranks(job);
	for (unsigned i = 0; i < job->call_count; i++)
		script_pick(&job->scripts[i], job);
	if (run_has_remote(run)) {
		job->scripts[job->call_count - 1] = (struct script){.kind = WIRE_BARRIER};
		remote_pick(job);
	}
	pick_blunder(job);
	oracle_find_shape(job);
	if (config->algorithm == WIRE_ALGORITHM_SWITCH && !job->on_ports && rng_chance(rng, 0.15))
		reserve(job);
}

void jobs_pick(struct run *run)
{
	run->job_count = PICK(&run->rng, 1, 1, 1, 2, JOBS_MAX);
	for (unsigned i = 0; i < run->job_count; i++)
		pick_job(run, &run->jobs[i]);
}

static void start(struct rank *rank)
{
	struct run *run = rank->job->run;
	struct member_config config = rank->job->config;
	struct error err;

	config.rank = rank->index;
	config.nonce = rng_next(&run->rng);
	config.mtu = rng_chance(&run->rng, 0.1) ? WIRE_MTU_MIN : run->topology->mtu;
	rank->process = runner_rank_create(run->runner, rank->node, &config, &err);
	if (!rank->process) {
		run_fail(run, "%s", err.text);
		return;
	}
	runner_rank_set_tap(rank->process, storm_tap, rank);
	rank->stage = RANK_CALLING;
	rank->born_ns = run_now_ns(run);
	if (rank->job->remote.bytes)
		remote_open(rank);
}

void rank_end(struct rank *rank)
{
	if (rank->process) {
		rank->job->run->tally->rejoins +=
			member_stats(runner_rank_peek(rank->process)).rejoins;
		runner_rank_destroy(rank->process);
	}
	for (unsigned i = 0; i < rank->submitted; i++)
		call_free(&rank->calls[i]);
	free(rank->remote);
	rank->remote = NULL;
	rank->process = NULL;
	rank->stage = RANK_GONE;
	rank->wake_ns = TIME_NEVER;
}

static void go_on_calling(struct rank *rank)
{
	struct job *job = rank->job;
	uint64_t now_ns = run_now_ns(job->run);

	rank->wake_ns = now_ns + any_scale(&job->run->rng, job->think_ns);
	if (rank->submitted - rank->returned == rank->depth ||
	    (rank->remote && !remote_go_on(rank))) {
		rank->wake_ns = TIME_NEVER;
	} else if (rank->submitted < rank->call_count) {
		call_submit(rank);
	} else {
		run_say(job->run, "%s rank %u closes", job->config.name, rank->index);
		member_close(runner_rank_member(rank->process), now_ns);
		rank->stage = RANK_CLOSING;
		rank->closing_ns = now_ns;
		if (rank->call_count < job->call_count)
			job->doomed_ns = now_ns;
	}
}

static void go_on_closing(struct rank *rank)
{
	struct job *job = rank->job;
	const struct member *member = runner_rank_peek(rank->process);
	uint64_t now_ns = run_now_ns(job->run), waited_ns = now_ns - rank->closing_ns;

	if (member_fault(member))
		verdict_on_fault(rank, now_ns);
	if (rank->returned == rank->submitted && waited_ns >= CLOSE_NS && !rank->gave_up_closing) {
		rank->gave_up_closing = true;
		job->doomed_ns = now_ns;
	}
	if (member_state(member) != MEMBER_CLOSED) {
		rank->wake_ns = now_ns + CLAMP(waited_ns / 2, 100 * NS_PER_US, 100 * NS_PER_MS);
		if (waited_ns < CLOSE_NS)
			rank->wake_ns = MIN(rank->wake_ns, rank->closing_ns + CLOSE_NS);
		return;
	}
	if (rank->returned < rank->submitted)
		run_fail(job->run, "%s rank %u has closed, but call %u never returned",
			 job->config.name, rank->index, rank->returned + 1);
	verdict_on_saturation(rank);
	run_say(job->run, "%s rank %u ends", job->config.name, rank->index);
	rank_end(rank);
}

uint64_t jobs_step(struct run *run)
{
	uint64_t next_ns = TIME_NEVER;

	for (struct job *job = run->jobs; job < run->jobs + run->job_count; job++)
		for (struct rank *rank = job->ranks; rank < job->ranks + job->config.size; rank++) {
			rank->wake_ns = MAX(rank->wake_ns, rank->stopped_ns);
			while (rank->wake_ns <= run_now_ns(run) && !run->failed)
				if (rank->stage == RANK_UNBORN)
					start(rank);
				else if (rank->stage == RANK_CALLING)
					go_on_calling(rank);
				else
					go_on_closing(rank);
			next_ns = MIN(next_ns, rank->wake_ns);
		}
	return next_ns;
}

bool jobs_are_over(const struct run *run)
{
	for (const struct job *job = run->jobs; job < run->jobs + run->job_count; job++)
		for (unsigned i = 0; i < job->config.size; i++)
			if (job->ranks[i].stage != RANK_GONE)
				return false;
	return true;
}
