/*
 * A port backend: what the fabric puts behind a node's port, either a link's end or an access port.
 * Each has a timer in the fabric's event queue, and dequeues from its port when that fires.
 * Private to the fabric.
 */
#pragma once

#include "base/timer_wheel.h"
#include "dataplane/node.h"

struct fabric_timer {
	struct heap_node timer;
	void (*run)(struct fabric_timer *event, uint64_t now_ns);
};

struct fabric_node {
	struct fabric_node *all; /* the fabric's, by index */
	uint64_t lossless_bytes; /* see lossless.h */
	struct node node;
	struct fabric_timer event;
	struct timer_wheel *event_queue;
	struct fault_source *faults; /* or NULL: see faults.h */
	bool is_elsewhere;           /* another daemon runs it; here it is only a placeholder */
	LIST_HEAD(, access_port)
	paused; /* access ports under backpressure that want `resume` */
};

static inline struct fabric_node *fabric_node_of(struct node *node)
{
	return CONTAINER_OF(node, struct fabric_node, node);
}

/* Call before changing a node from outside. Its timer then fires now, to get its new deadline. */
static inline struct node *fabric_node_touch(struct fabric_node *owner, uint64_t now_ns)
{
	timer_wheel_set(owner->event_queue, &owner->event.timer,
			owner->is_elsewhere ? TIME_NEVER : now_ns);
	owner->node.now_ns = now_ns;
	return &owner->node;
}

struct port_backend {
	struct fabric_timer pfc_event;
	struct port port;
	struct fabric_timer event;
	struct fabric_node *owner;
};

bool backend_attach(struct port_backend *backend, struct fabric_node *owner, struct error *err);
/* It drops what its port has queued, and stops its timers. */
void backend_detach(struct port_backend *backend, uint64_t now_ns);

static inline void backend_schedule(struct port_backend *backend, uint64_t time_ns)
{
	timer_wheel_set(backend->owner->event_queue, &backend->event.timer, time_ns);
}

/* Passes received frames to the backend's node. */
static inline void backend_deliver(struct port_backend *backend, struct rte_mbuf **frames,
				   unsigned count, uint64_t now_ns)
{
	struct fabric_node *owner = backend->owner;

	node_receive(&owner->node, &backend->port, frames, count, now_ns);
	timer_wheel_set(owner->event_queue, &owner->event.timer, node_deadline(&owner->node));
}
