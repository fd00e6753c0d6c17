#include "switch/offline/sim/rank.h"

#include <stdlib.h>
#include <string.h>

#include "switch/offline/sim/remote_rank.h"

static struct rank_call *call_of(struct collective *collective)
{
	return CONTAINER_OF(collective, struct rank_call, collective);
}

static void read_input(struct collective *call, uint64_t offset, void *to, size_t length)
{
	rank_read_input(call_of(call)->rank, offset, to, length);
}

static void write_output(struct collective *call, uint64_t offset, const void *from, size_t length)
{
	rank_write_output(call_of(call)->rank, &call_of(call)->unwritten, offset, from, length);
}

static void finish(struct collective *call, enum wire_fault fault)
{
	rank_finish_call(call_of(call), fault);
}

/* With --input: makes room for the result, and fills in what the rank gives to itself. */
static bool hold_output(struct sim_rank *rank, struct error *err)
{
	const struct exchange *own = &rank->share.own;

	rank->output = malloc(rank->share.output_bytes + 1);
	if (!rank->output)
		return error_set(err, "no memory for the result of rank %u", rank->share.rank);
	if (own->send_bytes)
		memcpy(rank->output + own->receive_offset, rank->input + own->send_offset,
		       own->send_bytes);
	return true;
}

bool sim_rank_prepare(struct sim_rank *rank, const struct perf_traffic *traffic, uint32_t index,
		      struct error *err)
{
	const struct perf_options *options = traffic->options;

	rank->timed_ns = 0;
	if (!rank->calls && !(rank->calls = calloc(options->rounds.depth, sizeof(*rank->calls))))
		return error_set(err, "no memory for the calls of rank %u", index);
	return share_update(&rank->share, traffic, index, err) &&
	       (!traffic->pattern->is_remote || remote_rank_prepare(rank, err)) &&
	       (!options->input || hold_output(rank, err));
}

static void submit(struct sim_rank *rank, struct rank_call *call)
{
	const struct share *share = &rank->share;
	const struct perf_traffic *traffic = share->traffic;
	uint64_t own_end = share->own.receive_offset + share->own.receive_bytes;

	*call = (struct rank_call){
		.collective =
			{
				.kind = traffic->pattern->kind,
				.type = traffic->type,
				.op = traffic->op,
				.count = share->exchanges ? 0 : traffic->count,
				.root = share->exchanges ? 0 : traffic->root,
				.exchanges = share->exchanges,
				.read = read_input,
				.write = write_output,
				.done = finish,
			},
		.rank = rank,
	};
	if (!traffic->pattern->is_remote) {
		unwritten_add(&call->unwritten, 0, share->own.receive_offset);
		unwritten_add(&call->unwritten, own_end, share->output_bytes - own_end);
	}
	runner_rank_submit(rank->runner_rank, &call->collective);
}

void sim_rank_start(struct sim_rank *rank, struct round *round)
{
	const struct share *share = &rank->share;
	uint64_t calls = round->plan.calls;

	rank->round = round;
	rank->unfinished = round->plan.depth;
	rank->unstarted = calls - round->plan.depth;
	round->input_bytes +=
		calls * (share->input_bytes - (share->exchanges ? share->own.send_bytes : 0));
	round->output_bytes += calls * (share->output_bytes - share->own.receive_bytes);
	if (share->traffic->pattern->is_remote && !remote_rank_start(rank)) {
		rank->unfinished = 0;
		rank->ended_ns = runner_now_ns(round->runner);
		rank_finish_round(rank);
		return;
	}
	for (unsigned i = 0; i < round->plan.depth; i++)
		submit(rank, &rank->calls[i]);
}

void sim_rank_end(struct sim_rank *rank)
{
	if (rank->share.traffic->pattern->is_remote)
		remote_rank_end(rank);
}

void round_continue(struct round *round)
{
	struct rank_call *call;

	while ((call = round->idle)) {
		round->idle = call->next_idle;
		submit(call->rank, call);
	}
}

void sim_rank_free(struct sim_rank *rank)
{
	share_free(&rank->share);
	free(rank->calls);
	free(rank->input);
	free(rank->output);
}
