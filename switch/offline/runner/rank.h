/*
 * A rank on virtual time: the protocol's state machine behind an access port of a host's NIC or of
 * a switch, as with kernel bypass.
 */
#pragma once

#include "reduce/rank/member.h"
#include "switch/offline/runner/state.h"

/* The buffers that a rank may hold outside any node's budget. */
#define RUNNER_RANK_BUFFERS FRAME_BURST

enum runner_direction {
	RUNNER_UP, /* from the member */
	RUNNER_DOWN,
};

struct runner_rank;

/* Sees each datagram between a member and its attachment. Returning false loses it. */
typedef bool runner_tap(void *context, struct runner_rank *rank, enum runner_direction direction,
			const void *datagram, size_t length);

typedef void runner_submitter(struct member *member, struct collective *call, uint64_t now_ns);

struct runner_rank *runner_rank_create(struct runner *runner, uint32_t node,
				       const struct member_config *config, struct error *err);
/* As when its process ends: the attachment goes too. */
void runner_rank_destroy(struct runner_rank *rank);

/* The member will be stepped when the simulation next runs, so any call on it may follow. */
struct member *runner_rank_member(struct runner_rank *rank);
/* As member_submit, after the time that a calibrated host takes. Calls keep their order. */
void runner_rank_submit(struct runner_rank *rank, struct collective *call);
/* In place of member_submit, for calls that only cost what that collective does. */
void runner_rank_set_submitter(struct runner_rank *rank, runner_submitter *submit);
const struct member *runner_rank_peek(const struct runner_rank *rank);
uint64_t runner_rank_now_ns(const struct runner_rank *rank);
/* Of all its frames, headers included. */
uint64_t runner_rank_sent_bytes(const struct runner_rank *rank);
uint64_t runner_rank_received_bytes(const struct runner_rank *rank);

/* Stops its process until then, as a breakpoint would. Leave its member alone meanwhile. */
void runner_rank_stop(struct runner_rank *rank, uint64_t until_ns);

void runner_rank_set_tap(struct runner_rank *rank, runner_tap *tap, void *context);
/* Passes a copy of a datagram on at `time_ns`, unseen by the tap. False without memory. */
bool runner_rank_inject(struct runner_rank *rank, enum runner_direction direction,
			const void *datagram, size_t length, uint64_t time_ns);

/* For the runner: gives each NIC what it has room for. Returns whether any took something. */
bool runner_flush_ranks(struct runner *runner);
