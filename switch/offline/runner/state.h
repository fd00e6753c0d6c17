/* The runner's state and event queue, which it shares with its ranks. */
#pragma once

#include <sys/queue.h>

#include "base/rng.h"
#include "base/timer_wheel.h"
#include "control/manager/manager.h"
#include "switch/fabric/fabric.h"
#include "switch/offline/runner/size_classes.h"

/* Not zero, to expose code that takes a time of zero for "never". */
#define RUNNER_START_NS NS_PER_S

struct runner;

/*
 * Sees the fabric as it is at `time_ns`, when all that was due by then is done, and returns a later
 * time at which to look again, or TIME_NEVER. It only reads, so the run is the same without it.
 */
typedef uint64_t runner_observer(void *context, uint64_t time_ns);

/*
 * The simulated control channel between the manager and each node. Each direction is FIFO. `loss`
 * drops the commands that are retransmitted, and refuses events as a full ring would.
 */
struct runner_control {
	uint64_t delay_ns, jitter_ns;
	double loss;
};

/* The ticket that the manager is to draw for a job, or 0 for one from the seed. */
typedef uint64_t runner_ticket_finder(void *context, const char *name, uint64_t job);

/* Who runs the script and keeps the log. The first two return when the next step is due. */
struct runner_script {
	uint64_t (*start)(void *context, uint64_t origin_ns);
	uint64_t (*step)(void *context);
	void (*log)(void *context, enum log_kind kind, const char *subject, const char *text);
	void *context;
};

struct runner_event {
	struct heap_node timer;
	void (*run)(struct runner *runner, struct runner_event *event);
	/* Frees an event that will never run. NULL if it is embedded in something else. */
	void (*discard)(struct runner_event *event);
};

struct runner_node {
	uint64_t last_message_ns[2]; /* when its last event, and its last command, is due */
	uint64_t stopped_ns;         /* until when */
};

struct runner {
	const struct topology *topology;
	struct pools pools;
	struct size_classes size_classes;
	struct fabric *fabric;
	struct manager *manager;
	struct rng rng;
	uint64_t now_ns;
	struct runner_control control;
	struct runner_node *nodes;
	uint64_t manager_stopped_ns; /* until when */
	unsigned daemon;             /* how many times it has been restarted */
	struct runner_event manager_step;
	runner_ticket_finder *find_ticket;
	void *tickets;
	TAILQ_HEAD(, runner_rank) sending;  /* ranks with frames that their NIC has not taken */
	const struct runner_script *script; /* or NULL */
	uint64_t step_due_ns;
	runner_observer *observer;
	void *observed;
	uint64_t observe_ns;
	struct timer_wheel event_queue;
	_Alignas(16) uint8_t shared_payload[WIRE_MTU_MAX]; /* if the topology is timing-only */
};

static inline void runner_schedule(struct runner *runner, struct runner_event *event,
				   uint64_t time_ns)
{
	timer_wheel_set(&runner->event_queue, &event->timer, MAX(time_ns, runner->now_ns));
}
