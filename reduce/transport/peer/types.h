/* What a channel is given and what it reports. Plain data; any thread. */
#pragma once

#include "reduce/wire/peer.h"

struct peer_channel_config {
	enum peer_channel_id id;
	uint16_t rank, size, mtu;
	struct wire_path path;             /* from the manager */
	const struct wire_peer *directory; /* by rank; it outlives the channel */
	/* These outlive it too. */
	const struct wire_networks *networks;
	const struct wire_place *places; /* by rank */
};

struct peer_stats {
	uint64_t packets, retransmissions, timeouts, trimmed;
};

static inline void peer_stats_add(struct peer_stats *sum, struct peer_stats more)
{
	sum->packets += more.packets;
	sum->retransmissions += more.retransmissions;
	sum->timeouts += more.timeouts;
	sum->trimmed += more.trimmed;
}

/* Why a channel has stopped for good. */
struct peer_fault {
	enum {
		PEER_FAULT_NONE,
		PEER_FAULT_NO_MEMORY,
		PEER_FAULT_WRONG_TAG,  /* `rank` has `theirs` where this one has `ours` */
		PEER_FAULT_UNEXPECTED, /* it sent a message with `theirs` that no transfer takes */
		PEER_FAULT_NEVER_SENT, /* it is past the call, and did not send one with `ours` */
		PEER_FAULT_NOT_JOINED, /* what is at its address is in another job */
	} kind;
	uint16_t rank;
	uint64_t call;
	struct peer_tag ours, theirs;
};
