#include "tests/sim/world.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>

#include "control/manager/view.h"
#include "control/topology/link.h"
#include "control/topology/load.h"

#define PATIENCE_NS (120 * NS_PER_S)

/* One set, large enough for every world: making pools takes longer than most tests. */
static struct pools pools;

void world_select(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
}

int world_start_dpdk(void **state UNUSED)
{
	const struct pool_sizes sizes = {24000, 48000, WIRE_MTU_DEFAULT};
	struct error err;

	if (!eal_start_quickly(&err) || !pools_create(&pools, &sizes, &err))
		fail_msg("%s", err.text);
	return 0;
}

int world_stop_dpdk(void **state UNUSED)
{
	pools_destroy(&pools);
	return rte_eal_cleanup();
}

const struct pools *world_pools(void)
{
	return &pools;
}

static struct topology *load(const char *source)
{
	char path[64];
	int fd = memfd_create("topology", 0);
	struct error err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (strchr(source, '\n') && dprintf(fd, "%s", source) > 0)
		source = path;

	struct topology *topology = topology_load(source, NULL, &err);

	close(fd);
	if (!topology)
		fail_msg("%s", err.text);
	return topology;
}

void world_open(struct world *world, const struct world_config *config)
{
	char preset[32];

	snprintf(preset, sizeof(preset), "star:hosts=%u", config->hosts);
	world_open_on(world, preset, config);
}

void world_open_on(struct world *world, const char *source, const struct world_config *config)
{
	struct topology *topology = load(source);
	struct error err;

	topology->seed = config->seed;
	if (config->mtu)
		topology->mtu = config->mtu;
	for (uint32_t i = 0; config->tree_buffers && i < topology->switch_count; i++)
		topology->nodes[i].tree_buffers = config->tree_buffers;
	for (uint32_t i = 0; i < topology->link_count; i++)
		topology->links[i].params = config->link;
	*world = (struct world){
		.topology = topology,
		.runner = runner_create(topology, &pools, &err),
		.rng = rng_seeded(config->seed, 1000),
		.free_frames = rte_mempool_avail_count(pools.frames),
		.free_small = rte_mempool_avail_count(pools.small),
	};
	assert_non_null(world->runner);
}

static void fail_on_tree(void *context UNUSED, const struct tree_view *tree)
{
	fail_msg("the manager still has tree %s", tree->name);
}

void world_close(struct world *world)
{
	struct error err;

	world_run(world, 11 * NS_PER_S);
	assert_true(manager_visit_trees(runner_manager(world->runner), fail_on_tree, NULL, &err));
	for (uint32_t node = 0; node < world->topology->node_count; node++) {
		struct node_status status = fabric_node_status(runner_fabric(world->runner), node);

		assert_int_equal(status.tree_buffers_reserved, 0);
		assert_int_equal(status.drops[DROP_NO_BUFFER], 0);
		for (unsigned class = 0; class < CLASS_COUNT; class ++)
			assert_int_equal(status.class_buffers_used[class], 0);
	}
	assert_int_equal(rte_mempool_avail_count(pools.frames), world->free_frames);
	assert_int_equal(rte_mempool_avail_count(pools.small), world->free_small);
	runner_destroy(world->runner);
	topology_free(world->topology);
}

uint64_t world_now_ns(const struct world *world)
{
	return runner_now_ns(world->runner);
}

void world_run(struct world *world, uint64_t duration_ns)
{
	runner_run(world->runner, world_now_ns(world) + duration_ns, NULL, NULL);
}

static void run_until(struct world *world, bool (*done)(void *context), void *context)
{
	if (!runner_run(world->runner, world_now_ns(world) + PATIENCE_NS, done, context))
		fail_msg("seed %" PRIu64 ": it hangs", world->topology->seed);
}

struct node_status world_switch(const struct world *world)
{
	return fabric_node_status(runner_fabric(world->runner), SWITCH);
}

void world_set_link(struct world *world, unsigned rank, struct link_params params)
{
	fabric_set_link(runner_fabric(world->runner), rank, &params, world_now_ns(world));
}

void world_set_up(struct world *world, const char *link, bool up)
{
	struct error err;
	uint32_t index;

	assert_true(topology_find_link(world->topology, link, &index, &err));
	world->topology->links[index].params.down = !up;
	fabric_set_link(runner_fabric(world->runner), index, &world->topology->links[index].params,
			world_now_ns(world));
}

uint32_t world_node(const struct world *world, const char *name)
{
	struct error err;
	uint32_t node;

	assert_true(topology_find_node(world->topology, name, &node, &err));
	return node;
}

void world_drop_tree(struct world *world, uint64_t epoch)
{
	struct node_command *order = malloc(sizeof(*order));
	struct staged_command staged;

	assert_non_null(order);
	*order = (struct node_command){.kind = COMMAND_ABORT, .node = SWITCH, .epoch = epoch};
	fabric_stage(&staged, order);
	fabric_apply(runner_fabric(world->runner), &staged, world_now_ns(world));
	fabric_unstage(&staged);
}

