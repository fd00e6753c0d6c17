/*
 * What the files of this folder share: a rank's calls, what it has for each other rank, and how a
 * packet is queued. Private to this folder.
 */
#pragma once

#include "reduce/algorithms/collective.h"
#include "reduce/remote/call.h"
#include "reduce/transport/peer/channel.h"

/* One-sided operations that a rank has under way. Those beyond wait their turn. */
#define REMOTE_ACTIVE_MAX 4096

/* A packet to send, or a run of them that carries `bytes` of data. */
struct remote_item {
	TAILQ_ENTRY(remote_item) link;
	struct remote_packet packet;
	uint64_t bytes, sent_bytes;
	/* Gives the data, and is finished once that has left. If it is NULL, this window does. */
	struct remote_call *call;
	uint32_t window;
	uint64_t window_offset;
	bool is_answer; /* it counts in its peer's `owed` */
};

TAILQ_HEAD(remote_items, remote_item);

enum remote_queue {
	REMOTE_QUEUE_CONTROL,    /* single packets, which go first */
	REMOTE_QUEUE_OPERATIONS, /* this rank's one-sided ones; it takes turns with the next */
	REMOTE_QUEUE_REPLIES,
	REMOTE_QUEUE_COUNT,
};

/* Another rank, or this one. It is made when first needed. */
struct remote_peer {
	uint16_t rank;
	struct remote_items queues[REMOTE_QUEUE_COUNT];
	uint64_t next_index;
	bool is_woken;
	STAILQ_ENTRY(remote_peer) woken;
	struct packet_list held; /* ordered packets that wait for earlier ones */
	uint64_t progress_ns;
	bool has_closed;

	/* With this rank as the origin, or the sender. */
	struct remote_calls awaited, offered;
	bool is_unflushed;
	LIST_ENTRY(remote_peer) unflushed;
	uint64_t eager_bytes; /* that it may still hold unmatched */

	/* With this rank as the target, or the receiver. */
	unsigned owed;              /* answers */
	enum remote_status refusal; /* of a put or an accumulate, since its last FLUSH */
	uint64_t matched_bytes;     /* of EAGER, since the last CREDIT */
};

struct remote_offer;
struct multimem;

struct remote {
	struct transfer transfer;
	uint16_t rank, size;
	bool no_saturate;
	void (*run_collective)(void *context, struct collective *collective, uint64_t now_ns);
	void *context;
	struct peer_channel *channel; /* NULL until the job has joined */
	struct message_pool *pool;
	uint64_t now_ns; /* of the present call from outside */

	struct remote_peer **peers; /* by rank */
	STAILQ_HEAD(, remote_peer) woken;
	struct remote_calls unfinished, finished;
	struct remote_calls unstarted; /* until the job has joined */
	uint32_t next_request;

	struct remote_calls receives; /* unmatched, oldest first */
	TAILQ_HEAD(, remote_offer) offers;

	struct remote_calls deferred; /* one-sided: behind a fence, or beyond the limit */
	unsigned active;
	struct remote_call *fence;
	LIST_HEAD(, remote_peer) unflushed;
	enum remote_status refusal; /* that no flush has reported yet */
	uint16_t refused_by;

	LIST_HEAD(, remote_window) windows;
	uint32_t next_window;
	struct remote_calls waits;
	bool windows_changed;
	uint64_t saturated;

	struct remote_calls multimem_calls;
	LIST_HEAD(, multimem) multimems;

	uint64_t transfer_ns; /* when a long transfer or a multimem operation last moved */
	uint64_t watch_ns;
	unsigned closed_count;
	uint16_t first_closed;
	bool refuses_offers, refuses_operations; /* as it closes */
	enum wire_fault fault;
	struct error fault_text;
};

/* Keeps the first fault. Returns false. */
bool remote_fail(struct remote *remote, enum wire_fault fault, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* These two fail the rank and return NULL if memory has run out. */
void *remote_allocate(struct remote *remote, size_t bytes);
struct remote_peer *remote_peer(struct remote *remote, unsigned rank);

/* Nothing goes to a rank that has closed. */
void remote_post(struct remote *remote, struct remote_peer *to, enum remote_queue queue,
		 struct remote_item item);

/* Queues a DONE. */
void remote_answer(struct remote *remote, struct remote_peer *to, uint32_t request,
		   enum remote_status status, uint64_t value);

/* Moves a call to the end of that queue, or with NULL out of its queue. */
void remote_enqueue(struct remote_calls *queue, struct remote_call *call);
struct remote_call *remote_find(const struct remote_calls *queue, uint32_t request);
/* Its `done` follows later. */
void remote_finish(struct remote *remote, struct remote_call *call);
/* For one whose other rank has closed. */
void remote_finish_closed(struct remote *remote, struct remote_call *call);
/* Whether it is a send, a receive or a wait, and another rank's program has yet to do its part. */
bool remote_is_unmatched(const struct remote *remote, const struct remote_call *call);
/* For one that is sent or received. */
void remote_note_packet(struct remote *remote, struct remote_peer *peer, size_t payload_bytes);
void remote_start_timeout(struct remote *remote, struct remote_call *call);

static inline void remote_post_control(struct remote *remote, struct remote_peer *to,
				       struct remote_packet packet)
{
	remote_post(remote, to, REMOTE_QUEUE_CONTROL, (struct remote_item){.packet = packet});
}
