/*
 * Messages and remote memory, beside a job's collectives. Every rank submits the same list of
 * operations at once, and makes its last call, a barrier, when they are done. Data is noise whose
 * key says who gave it and why, so a piece that is lost, late or done twice shows.
 */
#include <inttypes.h>

#include "reduce/perf/noise.h"
#include "tests/sim/chaos/chaos.h"

#define ADDS 6  /* fetch-and-adds by each rank, all to one counter */
#define SENDS 4 /* to the next rank */
#define OPERATIONS_MAX 40
#define PIECE_BYTES_MAX 6000
#define GUARD_BYTES 64
#define UNWRITTEN 0xa5

enum data_key {
	KEY_OVERWRITTEN,
	KEY_PUT,
	KEY_CONSTANT,
	KEY_STORED,
	KEY_MESSAGE, /* and up, one for each */
};

/* The window ends where the guard begins. */
struct memory {
	uint64_t counter, signal, claim, swapped;
	uint32_t sums[PIECE_BYTES_MAX / sizeof(uint32_t)];
	uint8_t put[PIECE_BYTES_MAX], constant[PIECE_BYTES_MAX], folded[PIECE_BYTES_MAX];
	uint8_t stored[RANKS_MAX][PIECE_BYTES_MAX];
	uint8_t guard[GUARD_BYTES];
};

#define AT(field) offsetof(struct memory, field)

struct operation {
	struct remote_call call;
	struct remote_rank *owner;
	unsigned key;
	enum remote_status due_status;
	bool is_done;
	void (*check)(struct operation *self);
	uint8_t data[PIECE_BYTES_MAX];
};

struct remote_rank {
	struct rank *rank;
	struct remote_window window;
	struct memory memory;
	struct operation operations[OPERATIONS_MAX];
	unsigned count, unfinished;
	uint64_t started_ns;
};

static void fail(const struct rank *rank, const char *what)
{
	run_fail(rank->job->run, "%s rank %u: %s", rank->job->config.name, rank->index, what);
}

static unsigned rank_after(const struct rank *rank, unsigned distance)
{
	return (rank->index + distance) % rank->job->config.size;
}

static unsigned rank_before(const struct rank *rank)
{
	return rank_after(rank, rank->job->config.size - 1);
}

static uint64_t key_of(const struct job *job, unsigned rank, unsigned key)
{
	return hash_add(hash_add(job->config.job, rank), key);
}

static bool differs(const struct job *job, unsigned rank, unsigned key, const void *data,
		    size_t bytes)
{
	return noise_compare(key_of(job, rank, key), 0, data, bytes, 1);
}

/* Long and short ones take turns, so that a later one could overtake. */
static size_t message_bytes(const struct job *job, unsigned index)
{
	return index % 2 ? index - 1 : job->remote.bytes >> index;
}

static size_t sum_count(const struct job *job)
{
	return job->remote.bytes / sizeof(uint32_t);
}

/* Each rank has a bit of its own, so one that is missing or doubled shows. */
static uint32_t addend(unsigned rank, size_t index)
{
	return (uint32_t)(index + 1) << rank;
}

void remote_pick(struct job *job)
{
	struct rng *rng = &job->run->rng;
	struct remote_script *remote = &job->remote;

	remote->bytes = between(rng, 1, PIECE_BYTES_MAX);
	remote->counter_rank = rng_below(rng, job->config.size);
	remote->has_multimem = rng_chance(rng, 0.6);
	script_pick(&remote->load, job);
	remote->load.kind = WIRE_ALLREDUCE;
	remote->load.count = MIN(remote->load.count, PIECE_BYTES_MAX / sizeof(uint64_t));
	run_say(job->run, "  remote memory: %zu bytes%s", remote->bytes,
		remote->has_multimem ? ", and multimem operations" : "");
}

static void read_window(struct remote_window *window, uint64_t offset, void *to, size_t length)
{
	memcpy(to, window->base + offset, length);
}

static void write_window(struct remote_window *window, uint64_t offset, const void *from,
			 size_t length)
{
	memcpy(window->base + offset, from, length);
}

void remote_open(struct rank *rank)
{
	const struct job *job = rank->job;
	const struct script *load = &job->remote.load;
	struct remote_rank *remote = rank->remote = calloc(1, sizeof(*remote));
	struct memory *memory = &remote->memory;

	remote->rank = rank;
	remote->window = (struct remote_window){AT(guard), (uint8_t *)memory, read_window,
						.write = write_window};
	memset(memory->guard, UNWRITTEN, GUARD_BYTES);
	noise_read(key_of(job, rank->index, KEY_CONSTANT), 0, memory->constant, PIECE_BYTES_MAX);
	oracle_tile(memory->folded, load->inputs[rank->index], element_size(load->type), 0,
		    load->count);
	member_add_window(runner_rank_member(rank->process), &remote->window, run_now_ns(job->run));
}

