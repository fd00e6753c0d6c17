/*
 * What the virtual-time tests share: a fabric, jobs on it, and all-reduces whose results
 * are checked against plain C that knows nothing of the fold kernels.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/rng.h"
#include "switch/offline/runner/rank.h"
#include "switch/offline/runner/runner.h"

#define RANKS_MAX 72
#define SWITCH 0 /* its node in a star, where host h1 is node 1 */

struct world_config {
	unsigned hosts;
	uint64_t seed;
	uint16_t mtu; /* default 9000 */
	uint32_t tree_buffers;
	struct link_params link;
};

struct world {
	struct topology *topology;
	struct runner *runner;
	struct rng rng;
	unsigned free_frames, free_small; /* at the start */
};

/* One rank's share of a call. */
struct call {
	struct collective collective;
	struct world *world;
	uint8_t *input, *output;
	bool done;
	enum wire_fault fault;
	uint64_t done_ns;
};

struct job {
	struct world *world;
	struct member_config config; /* but for the rank and the nonce */
	const char *const *hosts;    /* by rank; NULL for the topology's, in turn */
	struct runner_rank *ranks[RANKS_MAX];
};

/* One call on all ranks of a job. */
struct round {
	struct job *job;
	uint64_t began_ns;
	struct call calls[RANKS_MAX];
	uint8_t *expected;
	size_t bytes;
};

struct round_config {
	enum wire_kind kind;
	enum element_type type; /* i32, f32 or bf16 */
	enum element_op op;     /* sum, or for i32 max */
	uint64_t count;
	bool in_place;
};

/* Runs the tests, or those whose names match the pattern in argv[1]. */
#define world_main(tests, argc, argv) \
	(world_select(argc, argv), cmocka_run_group_tests(tests, world_start_dpdk, world_stop_dpdk))
void world_select(int argc, char **argv);
int world_start_dpdk(void **state);
int world_stop_dpdk(void **state);
const struct pools *world_pools(void);

void world_open(struct world *world, const struct world_config *config);
/* Not a star but a preset, or YAML with a line break in it. */
void world_open_on(struct world *world, const char *source, const struct world_config *config);
/* Fails the test if, once leases are over, a tree or a buffer is left. */
void world_close(struct world *world);
void world_run(struct world *world, uint64_t duration_ns);
uint64_t world_now_ns(const struct world *world);
struct node_status world_switch(const struct world *world);
/* Changes the link of the host that has this rank. */
void world_set_link(struct world *world, unsigned rank, struct link_params params);
/* Of any link, by its name. Its other settings stay. */
void world_set_up(struct world *world, const char *link, bool up);
uint32_t world_node(const struct world *world, const char *name);
/* The switch loses a tree behind the manager's back. */
void world_drop_tree(struct world *world, uint64_t epoch);
/* Of the tree with that name, or 0 if it is not running. */
uint64_t world_epoch(struct world *world, const char *name);

/* A job with no rank started. Adjust its config before starting any. */
struct job job_define(struct world *world, const char *name, unsigned size);
void job_start_rank(struct job *job, unsigned rank);
/* Starts the ranks that have not been started. */
void job_start(struct job *job);
/* Also runs until they have joined. */
void job_join(struct job *job);
void job_kill_rank(struct job *job, unsigned rank);
/* Closes the ranks that are left, and ends their processes. */
void job_close(struct job *job);
const struct member *job_member(const struct job *job, unsigned rank);
/* Runs until the rank has a fault, and checks it. */
void job_expect_fault(struct job *job, unsigned rank, enum wire_fault fault, const char *text);

/* Makes inputs and the expected result. Ranks start with round_submit. */
void round_prepare(struct round *round, struct job *job, struct round_config config);
void round_submit(struct round *round, unsigned rank);
void round_start(struct round *round, struct job *job, struct round_config config);
/* Runs until every rank is done, checks all results and frees them. Returns the time taken. */
uint64_t round_finish(struct round *round);
void round_free(struct round *round);
uint64_t job_allreduce(struct job *job, struct round_config config);

/* An i32 sum: a missing or doubled input always shows in it. */
static inline struct round_config sum_of(uint64_t count)
{
	return (struct round_config){.type = ELEMENT_I32, .count = count};
}

/* For taps. */
struct wire_message decoded(const void *datagram, size_t length);

/* The stage of most scenarios: a job "t" of three ranks and four lanes, on short frames. */
#define TRIO_LANES 4
#define TRIO_CHUNK (wire_chunk_bytes(WIRE_MTU_MIN) / 4) /* in i32 elements */

static inline struct job trio_define(struct world *world)
{
	struct job job = job_define(world, "t", 3);

	job.config.lanes = TRIO_LANES;
	return job;
}

static inline struct job trio_open(struct world *world)
{
	world_open(world, &(struct world_config){.hosts = 4, .mtu = WIRE_MTU_MIN});
	return trio_define(world);
}

static inline void trio_close(struct job *job)
{
	job_close(job);
	world_close(job->world);
}
