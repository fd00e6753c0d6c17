/*
 * A simulated rank's part in the job. It makes its input as the member reads it and checks its
 * output as the member writes it, so that it holds no tensor. Its job owns it. One thread.
 */
#pragma once

#include "reduce/perf/share.h"
#include "switch/virtual/rank.h"

/* One call of all the players. */
struct round {
	struct sim *sim;
	uint32_t unfinished;
	uint64_t delivered_ns; /* when output was last written, or 0 */
	uint64_t read_bytes, written_bytes;
	uint64_t input_bytes, output_bytes; /* in all, but for what ranks give themselves */
	uint64_t wrong;                     /* elements */
	const struct player *failed;        /* the first, or NULL */
};

struct player {
	struct collective call;
	struct share share;
	struct sim_rank *rank;
	struct round *round; /* NULL once its call has finished */
	/* Both are 0 at the end if each byte of the output was written exactly once. */
	int64_t bytes_owed;
	uint64_t seams;
	uint8_t *input, *output; /* only with --input */
};

/* With --input: makes room for the result, and fills in what the rank gives to itself. */
bool player_hold_output(struct player *player, struct error *err);
void player_start(struct player *player, struct round *round);
void player_free(struct player *player);
