/* The state of loop detection (loop.h), and the helpers that its files share. */
#pragma once

#include "base/clock.h"
#include "dataplane/l2/fdb/moves.h"
#include "dataplane/state/node.h"
#include "dataplane/state/token_bucket.h"

#define LOOP_PROBE_EVERY_NS (250 * NS_PER_MS)

struct loops {
	uint64_t last_moved; /* an address's key */
	bool has_moved;      /* any, since the other nodes were last asked to search */
	uint64_t secret;     /* tells its probes from those of another fabric's node */
	uint64_t search_ns,
		next_search_ns; /* when all access ports are next probed, and may be again */
	uint16_t search_vlan;
	uint64_t tick_ns; /* for the blocked ones */
	struct moves moves;
};

/*
 * Frames still circling when the port was blocked move addresses again, so the flush is repeated.
 */
static inline bool loop_is_new(const struct port_loop *loop)
{
	return loop->ticks < 3;
}

static inline struct loop_end loop_end_of(const struct port *port)
{
	return (struct loop_end){port->node->config.index, port->id};
}

static inline struct loop_end loop_origin_of(const struct rte_mbuf *frame)
{
	return (struct loop_end){frame_meta(frame)->origin, frame_meta(frame)->origin_port};
}

static inline uint64_t loop_end_rank(struct loop_end end)
{
	return (uint64_t)end.node << 32 | end.port;
}
