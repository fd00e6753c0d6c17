/*
 * The seeded fault simulation. A seed picks a fabric, jobs, their calls and what goes wrong; the
 * real switches, manager and members run it on virtual time; and the outcome is judged against a
 * model that shares no code with them. One run is one value, and owns all that it points to.
 */
#pragma once

#include "base/rng.h"
#include "switch/offline/runner/rank.h"
#include "switch/offline/runner/runner.h"

#define NODES_MAX 40
#define LINKS_MAX 64
#define JOBS_MAX 3
#define RANKS_MAX 9
#define CALLS_MAX 6
#define FAULTS_MAX 6
#define STOP_MAX_NS (8 * NS_PER_S) /* well over a lease */
#define NOBODY RANKS_MAX
/* Inputs repeat after this many elements, so the model folds no more. It divides no chunk. */
#define PERIOD 53

/* One call, as all ranks of a job make it. */
struct script {
	enum wire_kind kind;
	enum element_type type;
	enum element_op op;
	uint64_t count, salt;
	uint16_t root;
	uint8_t inputs[RANKS_MAX][PERIOD * sizeof(uint64_t)];
};

/* One rank's share of it. */
struct call {
	struct collective collective;
	struct rank *rank;
	const struct script *script;
	struct exchange exchanges[RANKS_MAX];
	/* Input and output lie in `memory`, which is NULL once the call has returned. */
	uint8_t *memory, *expected;
	size_t bytes, input_at, input_bytes, output_at, output_bytes;
	uint64_t submitted_ns, returned_ns;
	uint64_t lost_before; /* frames of the whole run, when it was submitted */
};

/* What a job's ranks do with messages and remote memory, and what their atomics have returned. */
struct remote_script {
	size_t bytes; /* of a put, a get or a message; 0 if they do none of it */
	uint16_t counter_rank;
	bool has_multimem;
	struct script load;
	uint64_t fetched; /* a bit for each value */
	unsigned swapped; /* the same */
	unsigned claims;
};

enum rank_stage {
	RANK_UNBORN,
	RANK_CALLING,
	RANK_CLOSING,
	RANK_GONE,
};

struct rank {
	struct job *job;
	uint16_t index, node;
	struct runner_rank *process;
	enum rank_stage stage;
	uint64_t wake_ns, born_ns, closing_ns;
	uint64_t stopped_ns; /* until when */
	unsigned depth;      /* how many calls it keeps queued */
	unsigned call_count, submitted, returned;
	bool killed, judged;
	uint64_t saturated;   /* in the results of its calls, by the model */
	bool gave_up_closing; /* it left at its deadline, when others might still need it */
	struct call calls[CALLS_MAX];
	struct remote_rank *remote; /* or NULL */
};

struct job {
	struct run *run;
	struct member_config config;
	unsigned call_count;
	struct script scripts[CALLS_MAX];
	struct remote_script remote;
	struct rank ranks[RANKS_MAX];
	uint16_t parents[RANKS_MAX + NODES_MAX]; /* the model's shape: first the ranks */
	uint16_t root;
	bool on_ports; /* ranks may be behind a switch's own ports, as on a stand-alone daemon */
	bool reserved, seen_on_hosts, seen_on_tree;
	uint16_t odd_rank, odd_call; /* who passes another length, if anybody */
	uint64_t think_ns;           /* the most that a rank waits before a call */
	uint64_t doomed_ns;          /* when the scenario last gave it a cause to fail */
	bool deleted;
};

enum fault_kind {
	FAULT_LINK_DOWN,
	FAULT_LINK_SILENT,
	FAULT_LINK_DEGRADED, /* by loss, delay or a small MTU */
	FAULT_SWITCH_DOWN,
	FAULT_LINK_LAGS,
	FAULT_LINKS_CHANGE, /* to another rate and delay, for good */
	FAULT_SWITCH_RESTART,
	FAULT_TREES_LOST, /* by one switch, and the manager is not told */
	FAULT_MANAGER_RESTART,
	FAULT_DAEMON_KILLED,
	FAULT_RANK_KILLED,
	FAULT_TREE_DELETED,
	FAULT_ROOM_LOST, /* in every switch, so that the hosts must take over */
	/* These stop a process, and must cost no job anything but time. */
	FAULT_RANK_STOPPED,
	FAULT_SWITCH_STOPPED,
	FAULT_MANAGER_STOPPED,
	FAULT_DAEMON_STOPPED,
	FAULT_ALL_STOPPED,
	FAULT_KIND_COUNT,
};

struct fault {
	enum fault_kind kind;
	uint32_t target; /* a link or a switch */
	bool active, lasting;
	uint64_t end_ns;
};

/* What goes wrong, and when. */
struct storm {
	struct rng rng;
	struct link_params links[LINKS_MAX]; /* while no fault is on them */
	struct link_params worst[LINKS_MAX]; /* the lowest rate and the longest delays so far */
	uint64_t held;
	double holding; /* the share of datagrams that come again, late */
	uint64_t hold_ns;
	struct fault faults[FAULTS_MAX];
	unsigned fault_count, begun;
	/* The next fault waits for so many datagrams, so that it hits work in flight. */
	uint64_t fuse, next_ns;
	uint64_t calm_ns;    /* from then on only a lasting fault is left */
	uint64_t stopped_ns; /* until when some process stands still, which the calm does not cut */
	bool is_calm, has_lasting;
	bool severed[LINKS_MAX]; /* by the lasting fault */
};

