#include "switch/sim/player.h"

#include <stdlib.h>
#include <string.h>

#include "base/rng.h"

static struct player *player_of(struct collective *call)
{
	return CONTAINER_OF(call, struct player, call);
}

/*
 * Where two ranges meet, their marks cancel. So the marks of all that tile a range add up to its
 * own.
 */
static uint64_t seam_marks(uint64_t offset, uint64_t length)
{
	return hash_mix(offset + length) - hash_mix(offset);
}

static void count_written(struct player *player, uint64_t offset, uint64_t length)
{
	player->bytes_owed -= length;
	player->seams -= seam_marks(offset, length);
}

static void read_input(struct collective *call, uint64_t offset, void *to, size_t length)
{
	const struct player *player = player_of(call);

	player->round->read_bytes += length;
	if (player->input)
		memcpy(to, player->input + offset, length);
	else
		share_read(&player->share, offset, to, length);
}

static void write_output(struct collective *call, uint64_t offset, const void *from, size_t length)
{
	struct player *player = player_of(call);
	struct round *round = player->round;

	round->delivered_ns = sim_now_ns(round->sim);
	round->written_bytes += length;
	count_written(player, offset, length);
	if (offset + length > player->share.output_bytes)
		round->wrong += length / element_size(call->type);
	else if (player->output)
		memcpy(player->output + offset, from, length);
	else
		round->wrong += share_compare(&player->share, offset, from, length);
}

static void finish(struct collective *call, enum wire_fault fault)
{
	struct player *player = player_of(call);
	struct round *round = player->round;

	player->round = NULL;
	round->unfinished--;
	if (fault && !round->failed)
		round->failed = player;
	if (player->bytes_owed || player->seams)
		round->wrong += MAX(llabs(player->bytes_owed) / element_size(call->type), 1);
}

bool player_hold_output(struct player *player, struct error *err)
{
	const struct exchange *own = &player->share.own;

	player->output = malloc(player->share.output_bytes + 1);
	if (!player->output)
		return error_set(err, "no memory for the result of rank %u", player->share.rank);
	if (own->send_bytes)
		memcpy(player->output + own->receive_offset, player->input + own->send_offset,
		       own->send_bytes);
	return true;
}

void player_start(struct player *player, struct round *round)
{
	const struct share *share = &player->share;
	const struct workload *workload = share->workload;

	player->call = (struct collective){
		.kind = workload->pattern->kind,
		.type = workload->type,
		.op = workload->op,
		.count = share->exchanges ? 0 : workload->count,
		.root = share->exchanges ? 0 : workload->options->root,
		.exchanges = share->exchanges,
		.read = read_input,
		.write = write_output,
		.done = finish,
	};
	player->round = round;
	round->input_bytes += share->input_bytes - (share->exchanges ? share->own.send_bytes : 0);
	round->output_bytes += share->output_bytes - share->own.receive_bytes;
	player->bytes_owed = share->output_bytes;
	player->seams = seam_marks(0, share->output_bytes);
	count_written(player, share->own.receive_offset, share->own.receive_bytes);
	member_submit(sim_rank_member(player->rank), &player->call, sim_now_ns(round->sim));
}

void player_free(struct player *player)
{
	if (player->rank)
		sim_rank_destroy(player->rank);
	share_free(&player->share);
	free(player->input);
	free(player->output);
}
