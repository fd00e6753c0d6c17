/*
 * One rank's side of a tree: joining, leases, and the chunks of its collectives.
 *
 * A member is a value. It reads no clock and does no I/O: its driver hands it datagrams and the
 * time, and calls member_step after any other call and whenever the last deadline passes. Hand
 * over everything that has arrived before stepping, or an answer that is merely unread looks lost.
 * One thread at a time.
 */
#pragma once

#include <sys/queue.h>

#include "reduce/wire/message.h"

struct member_config {
	char name[NAME_SIZE];
	uint64_t job;   /* the same for all ranks, and different in every run */
	uint64_t nonce; /* random, for this member alone */
	uint16_t rank, size;
	uint16_t mtu;        /* the largest IP packet that the attachment carries */
	uint16_t lanes;      /* 0 for the manager's choice */
	uint64_t timeout_ns; /* for joining, and for a collective that makes no progress */
	bool no_saturate;
};

struct member_io {
	/*
	 * Room for one datagram of `mtu` - WIRE_IP_UDP_BYTES, or NULL while the attachment is full.
	 * The member then asks for another step soon. Each claim is followed by one send.
	 */
	void *(*claim)(void *context);
	void (*send)(void *context, const struct wire_endpoint *to, size_t length);
	void *context;
};

/* One call. The caller owns it, fills the first part and leaves it alone until `done`. */
struct collective {
	enum wire_kind kind;
	enum element_type type;
	enum element_op op;
	uint64_t count;
	/* The source and the sink, by byte offset. Each part is written once, and not read after.
	 */
	void (*read)(struct collective *self, uint64_t offset, void *to, size_t length);
	void (*write)(struct collective *self, uint64_t offset, const void *from, size_t length);
	/* Called once, in the order of submission. With a fault, member_fault_text says more. */
	void (*done)(struct collective *self, enum wire_fault fault);

	/* The member's own. */
	STAILQ_ENTRY(collective) queued;
	uint64_t first_chunk, end_chunk;
	uint32_t sequence;
};

enum member_state {
	MEMBER_JOINING, /* before the first WELCOME; collectives may be submitted already */
	MEMBER_READY,
	MEMBER_CLOSING, /* still answering, in case another rank needs it */
	MEMBER_CLOSED,
};

struct member_stats {
	uint64_t chunks, retransmissions, polls, rejoins;
	uint16_t lanes, mtu; /* of the tree; 0 while joining */
};

struct member;

struct member *member_create(const struct member_config *config, const struct member_io *io,
			     uint64_t now_ns, struct error *err);
/* Whatever the state. Collectives that are still queued are not told. */
void member_destroy(struct member *member);

/* After a fault, or once closing, `done` is called before this returns. */
void member_submit(struct member *member, struct collective *collective, uint64_t now_ns);
void member_receive(struct member *member, const void *datagram, size_t length, uint64_t now_ns);
/* Sends what is due and returns the next deadline. */
uint64_t member_step(struct member *member, uint64_t now_ns);

/* Lets queued collectives finish, then leaves. MEMBER_CLOSED follows within seconds of that. */
void member_close(struct member *member, uint64_t now_ns);
/* Fails every collective with WIRE_FAULT_LOCAL and tells the other ranks why. */
void member_abort(struct member *member, const char *cause, uint64_t now_ns);

/* A fault is final. The member then closes by itself, telling the manager if it can. */
enum member_state member_state(const struct member *member);
enum wire_fault member_fault(const struct member *member);
const char *member_fault_text(const struct member *member);
struct member_stats member_stats(const struct member *member);
