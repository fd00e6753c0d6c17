/* What a rank's user hands to remote.h: a send, a receive or a one-sided operation, and a window.
 */
#pragma once

#include <sys/queue.h>

#include "reduce/wire/remote.h"

#define REMOTE_ANY_RANK (-1)
#define REMOTE_ANY_TAG INT64_MIN /* it matches no negative tag */

enum remote_kind {
	REMOTE_SEND,
	REMOTE_RECEIVE,
	REMOTE_WAIT, /* for a signal in this rank's own window */
	/* The one-sided operations, which a fence orders. */
	REMOTE_PUT,
	REMOTE_GET,
	REMOTE_ACCUMULATE,
	REMOTE_FETCH_OP,
	REMOTE_SWAP,
	REMOTE_COMPARE_SWAP,
	REMOTE_MULTISTORE,
	REMOTE_LOADREDUCE,
	REMOTE_FENCE,
	REMOTE_FLUSH, /* a fence that also reports a put or an accumulate that was refused */
	REMOTE_KIND_COUNT,
};

enum remote_signal {
	REMOTE_SIGNAL_NONE,
	REMOTE_SIGNAL_SET,
	REMOTE_SIGNAL_ADD,
};

enum remote_comparison {
	REMOTE_EQ,
	REMOTE_NE,
	REMOTE_LT,
	REMOTE_LE,
	REMOTE_GT,
	REMOTE_GE,
};

/* The caller owns it, fills what its kind uses of the first part and leaves it alone until `done`.
 */
struct remote_call {
	enum remote_kind kind;
	/* A receive ends with its message's rank, tag and bytes. A refusal leaves who refused. */
	int rank;
	int64_t tag;
	uint64_t bytes;
	uint64_t offset; /* in `window` */
	enum element_type type;
	enum element_op op;
	/*
	 * An atomic's operand, a signal's, or what a wait compares with. An atomic or a wait
	 * replaces it with what it found in the window.
	 */
	uint64_t value;
	uint64_t expected;
	uint32_t window;
	enum remote_signal signal; /* of a put */
	uint64_t signal_offset;
	enum remote_comparison comparison;
	enum remote_status status; /* set for `done` */
	/* The source or the sink, by byte offset. Each part of a sink is written once. */
	void (*read)(struct remote_call *self, uint64_t offset, void *to, size_t length);
	void (*write)(struct remote_call *self, uint64_t offset, const void *from, size_t length);
	/* Called once, in any order. Without a fault, `status` says whether the target refused it.
	 */
	void (*done)(struct remote_call *self, enum wire_fault fault);

	/* The library's own. */
	struct remote_call_state {
		TAILQ_ENTRY(remote_call)
		listed; /* among all that are unfinished, or else finished */
		TAILQ_ENTRY(remote_call) queued;
		struct remote_calls *queue; /* that it waits in, or NULL */
		uint32_t request;
		uint64_t missing;                   /* bytes, or answers */
		uint64_t since_ns;                  /* from when its timeout runs, or TIME_NEVER */
		bool is_running_here, has_run_here; /* a multimem operation's collective */
	} state;
};

TAILQ_HEAD(remote_calls, remote_call);

/* The caller owns it and fills the first part. Offsets are checked before it is read or written. */
struct remote_window {
	uint64_t bytes;
	/* Aligned to 8. If it is NULL there are no atomics and no signals. */
	uint8_t *base;
	void (*read)(struct remote_window *self, uint64_t offset, void *to, size_t length);
	void (*write)(struct remote_window *self, uint64_t offset, const void *from, size_t length);

	uint32_t id; /* how many were added before, and so the same on all ranks */
	LIST_ENTRY(remote_window) listed;
};

static inline bool remote_kind_is_multimem(enum remote_kind kind)
{
	return kind == REMOTE_MULTISTORE || kind == REMOTE_LOADREDUCE;
}

static inline bool remote_kind_is_message(enum remote_kind kind)
{
	return kind == REMOTE_SEND || kind == REMOTE_RECEIVE;
}

/* But for the fences themselves. */
static inline bool remote_kind_is_one_sided(enum remote_kind kind)
{
	return kind >= REMOTE_PUT && kind <= REMOTE_LOADREDUCE;
}

static inline bool remote_kind_is_fence(enum remote_kind kind)
{
	return kind == REMOTE_FENCE || kind == REMOTE_FLUSH;
}

static inline const char *remote_kind_name(enum remote_kind kind)
{
	static const char *const names[REMOTE_KIND_COUNT] = {
		"send",       "receive",    "wait for a signal",
		"put",        "get",        "accumulate",
		"fetch-op",   "swap",       "compare-and-swap",
		"multistore", "loadreduce", "fence",
		"flush",
	};

	return names[kind];
}
