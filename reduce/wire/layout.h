/* The bytes on the wire (docs/protocol.md). Fields are big-endian. */
#pragma once

#include <assert.h>

#include "base/net/headers.h"
#include "reduce/wire/message.h"

#define LAYOUT_MAGIC 0x5357 /* "SW" */

struct ON_WIRE layout_header {
	uint16_t magic;
	uint8_t version, type, flags, level;
	uint16_t stripe, child;
	uint64_t epoch;
};

#define LAYOUT_MODE_NO_SATURATE 1
#define LAYOUT_MODE_WIDE_AVERAGE 2

struct ON_WIRE layout_chunk {
	uint64_t number, stamp, count;
	uint32_t sequence;
	uint16_t root;
	union ON_WIRE {
		uint16_t span;
		uint16_t saturated; /* in a DOWN with WIRE_FLAG_SATURATED, whose span is 1 */
	};
	uint8_t kind, type, op, mode;
};

/* Whether all that follows a valid datagram's header is elements. A batch has distances there. */
static inline bool layout_has_elements(const struct layout_header *header)
{
	const struct layout_chunk *chunk = (const void *)(header + 1);

	if (header->type == WIRE_DOWN && header->flags & WIRE_FLAG_SATURATED)
		return true;
	if (header->type == WIRE_UP || header->type == WIRE_DOWN)
		return chunk->span == htobe16(1);
	return header->type == WIRE_PEER_DATA;
}

struct ON_WIRE layout_range {
	uint64_t first;
	uint16_t count;
};

struct ON_WIRE layout_feedback {
	uint64_t stamp, seen;
	uint32_t delay_ns, received, marked;
	uint16_t absent_count, absent_rank, range_count;
	struct layout_range ranges[];
};

struct ON_WIRE layout_control {
	uint64_t job, nonce, ticket, finished;
	uint32_t attempt, lease_ms, target_delay_ns, ack_delay_ns;
	uint16_t rank, size, mtu, lanes, fault;
};

/* Options follow a control message. A reader skips those that it does not know. */
enum layout_option_kind {
	OPTION_NAME = 1,
	OPTION_POSITIONS,
	OPTION_STRIPES,
	OPTION_TEXT,
	OPTION_PEERS,
	OPTION_PATH,
	OPTION_BYPASS,
	OPTION_ORDER,
	OPTION_PREFIX,
	OPTION_LANES,
	OPTION_ALGORITHM,
	OPTION_PLACES,
	OPTION_NETWORKS,
	OPTION_CLOSED,
};

struct ON_WIRE layout_option {
	uint8_t kind;
	uint16_t length;
	uint8_t value[];
};

struct ON_WIRE layout_positions {
	uint64_t base;
	uint8_t ahead[];
};

struct ON_WIRE layout_stripe {
	uint32_t ip;
	uint8_t upper;
	uint16_t lanes;
};

struct ON_WIRE layout_peer {
	uint32_t ip;
	uint16_t udp_port;
	struct mac mac;
	uint64_t nonce;
};

struct ON_WIRE layout_peers {
	uint16_t first;
	struct layout_peer peers[];
};

/* Follows OPTION_PEERS, whose peer i has bit i. */
struct ON_WIRE layout_bypass {
	uint64_t peers;
};

/* OPTION_ORDER follows OPTION_PEERS too, with one of these for each peer. */
struct ON_WIRE layout_step {
	uint16_t rank, merges;
};

/* And so does OPTION_PLACES. */
struct ON_WIRE layout_place {
	uint16_t domain, index, rail;
};

struct ON_WIRE layout_network {
	uint64_t rate_bps, delay_ns, frame_ns;
};

struct ON_WIRE layout_axis {
	uint16_t size;
	uint8_t wraps;
	struct layout_network neighbour;
};

struct ON_WIRE layout_networks {
	uint16_t domains;
	uint8_t wiring, rails_meet;
	struct layout_network scale_up, scale_out;
	struct layout_axis axes[];
};

struct ON_WIRE layout_path {
	uint64_t rate_bps, rtt_ns, host_pause_ns;
};

/* In OPTION_PATH of a JOIN or a WELCOME. */
struct ON_WIRE layout_versioned_path {
	struct layout_path path;
	uint64_t jitter_ns;
	uint32_t number;
	uint64_t first_call, started;
};

/* What a JOIN or a WELCOME has beside its positions and stripes, if it has a path. */
#define LAYOUT_PATH_OPTIONS_BYTES \
	(2 * sizeof(struct layout_option) + sizeof(struct layout_versioned_path) + sizeof(uint16_t))

static_assert(sizeof(struct eth_header) == WIRE_ETHERNET_BYTES, "Ethernet");
static_assert(sizeof(struct ipv4_header) + sizeof(struct udp_header) == WIRE_IP_UDP_BYTES, "UDP");
static_assert(sizeof(struct layout_header) == 18, "header");
static_assert(sizeof(struct layout_header) + sizeof(struct layout_chunk) == WIRE_CHUNK_HEADER_BYTES,
	      "chunk");
static_assert(sizeof(struct layout_feedback) == 34 && sizeof(struct layout_range) == 10, "ACK");
static_assert(sizeof(struct layout_control) == 58, "control");
static_assert(sizeof(struct layout_header) + sizeof(struct layout_control) +
			      3 * sizeof(struct layout_option) + NAME_SIZE +
			      sizeof(struct layout_positions) + WIRE_GROUPS_MAX +
			      LAYOUT_PATH_OPTIONS_BYTES + sizeof(struct layout_stripe) <=
		      WIRE_CONTROL_MAX,
	      "the longest control message fits the smallest MTU");
static_assert(sizeof(struct layout_header) + sizeof(struct layout_control) +
			      3 * sizeof(struct layout_option) + sizeof(struct layout_path) +
			      sizeof(struct layout_bypass) + sizeof(struct layout_peers) +
			      WIRE_PEERS_MAX * sizeof(struct layout_peer) <=
		      WIRE_CONTROL_MAX,
	      "and so does PEERS");
static_assert(sizeof(struct layout_option) +
			      WIRE_ORDERED_PEERS_MAX *
				      (sizeof(struct layout_peer) + sizeof(struct layout_step)) <=
		      WIRE_PEERS_MAX * sizeof(struct layout_peer),
	      "also with the fold order");
static_assert(3 * sizeof(struct layout_option) + sizeof(struct layout_networks) +
			      WIRE_AXES_MAX * sizeof(struct layout_axis) +
			      WIRE_PLACED_PEERS_MAX *
				      (sizeof(struct layout_peer) + sizeof(struct layout_step) +
				       sizeof(struct layout_place)) <=
		      WIRE_PEERS_MAX * sizeof(struct layout_peer),
	      "and with the places");
static_assert(WIRE_PEERS_MAX <= 64, "OPTION_BYPASS has a bit for each");
