/*
 * One rank of a job: it joins, keeps its lease, and runs its collectives, its messages and
 * its remote memory.
 *
 * A member is a value. It reads no clock and does no I/O: its driver hands it datagrams and the
 * time, and calls member_step after any other call and whenever the last deadline passes. Hand
 * over everything that has arrived before stepping, or an answer that is merely unread looks lost.
 * Time for which it is not called, long after a deadline, runs out no timeout. One thread at a
 * time.
 */
#pragma once

#include "reduce/algorithms/collective.h"
#include "reduce/rank/config.h"
#include "reduce/remote/call.h"
#include "reduce/transport/datagram_io.h"
#include "reduce/transport/peer/types.h"

enum member_state {
	MEMBER_JOINING, /* before the first WELCOME; collectives may be submitted already */
	MEMBER_READY,
	MEMBER_CLOSING, /* still answering, in case another rank needs it */
	MEMBER_CLOSED,
};

struct member_stats {
	uint64_t chunks, retransmissions, polls, rejoins;
	uint64_t saturated;  /* FP8 elements of this rank's results, whoever computed them */
	uint16_t lanes, mtu; /* of the tree; 0 while joining, and no lanes without one */
	enum wire_algorithm algorithm;      /* asked for, or fallen back to */
	enum wire_algorithm last_algorithm; /* the one that ran its latest call */
	struct peer_stats peers;
};

struct member;

struct member *member_create(const struct member_config *config, const struct datagram_io *io,
			     uint64_t now_ns, struct error *err);
/* Whatever the state. Collectives that are still queued are not told. */
void member_destroy(struct member *member);

/* After a fault, or once closing, `done` is called before this returns. */
void member_submit(struct member *member, struct collective *collective, uint64_t now_ns);
void member_submit_remote(struct member *member, struct remote_call *call, uint64_t now_ns);
/* These two are for a call that is not done. See remote_await and remote_cancel. */
void member_await(struct member *member, struct remote_call *call, uint64_t now_ns);
bool member_cancel(struct member *member, struct remote_call *call);
/* All ranks add the same windows in the same order. False if memory has run out, which is a fault.
 */
bool member_add_window(struct member *member, struct remote_window *window, uint64_t now_ns);
void member_remove_window(struct member *member, struct remote_window *window);

/* `marks` are enum wire_mark. */
void member_receive(struct member *member, const void *datagram, size_t length, unsigned marks,
		    const struct wire_endpoint *from, uint64_t now_ns);
/* Sends what is due and returns the next deadline. */
uint64_t member_step(struct member *member, uint64_t now_ns);

/* About how many datagrams may arrive before it sends another; UINT_MAX if there is no telling. */
unsigned member_expected(const struct member *member);

/* Also for calls that are under way. */
void member_set_timeout(struct member *member, uint64_t timeout_ns);

/* Lets its calls finish, but for receives and waits that nothing has matched, then leaves.
 * MEMBER_CLOSED follows within seconds of that. */
void member_close(struct member *member, uint64_t now_ns);
/* Fails every call with WIRE_FAULT_LOCAL and tells the other ranks why. */
void member_abort(struct member *member, const char *cause, uint64_t now_ns);

/* For the other ranks to join, or for a call. */
bool member_is_waiting(const struct member *member);
/* A fault is final. The member then closes by itself, telling the manager if it can. */
enum member_state member_state(const struct member *member);
enum wire_fault member_fault(const struct member *member);
const char *member_fault_text(const struct member *member);
/* Whether it timed out with no answer from a switch, and so could not learn the cause. */
bool member_fault_is_silence(const struct member *member);
/* Why the job has fallen back to the direct algorithm, or NULL if it has not. */
const char *member_fallback_text(const struct member *member);
/* A step for each rank. NULL until it is ready, and if its algorithm has no fixed order. */
const struct fold_step *member_fold_order(const struct member *member);
struct member_stats member_stats(const struct member *member);
/* What the algorithms know of its job, once it is ready. It points into the member. */
struct rank_config member_rank_config(const struct member *member);
/* The one that its next calls are planned by. */
struct wire_path member_path(const struct member *member);
