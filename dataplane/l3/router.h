/* The life cycle of a node's routing state (state.h). */
#pragma once

#include "dataplane/l3/state.h"

/* Not for the worker. False without memory. */
bool router_init(struct node *node);
/* Its ports are detached, so it holds no packet. A zeroed router may be freed too. */
void router_free(struct router *router);

void router_restart(struct node *node);

static inline uint64_t router_deadline(const struct router *router)
{
	return TAILQ_EMPTY(&router->timers) ? TIME_NEVER : TAILQ_FIRST(&router->timers)->due_ns;
}
