/*
 * The reduction protocol's messages as plain values, and their encoding (docs/protocol.md). A
 * decoded message points into the datagram that it came from. No state; any thread.
 */
#pragma once

#include "base/name.h"
#include "reduce/numeric/element.h"
#include "reduce/wire/endpoint.h"
#include "reduce/wire/fold_order.h"
#include "reduce/wire/places.h"

#define WIRE_VERSION 1
#define WIRE_LANES_MAX 32768
#define WIRE_GROUPS_MAX 1024 /* of lanes, and the most lanes that a member may ask for */
#define WIRE_GROUP_LANES_MAX 128
#define WIRE_STRIPES_MAX 64
#define WIRE_RANGES_MAX 32
#define WIRE_RANGE_CHUNKS_MAX 1024         /* in all ranges of a message */
#define WIRE_BATCH_MAX 32                  /* chunks that share a header */
#define WIRE_PEERS_MAX 56                  /* in one PEERS */
#define WIRE_ORDERED_PEERS_MAX 46          /* in one that has their steps of the fold order */
#define WIRE_PLACED_PEERS_MAX 32           /* in one that has their places */
#define WIRE_COUNT_MAX (UINT64_C(1) << 56) /* elements in one collective */
#define WIRE_TEXT_SIZE 400
#define WIRE_CHUNK_HEADER_BYTES 54
/* A payload up to this is cheaper to send again than to ask about. */
#define WIRE_SMALL_BYTES 256
/* Every message but a chunk's payload fits the smallest MTU. */
#define WIRE_CONTROL_MAX (WIRE_MTU_MIN - WIRE_IP_UDP_BYTES)

enum wire_type {
	/* Between a member and a switch's engine. */
	WIRE_UP = 1,
	WIRE_DOWN,
	WIRE_POLL, /* UP repeated as a header, for many chunks at once */
	WIRE_ACK,
	/* From a member to the manager. */
	WIRE_JOIN = 16,
	WIRE_RENEW,
	WIRE_LEAVE,
	WIRE_LOCATE, /* where are the ranks from `first_peer` on? */
		     /* To a member. */
	WIRE_TICKET = 32,
	WIRE_WAIT,
	WIRE_WELCOME,
	WIRE_LEASE,
	WIRE_REJOIN,
	WIRE_FAULT,
	WIRE_CLOSED,
	WIRE_PEERS,
	WIRE_PING, /* only a kernel answers it, if the member is dead */
	/* From one member to another. peer.h defines all but their common header. */
	WIRE_PEER_DATA = 64,
	WIRE_PEER_FEEDBACK = 96, /* this and all above it pass ahead of data */
};

/* What the network did to a datagram on its way. */
enum wire_mark {
	WIRE_MARK_CONGESTED = 1, /* ECN CE */
	WIRE_MARK_TRIMMED = 2,   /* only its first bytes are left */
};

enum wire_flag {
	WIRE_FLAG_REPEAT = 1,    /* UP, DOWN, PEER_DATA: not the first copy */
	WIRE_FLAG_POLLED = 2,    /* ACK: answers a POLL */
	WIRE_FLAG_FLUSH = 4,     /* ACK, POLL: travels behind the chunks, as a marker or a probe */
	WIRE_FLAG_SATURATED = 8, /* UP: asks for saturation counts. DOWN: has one. */
	WIRE_FLAG_BY_STAMP = 16, /* POLL: even a short result is resent only if `seen` is past it */
	WIRE_FLAG_DIRECT = 1,  /* JOIN: it can run the direct algorithm, and wants the fold order */
	WIRE_FLAG_DONE = 2,    /* JOIN, RENEW: its last call is done */
	WIRE_FLAG_CLOSING = 8, /* JOIN, RENEW: and the other ranks have all its packets */
	WIRE_FLAG_STRICT = 16, /* JOIN: it would rather fail than fall back */
	WIRE_FLAG_HOSTS = 32,  /* JOIN: it asks for no tree; without DIRECT, for the ring */
	WIRE_FLAG_FELL_BACK = 64, /* JOIN: the hosts compute already, though it did not ask */
	WIRE_FLAG_NEEDED = 1, /* LEASE: another rank has not finished the calls that this one has */
	WIRE_FLAG_DEEP = 128, /* WELCOME: partials pass between switches */
	WIRE_FLAG_BYPASS = 128,    /* JOIN: it has a bypass attachment, not a kernel's socket */
	WIRE_FLAG_ASKS_CLOSED = 4, /* RENEW: it wants to know which ranks have closed */
};

