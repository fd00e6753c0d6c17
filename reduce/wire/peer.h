/*
 * What members send each other, as plain values and on the wire (docs/transport.md). A decoded
 * packet points into the datagram that it came from. No state; any thread.
 */
#pragma once

#include "reduce/wire/message.h"

#define PEER_DATA_HEADER_BYTES 64
#define PEER_SPAN 131072 /* a connection's packets in use are within this many numbers */
/* An ACK has a bitmap. If that is full, blocks may follow, each with 64 bits from further on. */
#define PEER_BITMAP_BITS 1024
#define PEER_ACK_BLOCKS 8
#define PEER_ACK_BLOCK_BYTES 12
#define PEER_ACK_PAYLOAD_MAX (PEER_BITMAP_BITS / 8 + PEER_ACK_BLOCKS * PEER_ACK_BLOCK_BYTES)
#define PEER_INDEX_END UINT64_MAX /* beyond all packets of a call */

enum peer_type {
	PEER_DATA = WIRE_PEER_DATA,
	PEER_ACK = WIRE_PEER_FEEDBACK,
	PEER_NACK,
	PEER_PROBE, /* asks for an ACK and a STATUS */
	PEER_STATUS,
	PEER_REFUSAL, /* of remote DATA from a rank that is not in the job; it has that DATA's nonce
		       */
};

/*
 * Each channel has its own numbers, limits and calls. Collectives have two, because a job can lose
 * its tree when one rank is in an all-to-all, and another still needs its help with the call
 * before.
 */
enum peer_channel_id {
	PEER_CHANNEL_MAIN,
	PEER_CHANNEL_DIRECT,
	PEER_CHANNEL_REMOTE, /* messages and remote memory (remote.h) */
	PEER_CHANNEL_COUNT,
};

#define PEER_COLLECTIVE_CHANNELS PEER_CHANNEL_REMOTE

/* Beside WIRE_FLAG_REPEAT. */
enum peer_flag {
	PEER_FLAG_IDLE = 16,    /* STATUS: the sender is in no call */
	PEER_FLAG_REFUSED = 32, /* NACK: the packet came whole, but too early */
};

/* A packet's place in the work of a job. */
struct peer_position {
	uint64_t call;  /* calls before it, on either path */
	uint64_t index; /* in the order in which the call's packets go to one rank */
};

/* Says what a message belongs to. The transport only copies and compares it. */
struct peer_tag {
	uint8_t bytes[14];
};

struct peer_packet {
	enum peer_type type;
	uint8_t flags;
	enum peer_channel_id channel;
	uint16_t from;  /* a rank */
	uint64_t nonce; /* the receiver's */
	/* DATA, NACK: among all between the two. ACK: the lowest missing. STATUS: the next. */
	uint64_t number;
	uint64_t
		stamp; /* DATA: the sender's time. NACK: that packet's. ACK: the newest received. */
	/*
	 * DATA: its own. ACK, NACK: the limit, below which the receiver takes everything. PROBE:
	 * the call that the sender is held up in. STATUS: the call that it is in, or else its next.
	 */
	struct peer_position position;
	struct peer_tag tag;       /* DATA, STATUS */
	uint16_t saturated;        /* DATA: among its elements */
	uint16_t senders;          /* ACK, NACK: how many ranks still have data for its sender */
	uint32_t delay_ns;         /* ACK: how long `stamp` waited for it */
	uint32_t received, marked; /* ACK: running counts of DATA, and of those with ECN CE */
	/* DATA: elements. ACK: which packets after `number` have arrived; see peer_ack_names. */
	const uint8_t *payload;
	size_t payload_bytes;
};

/* Returns the length. */
size_t peer_encode(void *datagram, const struct peer_packet *packet);
bool peer_decode(const void *datagram, size_t length, struct peer_packet *packet);

/* Writes a block for the packets from `distance` after the ACK's number. Returns its end. */
uint8_t *peer_ack_add_block(uint8_t *out, uint32_t distance, uint64_t bits);
/* Whether an ACK says that the packet with this number has arrived. */
bool peer_ack_names(const struct peer_packet *ack, uint64_t number);

/* A tag has no sequence number. An all-to-all's count is the bytes between the two ranks. */
struct peer_tag peer_tag_encode(const struct wire_collective *collective);
struct wire_collective peer_tag_decode(const struct peer_tag *tag);

const char *peer_kind_name(enum wire_kind kind); /* "all-reduce"... */

/* The most payload of DATA: as many cache lines as fit. */
static inline size_t peer_chunk_bytes(uint16_t mtu)
{
	return (size_t)(mtu - WIRE_IP_UDP_BYTES - PEER_DATA_HEADER_BYTES) / 64 * 64;
}

static inline bool peer_is_before(struct peer_position a, struct peer_position b)
{
	return a.call < b.call || (a.call == b.call && a.index < b.index);
}
