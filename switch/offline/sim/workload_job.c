#include "switch/offline/sim/workload_job.h"

#include <stdlib.h>

#include "control/topology/calibration.h"
#include "reduce/perf/workload/call_traffic.h"

/* A call of all the ranks of a group. It is used again, since its test data take time to make. */
struct sim_call {
	SLIST_ENTRY(sim_call) link;
	struct sim_workload *sim;
	uint32_t call; /* WORKLOAD_NONE while it is idle */
	struct call_traffic traffic;
	struct round round;
	struct sim_rank ranks[]; /* by position */
};

struct sim_communicator {
	struct sim_job job;
	struct call_traffic
		traffic; /* tells the job its size, its hosts and whether it wants a tree */
	uint16_t *hosts;
	SLIST_HEAD(, sim_call) calls;
};

static struct sim_workload *sim_of(struct workload_driver *driver)
{
	return CONTAINER_OF(driver, struct sim_workload, driver);
}

static uint64_t now_ns(const struct sim_workload *sim)
{
	return runner_now_ns(sim->model.runner);
}

static bool start_joining(struct sim_workload *sim, uint32_t number, struct error *err)
{
	const struct workload *workload = sim->run->workload;
	const struct workload_communicator *planned = &workload->communicators[number];
	const struct workload_group *group = &workload->groups[planned->group];
	const struct call_shape any = {.pattern = planned->can_use_tree ? PERF_BARRIER
									: PERF_ALLTOALL};
	struct sim_communicator *own = &sim->communicators[number];
	char tree[NAME_SIZE];

	if (!call_traffic_init(&own->traffic, &sim->run->perf, &any, group->size, err))
		return false;
	if (!(own->hosts = calloc(group->size, sizeof(*own->hosts))))
		return error_set(err, "no memory for the ranks");
	for (uint32_t position = 0; position < group->size; position++)
		own->hosts[position] = sim->run->hosts[group->ranks[position]];
	own->traffic.traffic.hosts = own->hosts;
	own->traffic.options.timeout_ns = workload_timeout_ns(workload, &sim->run->perf);
	own->job = sim->model;
	own->job.traffic = &own->traffic.traffic;
	own->job.strict &= planned->number == 0;
	workload_name_tree(workload, number, 0, tree);
	return sim_job_init(&own->job, err) &&
	       sim_job_start_joining(&own->job, workload->jobs[group->job].name, tree, err);
}

static bool finish_joining(struct sim_workload *sim, uint32_t number, struct error *err)
{
	const struct workload *workload = sim->run->workload;
	struct sim_communicator *own = &sim->communicators[number];

	if (!sim_job_finish_joining(&own->job, err))
		return error_wrap(
			err, "%s",
			workload_group_text(workload, workload->communicators[number].group).text);

	const struct member *first = runner_rank_peek(own->job.ranks->runner_rank);

	own->traffic.traffic.order = member_fold_order(first);
	if (workload->communicators[number].number && member_fallback_text(first))
		schedule_merge(sim->schedule, number);
	return true;
}

/* Of the communicators that have this number in their groups. */
static bool join_wave(struct sim_workload *sim, uint32_t wave, struct error *err)
{
	const struct workload *workload = sim->run->workload;

	for (uint32_t i = 0; i < workload->communicator_count; i++)
		if (workload->communicators[i].number == wave && !start_joining(sim, i, err))
			return false;
	for (uint32_t i = 0; i < workload->communicator_count; i++)
		if (workload->communicators[i].number == wave && !finish_joining(sim, i, err))
			return false;
	return true;
}

static bool join(struct workload_driver *driver, struct schedule *schedule,
		 struct workload_result *result, struct error *err)
{
	struct sim_workload *sim = sim_of(driver);
	const struct workload *workload = sim->run->workload;

	result->run = (struct report_run){
		.transport = "virtual",
		.topology = sim->model.topology_name,
		.calibration = calibration_to_json(&sim->model.topology->calibration),
		.mtu = sim->model.topology->mtu,
		.algorithm = sim->run->perf.algo,
	};
	sim->schedule = schedule;
	sim->communicators = calloc(workload->communicator_count + 1, sizeof(*sim->communicators));
	sim->calls = calloc(workload->call_count + 1, sizeof(struct sim_call *));
	if (!sim->communicators || !sim->calls)
		return error_set(err, "no memory for the ranks");
	manager_allow_jobs(runner_manager(sim->model.runner), workload->communicator_count);
	for (uint32_t wave = 0; wave < GROUP_COMMUNICATORS_MAX; wave++)
		if (!join_wave(sim, wave, err))
			return false;
	sim_job_pause(&sim->model);
	return true;
}