/*
 * Who computes a job's collectives. All-to-all goes from host to host in any case. The numbers are
 * part of the wire format.
 */
enum wire_algorithm {
	WIRE_ALGORITHM_SWITCH,
	WIRE_ALGORITHM_DIRECT,
	WIRE_ALGORITHM_RING,
	WIRE_ALGORITHM_HOSTS, /* for each call, whichever of the hosts' algorithms costs least */
	WIRE_ALGORITHM_HALVING,
	WIRE_ALGORITHM_TREE,
	WIRE_ALGORITHM_HIERARCHICAL,
	WIRE_ALGORITHM_COUNT,
};

enum wire_kind {
	WIRE_ALLREDUCE,
	WIRE_BARRIER,
	WIRE_REDUCE,
	WIRE_BROADCAST,
	WIRE_REDUCE_SCATTER,
	WIRE_ALLGATHER,
	WIRE_ALLTOALL, /* between hosts alone */
	WIRE_KIND_COUNT,
};

enum wire_fault {
	WIRE_FAULT_NONE,
	WIRE_FAULT_TIMEOUT,  /* a wait ran out */
	WIRE_FAULT_MISMATCH, /* ranks disagree */
	WIRE_FAULT_REFUSED,  /* the manager will not install the tree, or removed it */
	WIRE_FAULT_PEER,     /* another rank died, gave up or closed early */
	WIRE_FAULT_LOCAL,    /* this member's own netdev or caller ended it */
	WIRE_FAULT_COUNT,
};

/* What every chunk says of its collective. Members must agree on all of it. */
struct wire_collective {
	uint64_t count;    /* elements */
	uint32_t sequence; /* collectives before this one */
	uint16_t root;
	enum wire_kind kind;
	enum element_type type;
	enum element_op op;
	bool no_saturate;
	bool narrow_average; /* as in struct fold_spec; only an old host sets it */
};

struct wire_chunk {
	uint64_t number;
	uint64_t stamp; /* UP: the sender's time. DOWN: a count of what was sent to this child. */
	struct wire_collective collective;
	const void *payload;
	size_t payload_bytes;
	uint16_t span;      /* above 1, `payload` lists the other chunks and counts as empty */
	uint16_t saturated; /* DOWN: elements of the payload, if the child asked; else 0 */
};

struct wire_range {
	uint64_t first;
	uint16_t count;
};

/* POLL and ACK. */
struct wire_feedback {
	uint64_t stamp;    /* POLL: the sender's time. ACK: the newest stamp received. */
	uint64_t seen;     /* POLL: the highest DOWN stamp received. Flush marker: its own. */
	uint32_t delay_ns; /* ACK: how long `stamp` waited for it */
	uint32_t received, marked; /* ACK: running counts of UPs, and of those with ECN CE */
	/*
	 * ACK of a POLL: how many ranks the first polled chunk waits for, and the lowest of them.
	 */
	uint16_t absent_count, absent_rank;
	uint16_t range_count;
	struct wire_range ranges[WIRE_RANGES_MAX];
};

/*
 * The lowest unfinished chunk of each group of lanes. Lane i is in group i mod `groups`, and group
 * g stands at (base + ahead[g]) * groups + g.
 */
