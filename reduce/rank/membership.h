/*
 * A rank's place in one job: its session with the manager, its collectives, their timeout and its
 * leaving. A value, private to the member, whose clock all its times are on.
 */
#pragma once

#include "reduce/rank/calls.h"

/* How soon to step again under backpressure. */
#define FULL_RETRY_NS (100 * NS_PER_US)

struct membership {
	struct session session;
	struct calls calls;
	/* When the job was first formed since anything moved, and how often it has been since. */
	uint64_t formed_ns;
	unsigned idle_epochs;
	uint64_t heard_ns; /* when anything last came from the switch */
	bool close_wanted;
	uint64_t close_wanted_ns;
	/* The owner sets these, from the rank's messages and remote memory. */
	bool remote_is_unacked;      /* closing waits for that */
	uint64_t remote_transfer_ns; /* a collective's timeout runs from then at the earliest */
};

/* False without memory. Free it either way. */
bool membership_init(struct membership *membership, const struct member_config *config,
		     const struct datagram_io *io, uint64_t now_ns);
void membership_free(struct membership *membership);

void membership_submit(struct membership *membership, struct collective *collective,
		       uint64_t now_ns);
/* It ignores what is for another job. */
void membership_receive_from_switch(struct membership *membership, const void *datagram,
				    size_t length, uint64_t now_ns);
/* Sends what is due and returns the next deadline. */
uint64_t membership_step(struct membership *membership, uint64_t now_ns);
void membership_close(struct membership *membership, uint64_t now_ns);

bool membership_has_calls(const struct membership *membership);
/* Whether a silent switch is still connected, but reads nothing. A kernel's socket cannot tell. */
bool membership_switch_is_stopped(const struct membership *membership);
