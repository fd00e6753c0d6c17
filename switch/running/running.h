/*
 * A running fabric, as the control methods see it: its topology, which is always current, its log
 * and its script. A driver supplies the rest, on the real clock (switch/runtime) or on virtual time
 * (switch/offline/runner), and embeds the struct. commit.h changes it. The control thread only.
 */
#pragma once

#include "control/manager/manager.h"
#include "switch/fabric/fabric.h"
#include "switch/fabric/policy.h"
#include "switch/running/event_log.h"
#include "switch/running/timeline.h"

#define RUNNING_ALL_SHARDS UINT32_MAX

struct running;

/* It must not block. */
typedef void shard_function(struct fabric *fabric, void *argument, uint64_t now_ns);

struct running_driver {
	/* On the shard that owns `node`, or on each in turn. It waits for them. */
	void (*call)(struct running *running, uint32_t node, shard_function *function,
		     void *argument);
	struct manager *(*manager)(struct running *running);
	uint64_t (*now_ns)(struct running *running);
	/* The time that the log shows. */
	uint64_t (*date_ns)(struct running *running);

	/* The rest may be NULL. */
	void (*step_manager)(struct running *running);
	/*
	 * The driver's part of a change, in two steps. `prepare` gets the buffers and opens the
	 * ports that the topology now needs, and disturbs nothing. `finish` closes those that it
	 * does not need and sets the others up or down, and so also undoes `prepare`; then
	 * `changes` is NULL.
	 */
	bool (*prepare)(struct running *running, json_t *changes, struct error *err);
	void (*finish)(struct running *running, json_t *changes);
	/* For a port that no topology lists: a vhost connection, or a host's. False if absent. */
	bool (*set_device)(struct running *running, uint32_t node, const char *name, bool up);
	/* Before counters are read: adds what the devices have dropped by themselves. */
	void (*count_drops)(struct running *running);
	unsigned (*port_worker)(struct running *running, const struct topology_port *port);
	/* A port's `device` in port.list, or NULL if it has none. */
	json_t *(*describe_device)(struct running *running, uint32_t node, const char *name);
	/* May show what has just been logged to the user. */
	void (*echo)(struct running *running, enum log_kind kind, const char *text);
};

struct running_observer {
	/* After each commit, with its difference. */
	void (*changed)(void *context, json_t *changes);
	void (*logged)(void *context, enum log_kind kind, const char *subject, const char *text);
	void *context;
};

struct running {
	const struct running_driver *driver;
	struct topology *topology; /* borrowed */
	const struct pools *pools;
	unsigned shard_count;
	bool is_calibrated; /* a link's new rate is scaled as the others have been */
	uint64_t pushed_ns; /* from when frames have met the last change, by the worker's clock */
	struct timeline script;
	/* The counters at the last `counters --clear`, by "node N", "port N P" or "rule R". */
	json_t *cleared;
	json_t *patch_begun; /* the difference that `config patch --more` has kept, or NULL */
	struct event_log log;
	const struct running_observer *observer; /* or NULL */
};

/* Before anything can be logged. Free it either way. */
bool running_init(struct running *running, const struct running_driver *driver,
		  struct topology *topology, const struct pools *pools, struct error *err);
void running_free(struct running *running);

/* Each worker has its own shard, so a change is made to all, and their counters add up. */
static inline void running_call(struct running *running, shard_function *function, void *argument)
{
	running->driver->call(running, RUNNING_ALL_SHARDS, function, argument);
}

/* On the node's owner alone, for its FDB and multicast tables. */
static inline void running_call_owner(struct running *running, uint32_t node,
				      shard_function *function, void *argument)
{
	running->driver->call(running, node, function, argument);
}

static inline uint64_t running_now_ns(struct running *running)
{
	return running->driver->now_ns(running);
}

/* NULL if another daemon holds it. After changing the manager, call running_step_manager. */
static inline struct manager *running_manager(struct running *running)
{
	return running->driver->manager(running);
}

void running_step_manager(struct running *running);
void running_count_drops(struct running *running);

void running_log(struct running *running, enum log_kind kind, const char *subject,
		 const char *format, ...) PRINTF_LIKE(4, 5);

/* The compiled rules, with their counters. They last until the next commit. */
const struct policy *running_policy(struct running *running);

/* Whether the node has a port of that name now, of any kind. */
bool running_has_port(struct running *running, uint32_t node, const char *name);
/* The same within a shard_function. */
bool shard_has_port(struct fabric *fabric, uint32_t node, const char *name, uint64_t now_ns);

/* A port of that name that comes later counts from 0. */
void running_forget_cleared(struct running *running, uint32_t node, const char *port);

/* Takes the script's next step if it is due, and logs it. NULL if none is. */
const struct timeline_step *running_take_step(struct running *running);
void running_log_failed_step(struct running *running, const char *command, const char *cause);