static struct operation *operation_of(struct remote_call *call, uint64_t offset, size_t length)
{
	struct operation *operation = CONTAINER_OF(call, struct operation, call);

	if (!operation->is_done && offset + length <= call->bytes)
		return operation;
	fail(operation->owner->rank, "an operation uses what is not its buffer, or no longer");
	return NULL;
}

static void read_data(struct remote_call *call, uint64_t offset, void *to, size_t length)
{
	const struct operation *operation = operation_of(call, offset, length);

	if (operation)
		memcpy(to, operation->data + offset, length);
}

static void write_data(struct remote_call *call, uint64_t offset, const void *from, size_t length)
{
	struct operation *operation = operation_of(call, offset, length);

	if (operation)
		memcpy(operation->data + offset, from, length);
}

/* The slowest rank's start is when the last operation can begin. */
static void check_time(const struct rank *rank)
{
	const struct job *job = rank->job;
	uint64_t ready_ns = 0;

	for (unsigned i = 0; i < job->config.size; i++) {
		const struct remote_rank *other = job->ranks[i].remote;

		if (!other || !other->count)
			return;
		ready_ns = MAX(ready_ns, other->started_ns);
	}
	timing_check_remote(rank, ready_ns);
}

static void on_done(struct remote_call *call, enum wire_fault fault)
{
	struct operation *operation = CONTAINER_OF(call, struct operation, call);
	struct remote_rank *remote = operation->owner;
	struct rank *rank = remote->rank;
	struct run *run = rank->job->run;

	run_say(run, "%s rank %u: a %s %s", rank->job->config.name, rank->index,
		remote_kind_name(call->kind), fault ? "fails" : "is done");
	if (operation->is_done)
		fail(rank, "an operation is done twice");
	else if (fault)
		verdict_on_fault(rank, remote->started_ns);
	else if (call->status != operation->due_status)
		fail(rank, operation->due_status ? "an operation outside the window is not refused"
						 : "an operation is refused");
	else if (operation->check)
		operation->check(operation);
	operation->is_done = true;
	run->tally->remote_results += !fault;
	if (--remote->unfinished)
		return;
	if (!fault)
		check_time(rank);
	if (rank->wake_ns == TIME_NEVER)
		rank->wake_ns = run_now_ns(run);
	run->has_news = true;
}

/* Its data is the noise of `key`. */
static struct operation *add(struct remote_rank *remote, struct remote_call call, unsigned key,
			     void (*check)(struct operation *))
{
	const struct rank *rank = remote->rank;
	struct operation *operation = &remote->operations[remote->count++];

	*operation = (struct operation){call, remote, key, .check = check};
	operation->call.window = remote->window.id;
	operation->call.read = read_data;
	operation->call.write = write_data;
	operation->call.done = on_done;
	noise_read(key_of(rank->job, rank->index, key), 0, operation->data, call.bytes);
	return operation;
}

static void check_add(struct operation *add)
{
	struct rank *rank = add->owner->rank;
	struct remote_script *remote = &rank->job->remote;

	if (add->call.value >= (uint64_t)ADDS * rank->job->config.size ||
	    remote->fetched >> add->call.value & 1)
		fail(rank, "fetch-and-adds do not return each value once");
	else
		remote->fetched |= UINT64_C(1) << add->call.value;
}

static void check_claim(struct operation *claim)
{
	struct rank *rank = claim->owner->rank;

	if (claim->call.value == 0 && rank->job->remote.claims++)
		fail(rank, "two compare-and-swaps have succeeded");
}

/* Each rank leaves its number and 1, so the values that come back and the last are all different.
 */
static void check_swap(struct operation *swap)
{
	struct rank *rank = swap->owner->rank;
	struct remote_script *remote = &rank->job->remote;

	if (swap->call.value > RANKS_MAX || swap->call.value == rank->index + 1U ||
	    remote->swapped >> swap->call.value & 1)
		fail(rank, "swaps do not return each value once");
	else
		remote->swapped |= 1U << swap->call.value;
}

