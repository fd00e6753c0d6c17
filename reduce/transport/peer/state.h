/*
 * The inside of a channel, which tx.c, rx.c and stall.c share: its connections, its queues, and
 * how a packet leaves. Private to this folder.
 */
#pragma once

#include "base/heap.h"
#include "reduce/transport/datagram_io.h"
#include "reduce/transport/peer/rx_state.h"
#include "reduce/transport/peer/timing.h"
#include "reduce/transport/peer/transfer.h"
#include "reduce/transport/peer/tx_state.h"
#include "reduce/transport/peer/types.h"

#define PEER_NACKS_MAX 256

/* A connection's entry in one of the channel's queues. */
struct queue_entry {
	TAILQ_ENTRY(queue_entry) link;
	bool queued;
};

TAILQ_HEAD(connection_queue, queue_entry);

/* The connections on one of the two networks. A full network does not hold up the other. */
struct peer_network {
	struct peer_network_timing timing;
	struct connection_queue tx_queue; /* may have something to send */
	/* Peers that the transfer has named. The next starts when no other connection can send. */
	struct connection_queue turn_queue;
	size_t flight_bytes;
};

/* This rank and one other. It is made by the first packet in either direction. */
struct connection {
	uint16_t rank;
	struct peer_network *network;
	struct tx_state tx;
	struct rx_state rx;
	size_t counted_bytes; /* in its network's `flight_bytes` */
	struct heap_node timer;
	struct queue_entry in_tx_queue, in_turn_queue, in_ack_queue, in_limit_queue;
	uint64_t ack_ns;      /* when its next ACK is due */
	uint64_t latest_call; /* in which it has sent, or has asked to */
	uint64_t probe_ns;    /* when to ask for its limit; 0 unless that holds this rank up */
	unsigned probes;
	bool wants_status, wants_tail_probe;
};

struct pending_nack {
	uint64_t number, stamp;
	uint16_t to;
	uint8_t flags;
};

/* What the rank that the transfer waits for has said of itself. */
struct stall_probe {
	uint64_t sent_ns;
	int rank;                    /* probed last, or PEER_NONE */
	unsigned unanswered;         /* probes in a row */
	bool in_call, has_sent_more; /* as of its last answer */
};

struct peer_channel {
	struct peer_channel_config config;
	struct datagram_io io;
	struct peer_timing timing;
	struct message_pool pool;
	struct connection **connections; /* by rank */
	unsigned connection_count;

	struct transfer *transfer; /* or NULL */
	uint64_t call;             /* the transfer's, or else the lowest that may come */
	uint64_t progress_ns;
	struct stall_probe probe;

	struct peer_network networks[PEER_NETWORK_COUNT];
	struct heap timers;
	size_t unacked_bytes; /* of all connections */

	struct connection_queue ack_queue;   /* are due an ACK, the most urgent first */
	struct connection_queue limit_queue; /* may be waiting for the limit to rise */
	struct peer_position advertised;     /* the limit when those were last told */
	struct packet_list early;            /* messages from beyond the limit, by position */
	size_t early_bytes;
	struct pending_nack nacks[PEER_NACKS_MAX];
	unsigned nack_count;

	struct peer_fault fault;
	struct peer_stats stats;
};

/* Keeps the first fault. Returns false. */
bool peer_fail(struct peer_channel *channel, struct peer_fault fault);
/* These two fail the channel if memory has run out. */
struct connection *peer_connection(struct peer_channel *channel, unsigned rank);
bool peer_reserve_message(struct peer_channel *channel);

/* Below it this rank takes every message. */
struct peer_position peer_limit(const struct peer_channel *channel);
/* Of the transfer's messages between two ranks. */
struct peer_tag peer_tag_between(const struct peer_channel *channel, unsigned from, unsigned to);
/* Fails the channel unless the transfer expects that tag from that rank. */
bool peer_check_tag(struct peer_channel *channel, unsigned from, const struct peer_tag *tag);

/* Adds who it is from and for, and sends it in a claimed datagram. */
void peer_transmit(struct peer_channel *channel, void *datagram, unsigned to,
		   struct peer_packet *packet);
/* Claims one first. False under backpressure. */
bool peer_post(struct peer_channel *channel, unsigned to, struct peer_packet *packet);

static inline bool peer_is_endless(const struct peer_channel *channel)
{
	return channel->transfer && channel->transfer->is_endless;
}

static inline void queue_remove(struct connection_queue *queue, struct queue_entry *entry)
{
	if (entry->queued)
		TAILQ_REMOVE(queue, entry, link);
	entry->queued = false;
}

/* One that is queued already keeps its place. */
static inline void queue_append(struct connection_queue *queue, struct queue_entry *entry)
{
	if (!entry->queued)
		TAILQ_INSERT_TAIL(queue, entry, link);
	entry->queued = true;
}

static inline void queue_move_to_front(struct connection_queue *queue, struct queue_entry *entry)
{
	queue_remove(queue, entry);
	TAILQ_INSERT_HEAD(queue, entry, link);
	entry->queued = true;
}
