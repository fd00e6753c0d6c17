/*
 * A member's lanes: which chunk each is at, and getting that chunk up and its result down
 * (docs/protocol.md). A value, embedded in the member and private to it.
 */
#pragma once

#include "base/heap.h"
#include "reduce/hop/sender.h"
#include "reduce/host/member.h"

struct lanes {
	struct member_io io;
	struct collectives queue; /* the calls that are not done, oldest first */
	bool no_saturate;

	/* Fixed by the first WELCOME; until then `count` is 0 and calls are only queued. */
	uint16_t count, mtu;
	uint32_t chunk_bytes;
	struct lane *lane;
	uint8_t *kept_inputs;
	uint64_t floor; /* the lowest chunk that is not finished */
	uint64_t end;   /* one past the last chunk submitted */

	/* Of the current epoch. */
	uint64_t epoch;
	uint16_t child;
	struct wire_endpoint parent;
	struct hop_sender sender;
	struct heap unsent; /* by chunk number */
	struct heap held;   /* acknowledged, by the time to ask for the result */
	uint64_t seen;      /* the highest stamp of a result or a fence */
	uint64_t polled_ns;

	/* For the text of a timeout. */
	uint64_t progress_ns;
	uint16_t absent_count, absent_rank;

	uint64_t retransmissions, polls;
};

void lanes_init(struct lanes *lanes, const struct member_io *io, bool no_saturate);
void lanes_free(struct lanes *lanes);

/* Starts an epoch at the positions in a WELCOME. */
bool lanes_resume(struct lanes *lanes, const struct wire_message *welcome, uint64_t now_ns,
		  struct error *err);
void lanes_positions(const struct lanes *lanes, struct wire_positions *positions);

void lanes_submit(struct lanes *lanes, struct collective *collective, uint64_t now_ns);

void lanes_receive_result(struct lanes *lanes, const struct wire_chunk *result, uint64_t now_ns);
void lanes_receive_ack(struct lanes *lanes, const struct wire_message *ack, uint64_t now_ns);

/* Sends what is due. False if the attachment filled up first. */
bool lanes_send(struct lanes *lanes, uint64_t now_ns);
uint64_t lanes_deadline(const struct lanes *lanes);

/* Whether the switch has yet to acknowledge the lowest unfinished chunk, and how long that is. */
bool lanes_floor_is_unacknowledged(const struct lanes *lanes, size_t *payload_bytes);
