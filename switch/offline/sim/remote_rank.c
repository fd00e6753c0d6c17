#include "switch/offline/sim/remote_rank.h"

/* In the window: its two words, and then the input or the output, whichever other ranks use. */
enum {
	SIGNAL_WORD,
	ELEMENT_WORD,
	DATA_WORD,
};

#define OFFSET_OF(word) ((word) * sizeof(uint64_t))

static struct sim_rank *rank_of(struct remote_window *window)
{
	return CONTAINER_OF(window, struct sim_rank, window.remote);
}

static struct rank_call *call_of(struct remote_call *part)
{
	return CONTAINER_OF(part, struct rank_part, remote)->call;
}

static enum perf_pattern pattern_in(const struct sim_rank *rank)
{
	return rank->share.traffic->options->pattern;
}

static void read_window(struct remote_window *window, uint64_t offset, void *to, size_t length)
{
	const struct sim_rank *rank = rank_of(window);

	if (pattern_in(rank) != PERF_ACCUMULATE)
		rank_read_input(rank, offset - OFFSET_OF(DATA_WORD), to, length);
	else if (rank->share.held)
		share_read_held(&rank->share, offset - OFFSET_OF(DATA_WORD), to, length);
}

static void write_window(struct remote_window *window, uint64_t offset, const void *from,
			 size_t length)
{
	struct sim_rank *rank = rank_of(window);

	rank_write_output(rank, &rank->window.unwritten, offset - OFFSET_OF(DATA_WORD), from,
			  length);
}

/* An atomic after another finds that one's result, which the test data does not foresee. */
static bool checks_atomic(const struct sim_rank *rank)
{
	return pattern_in(rank) == PERF_ATOMIC && rank->share.traffic->options->checks &&
	       rank->round->plan.calls == 1;
}

bool remote_rank_start(struct sim_rank *rank)
{
	const struct perf_traffic *traffic = rank->share.traffic;
	enum perf_pattern pattern = pattern_in(rank);

	if (pattern == PERF_PUT || pattern == PERF_ACCUMULATE || pattern == PERF_MULTISTORE)
		for (uint64_t call = 0; call < rank->round->plan.calls; call++)
			unwritten_add(&rank->window.unwritten, 0, rank->share.output_bytes);
	if (checks_atomic(rank))
		share_read_held(&rank->share, 0, &rank->window.words[ELEMENT_WORD],
				rank->share.output_bytes);
	return !traffic->pattern->rooted || rank->share.rank == traffic->root;
}

void remote_rank_end(struct sim_rank *rank)
{
	rank_check_written(rank, &rank->window.unwritten);
	if (checks_atomic(rank))
		rank->round->wrong +=
			share_compare(&rank->share, 0, &rank->window.words[ELEMENT_WORD],
				      rank->share.output_bytes);
}

static void read_input(struct remote_call *part, uint64_t offset, void *to, size_t length)
{
	rank_read_input(call_of(part)->rank, offset, to, length);
}

static void write_output(struct remote_call *part, uint64_t offset, const void *from, size_t length)
{
	rank_write_output(call_of(part)->rank, &call_of(part)->unwritten, offset, from, length);
}

/* A call lasts until it returns, as in a lab. For a put that is when its target sees the signal. */
static void finish_part(struct remote_call *part, enum wire_fault fault)
{
	struct rank_call *call = call_of(part);
	struct sim_rank *rank = call->rank;
	struct round *round = rank->round;

	round->delivered_ns = rank->ended_ns = runner_now_ns(round->runner);
	round->wrong += part->status != REMOTE_OK;
	if (checks_atomic(rank))
		round->wrong += !share_was_held(&rank->share, &part->value);
	if (--call->unfinished_parts == 0)
		rank_finish_call(call, fault);
}

static struct remote_call *add_part(struct rank_call *call, enum remote_kind kind, uint32_t rank)
{
	const struct perf_traffic *traffic = call->rank->share.traffic;
	struct rank_part *part = &call->parts[call->unfinished_parts++];

	*part = (struct rank_part){{.kind = kind,
				    .rank = (int)rank,
				    .bytes = traffic_bytes(traffic),
				    .window = call->rank->window.remote.id,
				    .offset = OFFSET_OF(DATA_WORD),
				    .type = traffic->type,
				    .op = traffic->op,
				    .read = read_input,
				    .write = write_output,
				    .done = finish_part},
				   call};
	if (kind == REMOTE_RECEIVE || kind == REMOTE_GET || kind == REMOTE_LOADREDUCE)
		unwritten_add(&call->unwritten, 0, part->remote.bytes);
	return &part->remote;
}

/* A put that signals the next rank, and a wait for the signal of the one before. */
static void add_signalled_put(struct rank_call *call, uint32_t next, uint64_t bytes)
{
	struct remote_call *put = add_part(call, REMOTE_PUT, next);
	struct remote_call *wait = add_part(call, REMOTE_WAIT, 0);

	put->bytes = bytes;
	put->signal = REMOTE_SIGNAL_ADD;
	put->signal_offset = wait->offset = OFFSET_OF(SIGNAL_WORD);
	put->value = 1;
	wait->comparison = REMOTE_GE;
	wait->value = ++call->rank->window.signals;
}

static void add_atomic(struct rank_call *call, uint32_t next)
{
	struct remote_call *atomic = add_part(call, REMOTE_FETCH_OP, next);

	atomic->offset = OFFSET_OF(ELEMENT_WORD);
	rank_read_input(call->rank, 0, &atomic->value, atomic->bytes);
}

static void add_parts(struct rank_call *call)
{
	const struct share *share = &call->rank->share;
	uint32_t next = traffic_next(share->traffic, share->rank);
	uint32_t previous = traffic_previous(share->traffic, share->rank);

	switch (pattern_in(call->rank)) {
	case PERF_SENDRECV:
		add_part(call, REMOTE_RECEIVE, previous);
		add_part(call, REMOTE_SEND, next);
		break;
	case PERF_PUT:
		add_signalled_put(call, next, share->input_bytes);
		break;
	case PERF_GET:
		add_part(call, REMOTE_GET, previous);
		break;
	case PERF_ATOMIC:
		add_atomic(call, next);
		break;
	case PERF_ACCUMULATE:
		add_part(call, REMOTE_ACCUMULATE, next);
		add_signalled_put(call, next, 0);
		break;
	case PERF_MULTISTORE:
		add_part(call, REMOTE_MULTISTORE, 0);
		break;
	default:
		add_part(call, REMOTE_LOADREDUCE, 0);
	}
}

static void submit(struct member *member, struct collective *collective, uint64_t now_ns)
{
	struct rank_call *call = CONTAINER_OF(collective, struct rank_call, collective);

	add_parts(call);
	for (unsigned i = 0, count = call->unfinished_parts; i < count; i++) {
		member_submit_remote(member, &call->parts[i].remote, now_ns);
		if (!member_fault(member))
			member_await(member, &call->parts[i].remote, now_ns);
	}
}

bool remote_rank_prepare(struct sim_rank *rank, struct error *err)
{
	struct remote_window *window = &rank->window.remote;

	window->bytes = OFFSET_OF(DATA_WORD) + traffic_bytes(rank->share.traffic);
	if (window->base)
		return true;
	runner_rank_set_submitter(rank->runner_rank, submit);
	window->base = (uint8_t *)rank->window.words;
	window->read = read_window;
	window->write = write_window;
	return member_add_window(runner_rank_member(rank->runner_rank), window,
				 runner_rank_now_ns(rank->runner_rank)) ||
	       error_set(err, "no memory for the window of rank %u", rank->share.rank);
}