static void note_epoch(void *context, const struct tree_view *tree)
{
	struct tree_view *wanted = context;

	if (strcmp(tree->name, wanted->name) == 0)
		wanted->epoch = tree->epoch;
}

uint64_t world_epoch(struct world *world, const char *name)
{
	struct tree_view wanted = {.name = name};
	struct error err;

	assert_true(manager_visit_trees(runner_manager(world->runner), note_epoch, &wanted, &err));
	return wanted.epoch;
}

struct job job_define(struct world *world, const char *name, unsigned size)
{
	struct job job = {
		.world = world,
		.config = {.job = rng_next(&world->rng),
			   .size = size,
			   .mtu = world->topology->mtu,
			   .timeout_ns = 30 * NS_PER_S,
			   .strict = true},
	};

	name_copy(job.config.name, name);
	return job;
}

void job_start_rank(struct job *job, unsigned rank)
{
	struct member_config config = job->config;
	uint32_t first = job->world->topology->switch_count;
	uint32_t hosts = job->world->topology->node_count - first;
	uint32_t node =
		job->hosts ? world_node(job->world, job->hosts[rank]) : first + rank % hosts;
	struct error err;

	config.rank = rank;
	config.nonce = rng_next(&job->world->rng);
	job->ranks[rank] = runner_rank_create(job->world->runner, node, &config, &err);
	if (!job->ranks[rank])
		fail_msg("%s", err.text);
}

void job_start(struct job *job)
{
	for (unsigned rank = 0; rank < job->config.size; rank++)
		if (!job->ranks[rank])
			job_start_rank(job, rank);
}

const struct member *job_member(const struct job *job, unsigned rank)
{
	return runner_rank_peek(job->ranks[rank]);
}

static bool has_reached(const struct job *job, enum member_state state)
{
	for (unsigned rank = 0; rank < RANKS_MAX; rank++)
		if (job->ranks[rank] && member_state(job_member(job, rank)) < state)
			return false;
	return true;
}

static bool has_joined(void *job)
{
	return has_reached(job, MEMBER_READY);
}

static bool has_closed(void *job)
{
	return has_reached(job, MEMBER_CLOSED);
}

void job_join(struct job *job)
{
	job_start(job);
	run_until(job->world, has_joined, job);
	for (unsigned rank = 0; rank < job->config.size; rank++)
		assert_string_equal(member_fault_text(job_member(job, rank)), "");
}

void job_kill_rank(struct job *job, unsigned rank)
{
	runner_rank_destroy(job->ranks[rank]);
	job->ranks[rank] = NULL;
}

void job_close(struct job *job)
{
	for (unsigned rank = 0; rank < RANKS_MAX; rank++)
		if (job->ranks[rank])
			member_close(runner_rank_member(job->ranks[rank]),
				     world_now_ns(job->world));
	run_until(job->world, has_closed, job);
	for (unsigned rank = 0; rank < RANKS_MAX; rank++)
		if (job->ranks[rank])
			job_kill_rank(job, rank);
}

static bool has_fault(void *rank)
{
	return member_fault(runner_rank_peek(rank));
}

void job_expect_fault(struct job *job, unsigned rank, enum wire_fault fault, const char *text)
{
	const struct member *member = job_member(job, rank);

	run_until(job->world, has_fault, job->ranks[rank]);
	if (!strstr(member_fault_text(member), text))
		fail_msg("rank %u says '%s', not '%s'", rank, member_fault_text(member), text);
	assert_int_equal(member_fault(member), fault);
}

static bool is_finished(void *context)
{
	const struct round *round = context;

	for (unsigned rank = 0; rank < round->job->config.size; rank++)
		if (!round->calls[rank].done)
			return false;
	return true;
}

uint64_t round_finish(struct round *round)
{
	struct world *world = round->job->world;
	uint64_t last_ns = 0;

	run_until(world, is_finished, round);
	for (unsigned rank = 0; rank < round->job->config.size; rank++) {
		const struct call *call = &round->calls[rank];

		if (call->fault)
			fail_msg("seed %" PRIu64 ": rank %u failed: %s", world->topology->seed,
				 rank, member_fault_text(job_member(round->job, rank)));
		if (memcmp(call->output, round->expected, round->bytes) != 0)
			fail_msg("seed %" PRIu64 ": rank %u has a wrong result of %zu bytes",
				 world->topology->seed, rank, round->bytes);
		last_ns = MAX(last_ns, call->done_ns);
	}
	round_free(round);
	return last_ns - round->began_ns;
}

uint64_t job_allreduce(struct job *job, struct round_config config)
{
	struct round round;

	round_start(&round, job, config);
	return round_finish(&round);
}

struct wire_message decoded(const void *datagram, size_t length)
{
	struct wire_message message;

	assert_int_equal(wire_decode(datagram, length, &message), WIRE_VALID);
	return message;
}
