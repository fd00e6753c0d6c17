/*
 * The manager's link-state table, and the FIBs that follow from it. An update has two phases: every
 * node loads the next generation of its FIB, and when all have, they are told to use it. The
 * manager embeds the struct.
 */
#pragma once

#include "base/clock.h"
#include "control/manager/link_health.h"

struct routing {
	const struct topology *topology;
	struct manager_io io;
	struct graph graph; /* for each node's links, in the order of its ports */
	uint8_t *down_ends; /* for each link, a bit for each end that says it is down */
	bool *usable;
	struct link_health health;
	uint64_t unreachable; /* a bit for each daemon that is unreachable: its links count as down
			       */
	bool *pending;        /* the nodes that have not yet loaded `generation` */
	uint32_t pending_count;
	uint16_t generation;
	bool outdated;
	uint64_t retry_ns;
};

/* False without memory. Free it either way. */
bool routing_init(struct routing *routing, const struct topology *topology,
		  const struct manager_io *io);
void routing_free(struct routing *routing);

/* EVENT_FIB_LOADED, EVENT_LINK or EVENT_LINK_MEASURED. */
void routing_report(struct routing *routing, const struct node_event *event);
/* True when new FIBs have just come into use, and are still up to date. */
bool routing_step(struct routing *routing, uint64_t now_ns);

void routing_set_unreachable(struct routing *routing, uint32_t daemon, bool unreachable);

static inline bool routing_is_unreachable(const struct routing *routing, uint32_t node)
{
	return routing->unreachable >> routing->topology->nodes[node].daemon & 1;
}

static inline uint64_t routing_deadline(const struct routing *routing)
{
	return routing->retry_ns;
}

/* A switch that reaches `node` directly: `preferred` unless another link is healthier. */
uint32_t routing_switch_of(const struct routing *routing, uint32_t node, uint32_t preferred);
/* The node at which the addresses that `node` sends to are looked up. */
uint32_t routing_resolver_of(const struct routing *routing, uint32_t node);
