/*
 * The manager's picture of which links work, and the routes that follow from it. A change takes two
 * steps: every node is given the next generation, and when all hold it they are told to use it.
 * A value, embedded in the manager.
 */
#pragma once

#include "base/clock.h"
#include "control/manager/manager.h"
#include "control/routes/graph.h"

struct routing {
	const struct topology *topology;
	struct manager_io io;
	struct graph graph; /* for each node's links, in the order of its ports */
	uint8_t *dead_ends; /* for each link, a bit for each end that says it does not work */
	bool *usable;
	uint64_t absent; /* a bit for each daemon that is out of reach: its links do not work */
	bool *awaited;   /* the nodes that have yet to hold `generation` */
	uint32_t awaited_count;
	uint16_t generation;
	bool outdated;
	uint64_t retry_ns;
};

/* False without memory. Free it either way. */
bool routing_init(struct routing *routing, const struct topology *topology,
		  const struct manager_io *io);
void routing_free(struct routing *routing);

/* REPORT_ROUTES_HELD, REPORT_LINK or REPORT_RESTARTED. */
void routing_report(struct routing *routing, const struct report *report);
/* Returns true when routes have come into use that no later change has outdated. */
bool routing_step(struct routing *routing, uint64_t now_ns);

void routing_set_absent(struct routing *routing, uint32_t daemon, bool absent);

static inline bool routing_is_absent(const struct routing *routing, uint32_t node)
{
	return routing->absent >> routing->topology->nodes[node].daemon & 1;
}

static inline uint64_t routing_deadline(const struct routing *routing)
{
	return routing->retry_ns;
}

/* A switch that reaches `node` directly: `preferred` if that still does. */
uint32_t routing_switch_of(const struct routing *routing, uint32_t node, uint32_t preferred);
/* The node at which the addresses that `node` sends to are looked up. */
uint32_t routing_resolver_of(const struct routing *routing, uint32_t node);