struct wire_positions {
	uint64_t base;
	uint16_t lanes, groups; /* the one is a multiple of the other */
	uint8_t ahead[WIRE_GROUPS_MAX];
};

/* A stripe, as one member sees it. */
struct wire_stripe {
	uint32_t ip;   /* of its parent's switch, or WIRE_GROUP_IP if it has no other */
	uint8_t upper; /* the stripe that this parent is named after */
	uint16_t lanes;
};

/* Where a rank is. What is sent to it shows its nonce, which only its own job has been told. */
struct wire_peer {
	struct wire_endpoint endpoint;
	uint64_t nonce;
	bool bypass;           /* its JOIN had WIRE_FLAG_BYPASS */
	struct fold_step step; /* with the index of this rank in the fold order */
	struct wire_place place;
};

/* The path between members, as the manager has planned it. */
struct wire_path {
	uint64_t rate_bps; /* of the slowest member's links together; 0 if unlimited */
	uint64_t rtt_ns;   /* the longest, when empty, of a full frame and its answer */
	uint64_t host_pause_ns;
	uint64_t jitter_ns; /* by how much its links delay one frame more than another, one way */
};

/* From which call on the ranks plan by a path. They must agree on that (docs/protocol.md). */
struct wire_path_version {
	uint32_t number; /* 0 before the first */
	uint64_t first_call;
	uint64_t started; /* JOIN: the calls that this rank has planned */
};

/* Messages to and from the manager. docs/protocol.md says which fields each type uses. */
struct wire_control {
	uint64_t job, nonce, ticket;
	uint32_t attempt;
	uint16_t rank, size, mtu;
	uint16_t lanes; /* first JOIN: how many are wanted, 0 for the manager's choice */
	uint64_t
		finished; /* RENEW, JOIN: its finished calls. LEASE: the least of a closing rank. */
	uint8_t prefix_bits;           /* JOIN, PING: of the subnet of a member's socket, or 0 */
	enum wire_algorithm algorithm; /* JOIN: the one that it asks for */
	char name[NAME_SIZE];
	struct wire_positions positions; /* WELCOME, and a JOIN that follows one */
	uint8_t stripe_count;            /* WELCOME; none if the hosts compute */
	struct wire_stripe stripes[WIRE_STRIPES_MAX];
	uint32_t lease_ms; /* WELCOME. From a member: how long it waits for other ranks. */
	uint32_t target_delay_ns, ack_delay_ns; /* WELCOME */
	enum wire_fault fault;                  /* LEAVE, FAULT */
	char text[WIRE_TEXT_SIZE];       /* LEAVE, FAULT, WAIT, LEASE; fallen back, WELCOME, JOIN */
	uint16_t first_peer, peer_count; /* LOCATE, PEERS */
	bool has_order;                  /* PEERS: the peers have their `step` */
	bool has_places; /* LOCATE: it asks for them. PEERS: the peers have their `place`. */
	bool has_path_version;
	struct wire_peer peers[WIRE_PEERS_MAX];
	struct wire_path path; /* PEERS; JOIN and WELCOME if they have a version */
	struct wire_path_version path_version;
	struct wire_networks networks; /* PEERS, with the places */
	/* LEASE, if it was asked for: a bit for each rank that is closing or has closed. */
	uint16_t closed_bytes;
	uint8_t closed[WIRE_RANKS_MAX / 8];
};

struct wire_message {
	enum wire_type type;
	uint8_t flags;
	uint8_t level;   /* of the hop's lower end... */
	uint16_t child;  /* ...and which vertex that is; a member's is its rank */
	uint16_t stripe; /* that the upper end is named after */
	uint64_t epoch;
	union {
		struct wire_chunk chunk;
		struct wire_feedback feedback;
		struct wire_control control;
	};
};

enum wire_verdict {
	WIRE_VALID,
	WIRE_MALFORMED,
	WIRE_UNSUPPORTED, /* another version, or a type or collective unknown to this one */
};