static void end_rank(struct round *round, struct sim_rank *rank)
{
	struct sim_call *call = CONTAINER_OF(round, struct sim_call, round);
	struct sim_workload *sim = call->sim;

	if (round->failed) {
		sim->failed = sim->failed ?: call;
		return;
	}
	schedule_end_call(sim->schedule,
			  workload_call_action(sim->run->workload, call->call, rank - call->ranks),
			  now_ns(sim));
	if (round->unfinished)
		return;
	sim->wrong += round->wrong;
	sim->calls[call->call] = NULL;
	call->call = WORKLOAD_NONE;
}

static struct sim_call *find_idle_call(struct sim_workload *sim, struct sim_communicator *own,
				       const struct call_shape *shape, struct error *err)
{
	uint32_t size = own->traffic.traffic.ranks;
	struct sim_call *call;

	SLIST_FOREACH(call, &own->calls, link)
		if (call->call == WORKLOAD_NONE && call_traffic_suits(&call->traffic, shape))
			return call;
	if (!(call = calloc(1, sizeof(*call) + size * sizeof(*call->ranks)))) {
		error_format(err, "no memory for a call");
		return NULL;
	}
	SLIST_INSERT_HEAD(&own->calls, call, link);
	call->sim = sim;
	for (uint32_t position = 0; position < size; position++)
		call->ranks[position].runner_rank = own->job.ranks[position].runner_rank;
	if (!call_traffic_init(&call->traffic, &sim->run->perf, shape, size, err))
		return NULL;
	call->traffic.traffic.hosts = own->hosts;
	call->traffic.traffic.order = own->traffic.traffic.order;
	return call;
}

/* When its first rank starts it. */
static bool open_call(struct sim_workload *sim, uint32_t number, struct error *err)
{
	const struct call_shape *shape = &sim->run->workload->calls[number].shape;
	struct sim_call *call = find_idle_call(
		sim, &sim->communicators[schedule_communicator(sim->schedule, number)], shape, err);

	if (!call)
		return false;
	call->call = number;
	call_traffic_set(&call->traffic, shape);
	call_traffic_vary(&call->traffic, number, sim->iteration);
	call->round = (struct round){.runner = sim->model.runner,
				     .plan = call->traffic.options.rounds,
				     .unfinished = call->traffic.traffic.ranks,
				     .rank_ended = end_rank};
	sim->calls[number] = call;
	return true;
}

static bool start_calls(struct sim_workload *sim, struct error *err)
{
	for (uint32_t next;
	     (next = schedule_next_call(sim->schedule, now_ns(sim))) != WORKLOAD_NONE;) {
		const struct workload_action *action = &sim->run->workload->actions[next];

		if (!sim->calls[action->call] && !open_call(sim, action->call, err))
			return false;

		struct sim_call *call = sim->calls[action->call];
		struct sim_rank *rank = &call->ranks[action->position];

		if (!sim_rank_prepare(rank, &call->traffic.traffic, action->position, err))
			return false;
		sim_rank_start(rank, &call->round);
	}
	return true;
}

static bool needs_driver(void *context)
{
	struct sim_workload *sim = context;
	uint32_t actions = sim->run->workload->action_count;

	if (progress_is_due(&sim->progress))
		progress_show(
			&sim->progress, "iteration %" PRIu64 " of %" PRIu64 ": %d%% of the steps",
			sim->iteration + 1, sim->run->perf.warmups + sim->run->perf.iterations,
			(int)(100.0 * (actions - sim->schedule->unfinished) / actions));
	return !sim->schedule->unfinished || schedule_deadline(sim->schedule) < sim->deadline_ns ||
	       sim->failed || pools_are_starved(sim->model.pools);
}

static bool report_failure(struct sim_workload *sim, struct error *err)
{
	const struct sim_call *call = sim->failed;
	uint32_t position = call->round.failed - call->ranks;

	sim_job_report_failure(
		&sim->communicators[schedule_communicator(sim->schedule, call->call)].job, position,
		err);
	return workload_wrap_step(sim->run->workload,
				  workload_call_action(sim->run->workload, call->call, position),
				  err);
}

