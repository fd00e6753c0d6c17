/* A switch's multicast groups. Embedded in its node, and used by that node's worker. */
#pragma once

#include "dataplane/api/routes.h"
#include "dataplane/flood.h"

struct groups {
	bool unused;
};

enum groups_verdict {
	GROUPS_FLOOD,
	GROUPS_NARROWED,
	GROUPS_TAKEN,
};

bool groups_init(struct node *node);
/* Also for a zeroed node. */
void groups_free(struct node *node);

/*
 * Sees every frame that is about to be flooded, on NICs too, and may take ports out of `ports`.
 * Returns whether it did. `in` and `routes` may be NULL.
 */
enum groups_verdict groups_narrow(struct node *node, struct port *in, struct rte_mbuf *frame,
				  const struct route_table *routes, struct port_set *ports,
				  uint64_t now_ns);

/* The node's settings have changed. */
void groups_configure(struct node *node, uint64_t now_ns);
/* The port is down or, if `removed`, about to go. */
void groups_forget_port(struct node *node, const struct port *port, bool removed);
void groups_expire(struct node *node, uint64_t now_ns);

static inline uint64_t groups_deadline(const struct groups *groups UNUSED)
{
	return TIME_NEVER;
}
