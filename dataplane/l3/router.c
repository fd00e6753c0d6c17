#include "dataplane/l3/router.h"

#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/ranks.h"
#include "dataplane/state/sparse.h"

/* VLANs may be added to a running fabric, so every node that could route reserves its tables. */
bool router_init(struct node *node)
{
	struct router *router = node->router;

	TAILQ_INIT(&router->timers);
	if (node->config.is_nic && node->config.link_count == 1)
		return true;
	router->held = sparse_create(HELD_MAX * sizeof(*router->held));
	return router->held && table_init(&router->neighbours, NODE_NEIGHBOURS_MAX, node->salt) &&
	       table_init(&router->ranks, RANK_KEYS_MAX, node->salt);
}

void router_free(struct router *router)
{
	table_free(&router->neighbours);
	table_free(&router->ranks);
	sparse_destroy(router->held, HELD_MAX * sizeof(*router->held));
}

void router_restart(struct node *node)
{
	neighbours_flush(node, DROP_RESTART);
	ranks_flush(node);
}
