/*
 * The control channel between two daemons: ordered messages over any byte stream. It never blocks,
 * has a bounded backlog, and ends when heartbeats stop. Its callbacks come from the loop, never
 * from within a call here. The control thread only.
 */
#pragma once

#include <event2/event.h>
#include <jansson.h>

#include "base/error.h"

/* Well within a lease, so that a hung daemon is noticed before its ranks seem to have died. */
#define CHANNEL_TIMEOUT_S 3

enum channel_kind {
	CHANNEL_HELLO, /* the line that answers channel_send_hello */
	CHANNEL_HEARTBEAT,
	CHANNEL_COMMAND,  /* a struct node_command with its body */
	CHANNEL_EVENT,    /* a struct node_event */
	CHANNEL_TOPOLOGY, /* JSON, for config_sync.c */
	CHANNEL_LOG,      /* JSON: "kind", "subject" and "text" of what a follower has logged */
	CHANNEL_CALL,     /* JSON: "method" and "params" */
	CHANNEL_ANSWER,   /* JSON: "result" or "error", for the oldest call */
};

struct channel_user {
	/* `bytes` is borrowed, and aligned for any type. False ends the channel. */
	bool (*receive)(void *context, enum channel_kind kind, const void *bytes, size_t length,
			struct error *err);
	/* The channel has been freed. */
	void (*ended)(void *context, const char *cause);
	void *context;
};

struct channel;

/* Takes `fd`, even on failure. */
struct channel *channel_create(struct event_base *loop, int fd, const struct channel_user *user);
/* Not from its own callbacks. It does not call `ended`. */
void channel_destroy(struct channel *channel);

/* For a new channel to a control socket: sends a request, and takes the answer as a line. */
void channel_send_hello(struct channel *channel, const json_t *request);

void channel_send(struct channel *channel, enum channel_kind kind, const void *bytes,
		  size_t length);
/* Takes `value`. */
void channel_send_json(struct channel *channel, enum channel_kind kind, json_t *value);
/* Whether the backlog is so long that a message which its sender retransmits should be dropped. */
bool channel_is_busy(const struct channel *channel);
/* Ends it on the loop's next turn. */
void channel_fail(struct channel *channel, const char *cause);
