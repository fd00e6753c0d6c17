#include "dataplane/route.h"

#include "dataplane/node.h"

struct order *routes_prepare(struct routes *routes, struct order *order)
{
	unsigned slot = routes->orders[routes->current] ? !routes->current : routes->current;
	struct order *displaced = routes->orders[slot];

	routes->orders[slot] = order;
	return displaced;
}

static bool holds(const struct routes *routes, unsigned slot, uint16_t generation)
{
	return generation && routes->orders[slot] && routes->orders[slot]->generation == generation;
}

void routes_commit(struct routes *routes, uint16_t generation)
{
	if (holds(routes, !routes->current, generation))
		routes->current = !routes->current;
}

void routes_forget(struct routes *routes)
{
	for (unsigned slot = 0; slot < ARRAY_SIZE(routes->orders); slot++)
		if (routes->orders[slot])
			routes->orders[slot]->generation = 0;
}

void routes_free(struct routes *routes)
{
	free(routes->orders[0]);
	free(routes->orders[1]);
	*routes = (struct routes){0};
}

const struct route_table *routes_for(const struct routes *routes, struct rte_mbuf *frame)
{
	struct frame_tag *tag = frame_tag(frame);
	unsigned slot = routes->current;

	if (!tag->generation && routes->orders[slot])
		tag->generation = routes->orders[slot]->generation;
	if (!holds(routes, slot, tag->generation) && !holds(routes, slot = !slot, tag->generation))
		return NULL;
	return order_body(routes->orders[slot]);
}

struct hops route_next(const struct routes *routes, struct run run)
{
	struct frame_tag *tag = run_tag(run);
	uint16_t generation = tag->generation;
	const struct route_table *table = routes_for(routes, run.frames[0]);

	/* Its routes are two changes old. Newer ones lead to the same place. */
	if (!table) {
		tag->generation = 0;
		table = routes_for(routes, run.frames[0]);
	}
	if (tag->generation != generation) {
		generation = tag->generation;
		RUN_FOREACH(each, run)
			frame_tag(*each)->generation = generation;
	}
	if (!table || table->routes[tag->target].group == ROUTE_NONE)
		return (struct hops){0};

	const struct route_group *group = &route_groups(table)[table->routes[tag->target].group];

	return (struct hops){route_hops(table) + group->first, group->count};
}

struct port *route_any(struct node *node)
{
	for (unsigned i = 0; i < node->link_count; i++) {
		struct port *port = node->slots[node->routes.turn++ % node->link_count];

		if (port_is_live(port))
			return port;
	}
	return NULL;
}
