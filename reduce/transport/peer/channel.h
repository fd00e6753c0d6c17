/*
 * Reliable, unordered messages between the ranks of a job, with selective ACKs, congestion control
 * and flow control (docs/transport.md). A channel carries one transfer at a time, and knows nothing
 * of what the messages mean.
 *
 * A value: it reads no clock. Its owner sends after any other call, and whenever the deadline
 * passes. Functions that send return false under backpressure. One thread at a time.
 */
#pragma once

#include "reduce/transport/datagram_io.h"
#include "reduce/transport/peer/transfer.h"
#include "reduce/transport/peer/types.h"

struct peer_channel;

/* NULL without memory. */
struct peer_channel *peer_channel_create(const struct peer_channel_config *config,
					 const struct datagram_io *io);
void peer_channel_destroy(struct peer_channel *channel);
/* Windows and timers start again from the path. */
void peer_channel_restart(struct peer_channel *channel);
/* Restarts if it is another path than before. */
void peer_channel_set_path(struct peer_channel *channel, const struct wire_path *path);
/* Where transfers get their messages. */
struct message_pool *peer_channel_pool(struct peer_channel *channel);

/* `call` is the low bits of a number that rises from transfer to transfer, alike on all ranks. */
void peer_channel_begin(struct peer_channel *channel, struct transfer *transfer, uint32_t call,
			uint64_t now_ns);
/* The transfer is over. The channel still repairs its messages, and then forgets them. */
void peer_channel_end(struct peer_channel *channel);

/* `marks` are enum wire_mark. */
void peer_channel_receive(struct peer_channel *channel, const struct peer_packet *packet,
			  unsigned marks, uint64_t now_ns);
/* Hands the transfer one message that came before it could take it. False if there is none. */
bool peer_channel_deliver_early(struct peer_channel *channel, uint64_t now_ns);

/* For an endless transfer, which now has a message for that rank. */
void peer_channel_wake(struct peer_channel *channel, unsigned rank);
/* Forgets what that rank has not acknowledged. Nothing more may be sent to it. */
void peer_channel_abandon(struct peer_channel *channel, unsigned rank);
/* All that rank's packets below this number have been delivered. */
uint64_t peer_channel_arrived(const struct peer_channel *channel, unsigned rank);
bool peer_channel_has_unacked(const struct peer_channel *channel, unsigned rank);
/* False once several tail probes in a row have brought no progress. */
bool peer_channel_is_heard(const struct peer_channel *channel, unsigned rank);

bool peer_channel_send_acks(struct peer_channel *channel, uint64_t now_ns);
bool peer_channel_send_data(struct peer_channel *channel, uint64_t now_ns);
bool peer_channel_send_stall_probe(struct peer_channel *channel, uint64_t now_ns);
uint64_t peer_channel_deadline(const struct peer_channel *channel);

/* Whether it has no transfer, and other ranks have acknowledged all that it sent. */
bool peer_channel_is_drained(const struct peer_channel *channel);
/* It stays valid, and its kind is PEER_FAULT_NONE until the channel fails. */
const struct peer_fault *peer_channel_fault(const struct peer_channel *channel);
/* When the transfer last moved, and for a timeout's text, which rank it waits for. */
uint64_t peer_channel_progress_ns(const struct peer_channel *channel);
void peer_channel_explain_stall(const struct peer_channel *channel, struct error *why);
struct peer_stats peer_channel_stats(const struct peer_channel *channel);

/* What a rank takes of memory, when each part that it sends has `part_bytes`. */
struct peer_footprint {
	uint32_t packet_bytes;     /* the payload of the longest packet */
	uint32_t window_packets;   /* how many it has in flight, to all ranks together */
	uint32_t message_bytes;    /* for each message that it holds */
	uint32_t connection_bytes; /* for each rank that it exchanges messages with */
};

/* Needs only the path and the MTU. */
struct peer_footprint peer_channel_footprint(const struct peer_channel_config *config,
					     uint64_t part_bytes);
