/*
 * How several workers run one fabric. Each has a shard: its own copy of every node, with private
 * tables. Each port and each tree belongs to one shard; the others have a proxy port, and hand
 * frames off through a single-producer, single-consumer ring. So nothing is locked, and a flow,
 * which always crosses the same rings, keeps its order.
 *
 * The driver owns the shards. Each is used by one worker.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "dataplane/api/message.h"
#include "dataplane/api/status.h"

/* No new frame is taken in while a ring has this many buffers waiting. */
#define SHARD_BACKLOG_MAX 512
/* Far more than that, since one frame can become a copy for every port. */
#define SHARD_RING_SIZE 16384

enum handoff_kind {
	HANDOFF_TRANSMIT,     /* to the shard of the port by which it leaves */
	HANDOFF_MULTICAST,    /* to the node's owner shard */
	HANDOFF_LOOP_MESSAGE, /* the same */
	HANDOFF_REDUCE,       /* to its tree's shard */
	HANDOFF_RESEQUENCE,   /* to its sequence's */
	HANDOFF_RELAY,        /* to every other shard: see l3/relay.h */
	/* Updates go to every other shard, ahead of the frame that caused them. */
	HANDOFF_AT_PORT,    /* the value is an address's key */
	HANDOFF_AT_NODE,    /* the same, with a node in place of the port */
	HANDOFF_CONGESTION, /* the value is a target: see fabric/notify.h */
	HANDOFF_SILENT,     /* the value says whether the link now is */
	HANDOFF_PORT_DOWN,
	HANDOFF_LOOP_PROBE, /* the value is a VLAN */
	HANDOFF_LOOP_BLOCK, /* the values of these two are private to loop/ */
	HANDOFF_LOOP_NOTICE,
	HANDOFF_PFC_RELEASE, /* to the port's shard alone: see egress/pfc.h */
};

struct handoff {
	union {
		struct rte_mbuf *frame;
		uint64_t value;
	};
	uint32_t port; /* its id, which is the same in every shard */
	uint16_t node;
	uint8_t kind : 4, class : 4;
	uint8_t more_buffers; /* beyond the first; an update counts as one */
};

static inline bool handoff_has_frame(const struct handoff *handoff)
{
	return handoff->kind < HANDOFF_AT_PORT;
}

struct shard_ring {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint32_t written;
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint32_t taken;
	_Atomic uint32_t taken_buffers;
	alignas(RTE_CACHE_LINE_SIZE) struct handoff slots[SHARD_RING_SIZE];
};

struct shard {
	alignas(RTE_CACHE_LINE_SIZE) struct shards *all;
	uint8_t index, count;
	bool is_ahead;        /* one of its rings is backed up */
	uint32_t unpublished; /* a bit for each shard */
	struct shard_tx {
		struct shard_ring *ring;
		uint32_t written, taken; /* the second as last seen */
		uint32_t written_buffers, taken_buffers;
	} tx_rings[WORKERS_MAX];
};

struct shards {
	_Atomic uint32_t ahead; /* a bit for each shard that is */
	struct shard_ring *rings;
	_Atomic uint32_t *depths; /* for each end of each link, the bytes queued there */
	struct shard each[WORKERS_MAX];
};

/* Any thread. NULL without memory. Destroying frees the frames that were left in the rings. */
struct shards *shards_create(unsigned count, uint32_t link_count);
void shards_destroy(struct shards *shards);

/* False if there is no room. The other sees it after shard_publish. */
bool shard_send(struct shard *shard, unsigned to, const struct handoff *handoff);
/* Returns a bit for each shard that has been sent something since the last call. */
uint32_t shard_publish(struct shard *shard);
/* Copies a burst, measured in buffers so that the queues can take it, and returns how many. */
unsigned shard_receive(struct shard *shard, unsigned from, struct handoff *handoffs);

/*
 * Backpressure: while this holds, a worker reads no device, and goes on publishing and receiving.
 */
static inline bool shards_are_backed_up(const struct shard *shard)
{
	return atomic_load_explicit(&shard->all->ahead, memory_order_relaxed);
}

/* A node's owner shard runs a host's whole NIC, and a switch's multicast and loop detection. */

static inline unsigned shard_of_node(uint32_t node, unsigned count)
{
	return node % count;
}

/* An epoch is a hash. A tree that is striped over several switches keeps as many workers busy. */
static inline unsigned shard_of_tree(uint32_t node, uint64_t epoch, unsigned count)
{
	return ((uint32_t)epoch + node) % count;
}

/* A bit for each shard that needs a copy. */
uint32_t shards_of_command(const struct node_command *command, unsigned count);
