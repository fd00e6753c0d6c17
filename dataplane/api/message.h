/*
 * Commands from the manager to a node, and events from a node to the manager. Both are flat, so
 * whoever carries them may copy and delay them. Commands and the events that answer them arrive in
 * order. Other events may be lost.
 */
#pragma once

#include <stdlib.h>

#include "base/log.h"
#include "dataplane/api/quality.h"
#include "reduce/wire/message.h"

/* Where a member is: the node and the access port by which its frames enter the fabric. */
struct attachment {
	uint16_t node;
	uint32_t port;
	struct wire_endpoint endpoint;
	bool checksummed; /* it sends UDP checksums, and so gets them */
};

static inline bool attachment_equal(const struct attachment *a, const struct attachment *b)
{
	return a->node == b->node && a->port == b->port &&
	       wire_endpoint_equal(&a->endpoint, &b->endpoint);
}

enum node_command_kind {
	COMMAND_PREPARE, /* the body is a struct tree_layout; answered with PREPARED or REFUSED */
	COMMAND_COMMIT,  /* let it take chunks; answered with COMMITTED or REFUSED */
	COMMAND_ABORT,   /* forget it, prepared or committed */
	COMMAND_ABORT_ALL,
	COMMAND_SEND,       /* send a datagram */
	COMMAND_LOAD_FIB,   /* the body is a struct fib; answered with FIB_LOADED */
	COMMAND_USE_FIB,    /* from now on, start frames on that generation */
	COMMAND_LEARN,      /* the body is struct attachments, to add to the FDB */
	COMMAND_CHECK_PORT, /* answered with PORT_REMOVED if it has been */
};

/* One block from malloc. Its receiver frees it. */
struct node_command {
	enum node_command_kind kind;
	uint32_t node;
	uint64_t epoch;
	union {
		uint16_t generation; /* never 0 */

		struct {
			uint32_t port;
			bool needs_device; /* a port whose device is gone counts as removed */
		} check;

		struct {
			struct attachment to;
			uint16_t length;
			uint8_t bytes[WIRE_CONTROL_MAX];
		} datagram;
	};
	size_t body_bytes; /* they follow */
};

static inline void *node_command_body(const struct node_command *command)
{
	return (void *)(command + 1);
}

/* The other fields are zero. NULL without memory. */
static inline struct node_command *node_command_create(enum node_command_kind kind, uint32_t node,
						       size_t body_bytes)
{
	struct node_command *command = calloc(1, sizeof(*command) + body_bytes);

	if (command) {
		command->kind = kind;
		command->node = node;
		command->body_bytes = body_bytes;
	}
	return command;
}

enum node_event_kind {
	EVENT_DATAGRAM, /* a member's message to the manager */
	EVENT_PREPARED,
	EVENT_COMMITTED,
	EVENT_REFUSED,
	EVENT_MISMATCH,     /* two children disagree on a chunk's collective */
	EVENT_PORT_REMOVED, /* the access port in `from` has been removed */
	EVENT_FIB_LOADED,
	EVENT_LINK,          /* one of its links has changed */
	EVENT_LINK_MEASURED, /* only the quality of one has */
	EVENT_RESTARTED,     /* it has lost its FIBs, trees and addresses */
	EVENT_LOG,           /* a line for the daemon's log, and not for the manager */
};

struct node_event {
	enum node_event_kind kind;
	uint32_t node;
	uint64_t epoch;
	struct attachment from;
	enum log_kind log_kind; /* of an EVENT_LOG */
	union {
		struct {
			char host[NAME_SIZE]; /* the host behind the ingress port */
			uint16_t length;
			uint8_t bytes[WIRE_CONTROL_MAX];
		} datagram;
		struct {
			uint16_t ranks[2];
			struct wire_collective collectives[2];

		} mismatch;
		struct {
			uint16_t port; /* as in fib.h */
			bool works;
			struct link_quality quality;
		} link;
		uint16_t generation;
		struct error refusal, line;
	};
};