static void add_atomics(struct remote_rank *remote)
{
	const struct rank *rank = remote->rank;
	struct remote_call atomic = {REMOTE_FETCH_OP, rank->job->remote.counter_rank,
				     .offset = AT(counter), .type = ELEMENT_U64, .value = 1};

	for (unsigned i = 0; i < ADDS; i++)
		add(remote, atomic, 0, check_add);
	atomic.value = rank->index + 1;
	atomic.kind = REMOTE_COMPARE_SWAP;
	atomic.offset = AT(claim);
	add(remote, atomic, 0, check_claim);
	atomic.kind = REMOTE_SWAP;
	atomic.offset = AT(swapped);
	add(remote, atomic, 0, check_swap);
}

static void add_accumulate(struct remote_rank *remote)
{
	const struct job *job = remote->rank->job;
	struct operation *operation =
		add(remote,
		    (struct remote_call){REMOTE_ACCUMULATE, job->remote.counter_rank,
					 .bytes = sum_count(job) * sizeof(uint32_t),
					 .offset = AT(sums), .type = ELEMENT_U32},
		    0, NULL);

	for (size_t i = 0; i < sum_count(job); i++)
		memcpy(operation->data + i * sizeof(uint32_t),
		       &(uint32_t){addend(remote->rank->index, i)}, sizeof(uint32_t));
}

static bool has_put(const struct rank *rank)
{
	return !differs(rank->job, rank_before(rank), KEY_PUT, rank->remote->memory.put,
			rank->job->remote.bytes);
}

static void check_signal(struct operation *wait)
{
	if (!has_put(wait->owner->rank))
		fail(wait->owner->rank, "a signal has come before its data");
}

static void check_get(struct operation *get)
{
	const struct rank *rank = get->owner->rank;

	if (differs(rank->job, get->call.rank, KEY_CONSTANT, get->data, get->call.bytes))
		fail(rank, "a get has wrong data");
}

/* The second put is to overwrite the first. */
static void add_puts_and_get(struct remote_rank *remote)
{
	const struct rank *rank = remote->rank;
	struct remote_call put = {REMOTE_PUT, rank_after(rank, 1), .bytes = rank->job->remote.bytes,
				  .offset = AT(put)};

	add(remote, put, KEY_OVERWRITTEN, NULL);
	add(remote, (struct remote_call){.kind = REMOTE_FENCE}, 0, NULL);
	put.signal = REMOTE_SIGNAL_ADD;
	put.signal_offset = AT(signal);
	put.value = 1;
	add(remote, put, KEY_PUT, NULL);
	add(remote,
	    (struct remote_call){REMOTE_WAIT, .offset = AT(signal), .value = 1,
				 .comparison = REMOTE_GE},
	    0, check_signal);
	add(remote,
	    (struct remote_call){REMOTE_GET, rank_after(rank, 2), .bytes = put.bytes,
				 .offset = AT(constant)},
	    0, check_get);
}

static void check_message(struct operation *receive)
{
	const struct rank *rank = receive->owner->rank;
	const struct remote_call *call = &receive->call;

	if (call->rank != (int)rank_before(rank) || call->tag != 7 ||
	    call->bytes != message_bytes(rank->job, receive->key - KEY_MESSAGE) ||
	    differs(rank->job, call->rank, receive->key, receive->data, call->bytes))
		fail(rank, "a receive has another message than the next");
}

static void add_messages(struct remote_rank *remote)
{
	const struct rank *rank = remote->rank;

	for (unsigned i = 0; i < SENDS; i++) {
		add(remote,
		    (struct remote_call){REMOTE_SEND, rank_after(rank, 1), 7,
					 .bytes = message_bytes(rank->job, i)},
		    KEY_MESSAGE + i, NULL);
		add(remote,
		    (struct remote_call){REMOTE_RECEIVE,
					 i % 2 ? REMOTE_ANY_RANK : (int)rank_before(rank),
					 i / 2 ? REMOTE_ANY_TAG : 7, .bytes = PIECE_BYTES_MAX},
		    KEY_MESSAGE + i, check_message);
	}
}

static void check_stored(struct operation *store)
{
	const struct rank *origin = store->owner->rank;
	const struct job *job = origin->job;

	for (const struct rank *rank = job->ranks; rank < job->ranks + job->config.size; rank++)
		if (rank->remote &&
		    differs(job, origin->index, KEY_STORED,
			    rank->remote->memory.stored[origin->index], job->remote.bytes))
			fail(origin, "a store to all is done, but a rank lacks it");
}

static void check_loaded(struct operation *load)
{
	struct rank *rank = load->owner->rank;
	const struct script *script = &rank->job->remote.load;
	struct call call = {.collective.count = script->count, .rank = rank, .script = script};
	uint8_t expected[PIECE_BYTES_MAX];

	rank->saturated += oracle_expect(&call, expected);
	if (memcmp(load->data, expected, load->call.bytes) != 0)
		fail(rank, "wrong result of a load of the reduction");
}

