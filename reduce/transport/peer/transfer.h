/*
 * What a channel's user gives it to carry: the messages of one call, to and from any ranks. A
 * transfer knows nothing of loss or congestion. It is handed each message once, in any order, and
 * of those that it has ready for a rank it gives the one with the lowest index.
 *
 * The user owns it. Before `take` and `accept`, the channel reserves one message in its pool.
 */
#pragma once

#include "reduce/transport/peer/message.h"

#define PEER_NONE (-1)

struct transfer;

struct transfer_ops {
	/* A rank that it now has a message for, once. Asked when no other can be served. */
	int (*next_peer)(struct transfer *self);
	/* The lowest index that it has ready for that rank, or PEER_INDEX_END. */
	uint64_t (*peek)(const struct transfer *self, unsigned to);
	struct peer_message *(*take)(struct transfer *self, unsigned to);
	/* For indices below `limit`. False if it expects no such message. */
	bool (*accept)(struct transfer *self, const struct peer_packet *data);
	/* A rank whose messages it waits for, or PEER_NONE. */
	int (*awaited)(const struct transfer *self);
	/* The tag of the messages between two ranks. NULL if all have `tag`. */
	struct peer_tag (*tag)(const struct transfer *self, unsigned from, unsigned to);
};

struct transfer {
	const struct transfer_ops *ops;
	struct peer_tag tag; /* a message with another one is a fault */
	uint64_t limit;      /* flow control: it takes every index below this, which never falls */
	uint64_t limit_step; /* a rise of the limit that is worth an ACK of its own */
	uint64_t unsent, unreceived; /* in any unit; it is over when both are 0 */
	/*
	 * It has no end, and each of its messages stands alone, with the tag that `take` has set.
	 * It names its peers with peer_channel_wake, and needs only `peek`, `take` and `accept`.
	 */
	bool is_endless;
	unsigned senders; /* how many ranks compete for this one's link, in an incast */
};
