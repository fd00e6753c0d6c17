/*
 * The control channel. It runs the manager on the control thread's loop, and carries messages
 * between it and the nodes: events through a ring from each worker, and commands by calls to the
 * workers.
 */
#pragma once

#include <event2/event.h>

#include "switch/running/running.h"
#include "switch/workers/workers.h"

struct control_channel;

struct control_channel *control_channel_create(struct event_base *loop, struct running *running,
					       struct error *err);
/* Once the workers have stopped. */
void control_channel_destroy(struct control_channel *control);

/* Before the loop runs. */
void control_channel_connect(struct control_channel *control, struct workers *workers);

/* The hooks for a worker's fabric. They are the only part of this that a worker calls. */
struct fabric_hooks control_channel_hooks(struct control_channel *control, unsigned worker);

/* NULL if another daemon holds it. */
struct manager *control_channel_manager(struct control_channel *control);
/* Steps the manager and delivers its commands until it has no more. Not from within the manager. */
void control_channel_step(struct control_channel *control);

/* For messages to another daemon: commands from a manager here, or events to one elsewhere. */
struct control_channel_relay {
	void (*command)(void *context, const struct node_command *command);
	void (*event)(void *context, const struct node_event *event);
	void *context;
};

/* Until it is set, and with NULL, those are lost. */
void control_channel_set_relay(struct control_channel *control,
			       const struct control_channel_relay *relay);
/* Takes a command for a node here. The next control_channel_step delivers it. */
void control_channel_take_command(struct control_channel *control, struct node_command *command);

/* Has a timer of the control loop fire no sooner than `deadline_ns`, or with TIME_NEVER stops it.
 */
void control_timer_set(struct event *timer, uint64_t deadline_ns);
