/*
 * The packets of messages and remote memory (docs/remote-memory.md), as plain values and on the
 * wire. Each is the DATA of PEER_CHANNEL_REMOTE. No state; any thread.
 */
#pragma once

#include "reduce/wire/peer.h"

#define REMOTE_BYTES_MAX ((UINT64_C(1) << 56) - 1)
#define REMOTE_PARAMETER_BYTES 24

enum remote_opcode {
	/* These have data alone. */
	REMOTE_OP_PUT,
	REMOTE_OP_ACCUMULATE,
	REMOTE_OP_REPLY, /* for a GET or a PULL */
	/* These have parameters. */
	REMOTE_OP_GET,
	REMOTE_OP_FETCH_OP,
	REMOTE_OP_SWAP,
	REMOTE_OP_COMPARE_SWAP,
	REMOTE_OP_DONE,   /* answers an atomic, a FLUSH, a multimem operation, or a refused GET or
			     OFFER */
	REMOTE_OP_PULL,   /* a receive has matched an OFFER */
	REMOTE_OP_CREDIT, /* receives have matched so much of EAGER */
	/* These too, and they take effect only after all earlier packets of their connection. */
	REMOTE_OP_SIGNAL_SET,
	REMOTE_OP_SIGNAL_ADD,
	REMOTE_OP_FLUSH,
	REMOTE_OP_OFFER,
	REMOTE_OP_EAGER, /* an OFFER with the whole message after its parameters */
	REMOTE_OP_MULTISTORE,
	REMOTE_OP_LOADREDUCE,
	REMOTE_OP_COUNT,
};

/* The value of a DONE with which the sequencer refuses a multimem operation for all ranks. */
#define REMOTE_REFUSED_FOR_ALL 1

enum remote_status {
	REMOTE_OK,
	REMOTE_NO_WINDOW,
	REMOTE_OUTSIDE_WINDOW,
	REMOTE_UNALIGNED,
	REMOTE_BAD_OPERATOR,
	REMOTE_CLOSED,
	REMOTE_STATUS_COUNT,
};

/* A field that an opcode does not use is 0. */
struct remote_packet {
	enum remote_opcode opcode;
	/* The window. In REPLY, DONE and PULL, the request that they answer. */
	uint32_t handle;
	/* In the window, or in the reply. OFFER: the message's length. CREDIT: the amount. */
	uint64_t offset;
	enum element_type type;
	enum element_op op;

	/* The parameters. */
	uint64_t value;   /* a length, a message's tag, or an element's bits */
	uint32_t request; /* for the answer to name */
	uint16_t origin;  /* of a multimem operation */
	enum remote_status status;
	uint64_t expected; /* of COMPARE_SWAP */

	const uint8_t *data;
	size_t data_bytes;
};

/* Writes the parameters to the start of `payload`, if it has any. The data is the caller's. */
struct peer_tag remote_encode(const struct remote_packet *packet, uint8_t *payload);
/* The packet points into `payload`. */
bool remote_decode(const struct peer_tag *tag, const uint8_t *payload, size_t bytes,
		   struct remote_packet *packet);

const char *remote_opcode_name(enum remote_opcode opcode); /* "PUT"... */
/* Completes "the target refused it, as ...". */
const char *remote_status_text(enum remote_status status);

static inline size_t remote_parameter_bytes(enum remote_opcode opcode)
{
	return opcode >= REMOTE_OP_GET ? REMOTE_PARAMETER_BYTES : 0;
}

static inline bool remote_is_ordered(enum remote_opcode opcode)
{
	return opcode >= REMOTE_OP_SIGNAL_SET;
}

static inline bool remote_names_window(enum remote_opcode opcode)
{
	return (opcode <= REMOTE_OP_COMPARE_SWAP && opcode != REMOTE_OP_REPLY) ||
	       opcode == REMOTE_OP_SIGNAL_SET || opcode == REMOTE_OP_SIGNAL_ADD ||
	       opcode == REMOTE_OP_MULTISTORE || opcode == REMOTE_OP_LOADREDUCE;
}
