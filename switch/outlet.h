/*
 * What the fabric puts behind a node's port: a link, or an edge with a device. Each has one timer
 * in the fabric's agenda, and takes frames from its port when that fires. Private to the fabric.
 */
#pragma once

#include "base/calendar.h"
#include "dataplane/node.h"
#include "switch/fabric.h"

struct task {
	struct heap_node timer;
	void (*run)(struct task *task, uint64_t now_ns);
};

struct fabric_node {
	struct node node;
	struct task task;
	struct calendar *agenda;
	bool is_elsewhere; /* another daemon runs it, and here it only gives the fabric its shape */
	LIST_HEAD(, edge) held; /* edges that were found without room, and want to hear of some */
	/* For span.c's search. */
	struct fabric_node *next_reached;
	uint64_t distance_ns;
	uint32_t distance_hops;
};

/* Before a change from outside. The node is then asked for its deadline. */
static inline struct node *fabric_node_touch(struct fabric_node *owner, uint64_t now_ns)
{
	calendar_set(owner->agenda, &owner->task.timer, owner->is_elsewhere ? TIME_NEVER : now_ns);
	owner->node.now_ns = now_ns;
	return &owner->node;
}

struct outlet {
	struct port port;
	struct task task;
	struct fabric_node *owner;
};

static inline void outlet_schedule(struct outlet *outlet, uint64_t time_ns)
{
	calendar_set(outlet->owner->agenda, &outlet->task.timer, time_ns);
}

/*
 * For a device that is full. One that has been so for long costs little, and is not kept waiting.
 */
static inline uint64_t outlet_retry_ns(uint64_t stuck_since_ns, uint64_t now_ns)
{
	return now_ns + CLAMP((now_ns - stuck_since_ns) / 8, 20 * NS_PER_US, 200 * NS_PER_MS);
}

/* Gives frames that came in through the outlet to its node. */
static inline void outlet_deliver(struct outlet *outlet, struct rte_mbuf **frames, unsigned count,
				  uint64_t now_ns)
{
	struct fabric_node *owner = outlet->owner;

	node_receive(&owner->node, &outlet->port, frames, count, now_ns);
	calendar_set(owner->agenda, &owner->task.timer, node_deadline(&owner->node));
}

struct trunk;

bool edge_plug(struct edge *edge, struct fabric_node *owner, struct error *err);
/* It lends its device to a link between daemons, and is no port itself. */
bool edge_plug_trunk(struct edge *edge, struct trunk *trunk, uint64_t now_ns, struct error *err);
void edge_unplug(struct edge *edge, uint64_t now_ns);
void edge_receive(struct edge *edge, struct rte_mbuf **frames, unsigned count, uint64_t now_ns);
/* Tells the held edges that have room again. */
void edges_resume(struct fabric_node *owner);
