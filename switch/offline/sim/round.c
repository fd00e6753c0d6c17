#include "switch/offline/sim/round.h"

#include <stdlib.h>
#include <string.h>

#include "base/rng.h"

/* A telescoping sum: the hashes of ranges that tile a larger range add up to the hash of that. */
static uint64_t range_hash(uint64_t offset, uint64_t length)
{
	return hash_mix(offset + length) - hash_mix(offset);
}

void unwritten_add(struct unwritten *unwritten, uint64_t offset, uint64_t length)
{
	unwritten->bytes += length;
	unwritten->range_sum += range_hash(offset, length);
}

void rank_read_input(const struct sim_rank *rank, uint64_t offset, void *to, size_t length)
{
	rank->round->read_bytes += length;
	if (rank->input)
		memcpy(to, rank->input + offset, length);
	else if (!rank->share.traffic->options->timing_only)
		share_read(&rank->share, offset, to, length);
}

void rank_write_output(struct sim_rank *rank, struct unwritten *unwritten, uint64_t offset,
		       const void *data, size_t length)
{
	struct round *round = rank->round;

	round->delivered_ns = rank->ended_ns = runner_now_ns(round->runner);
	round->written_bytes += length;
	unwritten->bytes -= length;
	unwritten->range_sum -= range_hash(offset, length);
	if (offset + length > rank->share.output_bytes)
		round->wrong += length / element_size(rank->share.traffic->type);
	else if (rank->output)
		memcpy(rank->output + offset, data, length);
	else if (rank->share.traffic->options->checks)
		round->wrong += share_compare(&rank->share, offset, data, length);
}

void rank_check_written(const struct sim_rank *rank, struct unwritten *unwritten)
{
	if (unwritten->bytes || unwritten->range_sum)
		rank->round->wrong +=
			MAX(llabs(unwritten->bytes) / element_size(rank->share.traffic->type), 1);
	*unwritten = (struct unwritten){0};
}

void rank_finish_round(struct sim_rank *rank)
{
	struct round *round = rank->round;

	round->unfinished--;
	if (round->rank_ended)
		round->rank_ended(round, rank);
}

void rank_finish_call(struct rank_call *call, enum wire_fault fault)
{
	struct sim_rank *rank = call->rank;
	struct round *round = rank->round;

	if (fault && !round->failed)
		round->failed = rank;
	rank_check_written(rank, &call->unwritten);
	if (rank->share.output_bytes == rank->share.own.receive_bytes)
		rank->ended_ns = runner_now_ns(round->runner);
	if (rank->unstarted) {
		rank->unstarted--;
		call->next_idle = round->idle;
		round->idle = call;
	} else if (--rank->unfinished == 0) {
		rank_finish_round(rank);
	}
}