/* What the runs have been through, to show that they do not pass by doing nothing. */
struct tally {
	uint64_t results, remote_results, timed, rejoins, fallbacks, takeovers, failed_ranks,
		faults[FAULT_KIND_COUNT];
};

struct run {
	uint64_t seed;
	unsigned verbosity;
	struct tally *tally;
	struct rng rng;
	struct topology *topology;
	struct runner *runner;
	/* By host: its leaf and pod, if the fabric is regular enough to tell a shape from them. */
	uint8_t leaves[NODES_MAX], pods[NODES_MAX];
	bool is_regular, is_tight;
	struct job jobs[JOBS_MAX];
	unsigned job_count;
	struct storm storm;
	bool has_news, failed;
};

/* A quarter of the seeds stop a process, and another quarter take the switches' room away. */
static inline bool run_has_stop(const struct run *run)
{
	return run->seed % 4 == 0;
}

static inline bool run_loses_room(const struct run *run)
{
	return run->seed % 4 == 2;
}

/* Two fifths have messages and remote memory, and two fifths keep to the commonest reductions. */
static inline bool run_has_remote(const struct run *run)
{
	return run->seed % 5 < 2;
}

static inline bool run_has_all_reductions(const struct run *run)
{
	return run->seed % 5 < 3;
}

#define PICK(rng, ...) \
	((const uint64_t[]){__VA_ARGS__})[rng_below(rng, sizeof((const uint64_t[]){__VA_ARGS__}) / \
								 sizeof(uint64_t))]

static inline uint64_t between(struct rng *rng, uint64_t least, uint64_t most)
{
	return least + rng_below(rng, most - least + 1);
}

/* Below `most`, with each of ten halvings as likely as the next. */
static inline uint64_t any_scale(struct rng *rng, uint64_t most)
{
	return rng_below(rng, (most >> rng_below(rng, 10)) + 1);
}

static inline uint64_t run_now_ns(const struct run *run)
{
	return runner_now_ns(run->runner);
}

/* run.c */

/* Returns whether the seed passed. */
bool run_seed(uint64_t seed, const struct pools *pools, unsigned verbosity, struct tally *tally);
void run_say(const struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);
/* Only the first failure of a run is printed. */
void run_fail(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* scene.c: the fabric. */

bool scene_pick(struct run *run, struct error *err);
/* Draws a rate and a delay for all links. */
void scene_pick_links(struct run *run, struct rng *rng, struct link_params *links);

/* jobs.c: the jobs, and what their ranks do. */

void jobs_pick(struct run *run);
/* Returns when a rank next acts, or TIME_NEVER if all wait for calls or are gone. */
uint64_t jobs_step(struct run *run);
bool jobs_are_over(const struct run *run);
void rank_end(struct rank *rank);

/* calls.c */

void script_pick(struct script *script, struct job *job);
void call_submit(struct rank *rank);
void call_free(struct call *call);

/* remote.c: messages and remote memory. */

void remote_pick(struct job *job);
/* Gives a new rank its window. */
void remote_open(struct rank *rank);
/* Before each call. Returns false if that must wait for the rank's operations. */
bool remote_go_on(struct rank *rank);
/* After the last call, which follows every rank's operations. */
void remote_check_window(const struct rank *rank);
/* The most that one rank sends or receives for them. */
double remote_frames(const struct job *job);

/* oracle.c: the right results. */

void oracle_find_shape(struct job *job);
/* Copies `count` elements of a repeating array, from the `first` on. */
void oracle_tile(uint8_t *to, const uint8_t *period, size_t size, uint64_t first, uint64_t count);
/* The elements that one rank sends another in an all-to-all. */
uint64_t oracle_share(const struct script *script, unsigned from, unsigned to);
/* Writes what the call must write. Returns how much of that saturates, but not on the ring. */
uint64_t oracle_expect(const struct call *call, uint8_t *output);

/* storm.c */

void storm_pick(struct run *run);
/* Returns when to call it again, unless the fuse burns down first. */
uint64_t storm_step(struct run *run);
const char *fault_name(enum fault_kind kind);
runner_tap storm_tap;

/* stops.c */

/* For the kinds from FAULT_RANK_STOPPED on. */
void stop_begin(struct run *run, struct fault *fault);

/* timing.c: how long a call may take. */

void timing_note_submit(struct call *call);
void timing_check(const struct call *call);
/* A rank's operations are done, and could all run from then on. */
void timing_check_remote(const struct rank *rank, uint64_t ready_ns);

/* verdict.c */

/* A rank has a fault. `since_ns` is when it began the wait that ended so. */
void verdict_on_fault(struct rank *rank, uint64_t since_ns);
/* A call has succeeded. Returns whether the hosts now compute. */
bool verdict_on_path(struct rank *rank);
/* A rank has closed. */
void verdict_on_saturation(const struct rank *rank);
/* All ranks are gone, and their leases too. */
void verdict_on_leftovers(struct run *run);
