/*
 * What the manager and a switch tell each other. Both kinds of message are flat, so whoever
 * carries them may copy and delay them. Orders and their answers arrive in order. Other reports
 * may be lost.
 */
#pragma once

#include "reduce/wire/message.h"

/* Where a member is, as seen from its switch. */
struct attachment {
	uint32_t port;
	struct wire_endpoint endpoint;
	bool checksummed; /* it sends UDP checksums, and so gets them */
};

enum order_kind {
	ORDER_PREPARE, /* set a tree's buffers aside; answered with PREPARED or REFUSED */
	ORDER_COMMIT,  /* let it take chunks; answered with COMMITTED or REFUSED */
	ORDER_ABORT,   /* forget it, prepared or committed */
	ORDER_SEND,    /* send a datagram to attachments[0] */
};

/* One block from malloc. Whoever is handed it frees it. */
struct order {
	enum order_kind kind;
	uint32_t node;
	uint64_t epoch;
	union {
		struct {
			uint16_t mtu;
			uint32_t ack_delay_ns;
			struct wire_positions positions;
		} tree;
		struct {
			uint16_t length;
			uint8_t bytes[WIRE_CONTROL_MAX];
		} datagram;
	};
	uint32_t attachment_count;
	struct attachment attachments[]; /* PREPARE: the children, in the order of folding */
};

enum report_kind {
	REPORT_DATAGRAM, /* a member's message to the manager */
	REPORT_PREPARED,
	REPORT_COMMITTED,
	REPORT_REFUSED,
	REPORT_MISMATCH, /* two children disagree on a chunk's collective */
	REPORT_GONE,     /* the port behind which from.endpoint.mac lived has been removed */
};

struct report {
	enum report_kind kind;
	uint32_t node;
	uint64_t epoch;
	struct attachment from;
	union {
		struct {
			char host[NAME_SIZE]; /* whom the ingress port leads to */
			uint16_t length;
			uint8_t bytes[WIRE_CONTROL_MAX];
		} datagram;
		struct {
			uint16_t ranks[2];
			struct wire_collective collectives[2];
			size_t payload_bytes[2];
		} mismatch;
		struct error refusal;
	};
};

/* The buffers that a tree is promised: in each lane, a chunk per child and the stored result. */
static inline uint32_t tree_buffer_count(uint32_t lanes, uint32_t children)
{
	return lanes * (children + 1);
}