static void add_multimem(struct remote_rank *remote)
{
	const struct job *job = remote->rank->job;
	const struct script *load = &job->remote.load;

	add(remote,
	    (struct remote_call){REMOTE_MULTISTORE, .bytes = job->remote.bytes,
				 .offset = AT(stored) +
					   remote->rank->index * (size_t)PIECE_BYTES_MAX},
	    KEY_STORED, check_stored);
	if (wire_algorithm_has_fold_order(job->config.algorithm))
		add(remote,
		    (struct remote_call){REMOTE_LOADREDUCE,
					 .bytes = load->count * element_size(load->type),
					 .offset = AT(folded), .type = load->type, .op = load->op},
		    0, check_loaded);
}

static void check_flushed(struct operation *flush)
{
	const struct rank *rank = flush->owner->rank;
	const struct rank *next = &rank->job->ranks[rank_after(rank, 1)];

	if (next->remote && (!has_put(next) || next->remote->memory.signal != 1))
		fail(rank, "a flush is done before a put");
}

/* Each reaches one byte or one element into the guard. */
static void add_refused(struct remote_rank *remote)
{
	const int next = (int)rank_after(remote->rank, 1);
	const struct remote_call calls[] = {
		{REMOTE_GET, next, .bytes = 8, .offset = AT(guard) - 7},
		{REMOTE_SWAP, next, .offset = AT(guard), .type = ELEMENT_U64},
		{REMOTE_MULTISTORE, .bytes = 8, .offset = AT(guard) - 7},
		{REMOTE_PUT, next, .bytes = 8, .offset = AT(guard) - 7},
		{.kind = REMOTE_FLUSH},
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		add(remote, calls[i], 0, NULL)->due_status =
			calls[i].kind == REMOTE_PUT ? REMOTE_OK : REMOTE_OUTSIDE_WINDOW;
}

static void start(struct rank *rank)
{
	struct remote_rank *remote = rank->remote;
	struct member *member = runner_rank_member(rank->process);

	remote->started_ns = run_now_ns(rank->job->run);
	add_messages(remote);
	add_atomics(remote);
	add_accumulate(remote);
	add_puts_and_get(remote);
	if (rank->job->remote.has_multimem)
		add_multimem(remote);
	add(remote, (struct remote_call){.kind = REMOTE_FLUSH}, 0, check_flushed);
	add_refused(remote);
	remote->unfinished = remote->count;
	for (unsigned i = 0; i < remote->count; i++) {
		member_submit_remote(member, &remote->operations[i].call, remote->started_ns);
		if (!remote->operations[i].is_done)
			member_await(member, &remote->operations[i].call, remote->started_ns);
	}
}

bool remote_go_on(struct rank *rank)
{
	bool is_last = rank->submitted + 1 == rank->call_count;

	if (!rank->remote->count && (is_last || rng_chance(&rank->job->run->rng, 0.5)))
		start(rank);
	return !is_last || !rank->remote->unfinished;
}

static void check_totals(const struct rank *rank)
{
	const struct job *job = rank->job;
	const struct memory *memory = &rank->remote->memory;
	unsigned ranks = job->config.size;

	if (memory->counter != (uint64_t)ADDS * ranks || job->remote.claims != 1 ||
	    (job->remote.swapped | 1U << memory->swapped) != (2U << ranks) - 1)
		fail(rank, "the atomics have not each happened once");
	for (size_t i = 0; i < sum_count(job); i++)
		if (memory->sums[i] != addend(ranks, i) - addend(0, i))
			fail(rank, "the accumulates have not each happened once");
}

void remote_check_window(const struct rank *rank)
{
	const struct memory *memory = &rank->remote->memory;

	if (!has_put(rank) || memory->signal != 1)
		fail(rank, "a put has not happened once, after the fence");
	if (memory->stored[RANKS_MAX - 1][PIECE_BYTES_MAX - 1] &&
	    rank->job->remote.bytes < PIECE_BYTES_MAX)
		fail(rank, "a refused operation has touched the window");
	for (size_t i = 0; i < GUARD_BYTES; i++)
		if (memory->guard[i] != UNWRITTEN)
			fail(rank, "memory outside the window has been touched");
	if (rank->index == rank->job->remote.counter_rank)
		check_totals(rank);
}

double remote_frames(const struct job *job)
{
	return job->remote.bytes
		       ? OPERATIONS_MAX * (PIECE_BYTES_MAX / 1024.0 + 2) * job->config.size
		       : 0;
}
