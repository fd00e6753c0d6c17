/*
 * A rank's messages and remote memory (docs/remote-memory.md), on a channel of their own and so
 * independent of its collectives.
 *
 * A value: it reads no clock. Its owner calls remote_send and then remote_end after any other call,
 * and whenever the deadline passes. One thread at a time.
 */
#pragma once

#include "reduce/algorithms/collective.h"
#include "reduce/remote/call.h"
#include "reduce/transport/peer/channel.h"

struct remote_config {
	uint16_t rank, size;
	bool no_saturate;
	/* Runs a multimem operation. Every rank is given the same ones in the same order. */
	void (*run_collective)(void *context, struct collective *collective, uint64_t now_ns);
	void *context;
};

struct remote;

/* NULL without memory. */
struct remote *remote_create(const struct remote_config *config);
/* Calls that are unfinished are not told. NULL is allowed. */
void remote_destroy(struct remote *remote);
/* Once the job has joined, and again when its path may have changed. Calls wait for the first. */
void remote_connect(struct remote *remote, const struct peer_channel_config *config,
		    const struct datagram_io *io, uint64_t now_ns);

void remote_add_window(struct remote *remote, struct remote_window *window);
/* It is not touched again. Operations on it that are under way are refused. */
void remote_remove_window(struct remote *remote, struct remote_window *window);

void remote_submit(struct remote *remote, struct remote_call *call, uint64_t now_ns);
/* Starts the timeout of a send, a receive or a wait, which otherwise has none until it is matched.
 */
void remote_await(struct remote *remote, struct remote_call *call, uint64_t now_ns);
/* Forgets a receive or a wait that is not matched, without its `done`. False for any other call. */
bool remote_cancel(struct remote *remote, struct remote_call *call);
/* Ends all that could be cancelled with WIRE_FAULT_LOCAL, awaits the others, and refuses sends. */
void remote_begin_close(struct remote *remote, uint64_t now_ns);
/* Its windows are not touched again. */
void remote_refuse_operations(struct remote *remote);
/* Another rank is closing, and all that it has sent is here. Calls that need it end. */
void remote_note_closed(struct remote *remote, unsigned rank);

/* A packet of its channel, with its enum wire_mark. */
void remote_receive(struct remote *remote, const struct peer_packet *packet, unsigned marks,
		    uint64_t now_ns);
/* Sends what is due. False under backpressure. */
bool remote_send(struct remote *remote, uint64_t now_ns);
/*
 * Fails if a call has stood still for that long. `outage` is the cause if the manager knows one,
 * and else empty. Returns when to look again.
 */
uint64_t remote_watch(struct remote *remote, uint64_t timeout_ns, const char *outage,
		      uint64_t now_ns);
/* The timeout has changed. */
void remote_watch_again(struct remote *remote);
/* Tells the caller of the calls that are over. With a `fault`, which is final, all are. */
void remote_end(struct remote *remote, enum wire_fault fault);
uint64_t remote_deadline(const struct remote *remote);

bool remote_has_calls(const struct remote *remote);
/* Whether no rank needs anything more of it. */
bool remote_is_drained(const struct remote *remote);
/* When a long transfer or a multimem operation last moved. No timeout runs meanwhile. */
uint64_t remote_transfer_ns(const struct remote *remote);
/* A fault that it has found, and why, or WIRE_FAULT_NONE. */
enum wire_fault remote_fault(const struct remote *remote, const char **why);
struct peer_stats remote_channel_stats(const struct remote *remote);
/* FP8 elements of its windows that accumulates and atomics have saturated. */
uint64_t remote_saturated(const struct remote *remote);
