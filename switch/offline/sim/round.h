/*
 * A round of a simulated job, and its ranks' data. A rank generates its input as that is read, and
 * checks its output as that is written, so it holds no tensor. The job owns both. One thread.
 */
#pragma once

#include "reduce/perf/share.h"
#include "switch/offline/runner/rank.h"
#include "switch/offline/runner/runner.h"

struct sim_rank;

/* One call of all the ranks, or with -m or -z several. */
struct round {
	struct runner *runner;
	struct perf_rounds plan;
	uint32_t unfinished;    /* ranks */
	struct rank_call *idle; /* a list of those that are to be made again */
	uint64_t delivered_ns;  /* when output was last written, or 0 */
	uint64_t read_bytes, written_bytes;
	uint64_t input_bytes, output_bytes; /* in all, but for what ranks give themselves */
	uint64_t wrong;                     /* elements */
	const struct sim_rank *failed;      /* the first, or NULL */
	/* May be NULL. Called from within the member, when a rank's last call is done. */
	void (*rank_ended)(struct round *round, struct sim_rank *rank);
};

/* Both are 0 at the end if each byte of the output was written exactly once for each call. */
struct unwritten {
	int64_t bytes;
	uint64_t range_sum;
};

#define RANK_CALL_PARTS 3

/* One of the operations that make up a call of a remote pattern. */
struct rank_part {
	struct remote_call remote;
	struct rank_call *call;
};

struct rank_call {
	struct collective collective; /* in a remote pattern, the one that moves the same data */
	struct rank_part parts[RANK_CALL_PARTS];
	unsigned unfinished_parts;
	struct sim_rank *rank;
	struct rank_call *next_idle;
	struct unwritten unwritten;
};

/* Of a remote pattern. Only its signal and an atomic's element are held. */
struct rank_window {
	struct remote_window remote;
	uint64_t words[2];
	uint64_t signals; /* that it has waited for */
	struct unwritten unwritten;
};

struct sim_rank {
	struct rank_call *calls; /* as many as may be under way at once */
	struct share share;
	struct runner_rank *runner_rank; /* its job's */
	struct round *round;             /* the latest */
	struct rank_window window;
	uint64_t unstarted;  /* calls of the round that have no place in `calls` yet */
	unsigned unfinished; /* places that are still in use; 0 once its calls are over */
	uint64_t ended_ns;   /* when it last wrote output, or if it has none, finished a call */
	uint64_t timed_ns;   /* its time in the rounds of this case */
	uint64_t untimed_tx_bytes, untimed_rx_bytes; /* as they stood when timing began */
	uint8_t *input, *output;                     /* only with --input */
};

void rank_read_input(const struct sim_rank *rank, uint64_t offset, void *to, size_t length);
void rank_write_output(struct sim_rank *rank, struct unwritten *unwritten, uint64_t offset,
		       const void *data, size_t length);
/* Adds a range that is to be written. */
void unwritten_add(struct unwritten *unwritten, uint64_t offset, uint64_t length);
/* Counts what is left as wrong, and clears it. */
void rank_check_written(const struct sim_rank *rank, struct unwritten *unwritten);

void rank_finish_call(struct rank_call *call, enum wire_fault fault);
/* For its last call, or if it makes none. */
void rank_finish_round(struct sim_rank *rank);