/*
 * Writes at most WIRE_CONTROL_MAX bytes and returns how many. Of UP and DOWN with data it writes
 * the header alone, WIRE_CHUNK_HEADER_BYTES, and the caller puts the payload after it.
 */
size_t wire_encode(void *datagram, const struct wire_message *message);
enum wire_verdict wire_decode(const void *datagram, size_t length, struct wire_message *message);

static inline bool wire_is_for_manager(enum wire_type type)
{
	return type >= WIRE_JOIN && type <= WIRE_LOCATE;
}

/* Whether its sums have the bits of a tree of switches, and so follow the fold order. */
static inline bool wire_algorithm_has_fold_order(enum wire_algorithm algorithm)
{
	return algorithm == WIRE_ALGORITHM_SWITCH || algorithm == WIRE_ALGORITHM_DIRECT;
}

/* "switch", "direct", "ring"... Parsing takes any letter case. */
const char *wire_algorithm_name(enum wire_algorithm algorithm);
bool wire_algorithm_parse(const char *text, enum wire_algorithm *algorithm, struct error *err);

/* Whether a datagram travels with the chunks, not ahead of them, from its first bytes alone. */
bool wire_is_bulk(const void *datagram, size_t length);

/* Whether it goes from one member to another, from its first bytes alone. */
bool wire_is_peer(const void *datagram, size_t length);

/* Sets the header alone. An initializer would clear the whole union, on every packet. */
static inline void wire_start(struct wire_message *message, enum wire_type type, uint64_t epoch,
			      uint16_t child)
{
	message->type = type;
	message->flags = 0;
	message->level = 0;
	message->stripe = 0;
	message->child = child;
	message->epoch = epoch;
}

/* The payload of every chunk of a collective but the last: as many cache lines as fit. */
static inline size_t wire_chunk_bytes(uint16_t mtu)
{
	return (size_t)(mtu - WIRE_IP_UDP_BYTES - WIRE_CHUNK_HEADER_BYTES) / 64 * 64;
}

static inline const char *wire_kind_name(enum wire_kind kind)
{
	static const char *const names[WIRE_KIND_COUNT] = {
		"allreduce",     "barrier",   "reduce",  "broadcast",
		"reducescatter", "allgather", "alltoall"};

	return names[kind];
}

static inline bool wire_kind_folds(enum wire_kind kind)
{
	return kind == WIRE_ALLREDUCE || kind == WIRE_REDUCE || kind == WIRE_REDUCE_SCATTER;
}

static inline bool wire_kind_has_root(enum wire_kind kind)
{
	return kind == WIRE_REDUCE || kind == WIRE_BROADCAST;
}

static inline bool wire_collective_equal(const struct wire_collective *a,
					 const struct wire_collective *b)
{
	return a->count == b->count && a->sequence == b->sequence && a->root == b->root &&
	       a->kind == b->kind && a->type == b->type && a->op == b->op &&
	       a->no_saturate == b->no_saturate && a->narrow_average == b->narrow_average;
}

/* Adds a chunk to the last range or starts another. False if there is no room for that. */
static inline bool wire_ranges_add(struct wire_feedback *feedback, uint64_t chunk)
{
	unsigned count = feedback->range_count;

	if (count && feedback->ranges[count - 1].first + feedback->ranges[count - 1].count == chunk)
		feedback->ranges[count - 1].count++;
	else if (count < WIRE_RANGES_MAX)
		feedback->ranges[feedback->range_count++] = (struct wire_range){chunk, 1};
	else
		return false;
	return true;
}

/* A lane's first chunk at or after its group's position. */
static inline uint64_t wire_position(const struct wire_positions *positions, unsigned lane)
{
	unsigned group = lane % positions->groups, lanes = positions->lanes;
	uint64_t first = (positions->base + positions->ahead[group]) * positions->groups + group;

	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a tree has lanes */
	return first + (lane + lanes - first % lanes) % lanes;
}