/* A call that stands still fails by itself, so this needs no deadline of its own. */
static bool run_schedule(struct sim_workload *sim, struct error *err)
{
	schedule_start(sim->schedule, now_ns(sim));
	while (start_calls(sim, err)) {
		if (sim->failed)
			return report_failure(sim, err);
		if (!sim_job_has_buffers(&sim->model, err))
			return false;
		if (!sim->schedule->unfinished)
			return true;
		sim->deadline_ns = schedule_deadline(sim->schedule);
		runner_run(sim->model.runner, MIN(sim->deadline_ns, now_ns(sim) + NS_PER_S),
			   needs_driver, sim);
	}
	return false;
}

static struct sim_counters read_counters(const struct sim_workload *sim)
{
	struct sim_counters counters = {0};

	for (uint32_t i = 0; i < sim->run->workload->communicator_count; i++) {
		const struct sim_job *job = &sim->communicators[i].job;

		for (uint32_t rank = 0; rank < job->traffic->ranks; rank++)
			sim_counters_add_rank(&counters, job->ranks[rank].runner_rank);
	}
	sim_counters_add_nodes(&counters, runner_fabric(sim->model.runner),
			       sim->model.topology->node_count);
	return counters;
}

static bool iterate(struct workload_driver *driver, uint64_t iteration, int64_t *time_ns,
		    struct error *err)
{
	struct sim_workload *sim = sim_of(driver);
	bool is_first = time_ns && !sim->timing, ran;
	uint64_t start_ns = now_ns(sim);

	sim->iteration = iteration;
	if (is_first) {
		sim->timing = true;
		sim->untimed = read_counters(sim);
		runner_start_script(sim->model.runner, start_ns);
	}
	if (is_first && sim->sampler)
		sampler_start(sim->sampler, 0, &sim->schedule->unfinished);
	ran = run_schedule(sim, err);
	progress_clear(&sim->progress);
	if (is_first && sim->sampler)
		sampler_stop(sim->sampler, now_ns(sim) - start_ns, !ran);
	if (time_ns)
		*time_ns = now_ns(sim) - start_ns;
	if (ran)
		sim_job_pause(&sim->model);
	return ran;
}

static int64_t note_algorithm(const struct sim_workload *sim, uint32_t number)
{
	const struct workload *workload = sim->run->workload;
	const struct member *first =
		runner_rank_peek(sim->communicators[number].job.ranks->runner_rank);

	if (sim->schedule->carriers[number] != number)
		return ALGORITHM_UNUSED;
	if (member_fallback_text(first))
		fprintf(stderr, "sumwire sim: %s fell back to the direct algorithm: %s\n",
			workload_group_text(workload, workload->communicators[number].group).text,
			member_fallback_text(first));
	return member_stats(first).algorithm;
}

static bool summarize(struct workload_driver *driver, struct workload_result *result,
		      struct error *err UNUSED)
{
	struct sim_workload *sim = sim_of(driver);
	struct sim_counters counters = read_counters(sim);

	for (uint32_t i = 0; i < sim->run->workload->communicator_count; i++)
		result->algorithms[i] = note_algorithm(sim, i);
	result->counts.wrong = sim->wrong;
	sim_counters_report(&sim->untimed, &counters, &result->counts);
	return true;
}

void sim_workload_init(struct sim_workload *sim, const struct sim_job *model,
		       const struct variant_run *run, struct sampler *sampler)
{
	*sim = (struct sim_workload){.driver = {join, iterate, summarize, SCHEDULE_ALL_RANKS},
				     .model = *model,
				     .run = run,
				     .sampler = sampler};
	progress_init(&sim->progress);
}

void sim_workload_free(struct sim_workload *sim)
{
	for (uint32_t i = 0; sim->communicators && i < sim->run->workload->communicator_count;
	     i++) {
		struct sim_communicator *own = &sim->communicators[i];
		struct sim_call *call;

		sim_job_free(&own->job);
		while ((call = SLIST_FIRST(&own->calls))) {
			SLIST_REMOVE_HEAD(&own->calls, link);
			for (uint32_t position = 0; position < own->traffic.traffic.ranks;
			     position++)
				sim_rank_free(&call->ranks[position]);
			call_traffic_free(&call->traffic);
			free(call);
		}
		call_traffic_free(&own->traffic);
		free(own->hosts);
	}
	free(sim->communicators);
	free(sim->calls);
}
