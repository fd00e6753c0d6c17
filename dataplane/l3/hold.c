#include "dataplane/l3/hold.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"

#define HELD_PER_NEIGHBOUR 64 /* the fragments of the longest datagram, at an MTU of 1280 */

static struct held_packet take_at(struct node *node, uint32_t at)
{
	struct router *router = node->router;
	struct held_packet packet = router->held[at];

	memmove(&router->held[at], &router->held[at + 1],
		(--router->held_count - at) * sizeof(packet));
	if (packet.neighbour)
		packet.neighbour->held--;
	router->held_buffers -= packet.frame->nb_segs;
	node->budgets[CLASS_DEFAULT].used -= packet.frame->nb_segs;
	capture_release(node, packet.frame);
	return packet;
}

static void drop_at(struct node *node, uint32_t at, enum drop_reason reason)
{
	struct held_packet packet = take_at(node, at);

	port_drop(packet.in, packet.frame, reason);
}

/* Or `held_count`, if none waits for it. */
static uint32_t find_oldest(const struct router *router, const struct neighbour *neighbour)
{
	uint32_t at = 0;

	while (at < router->held_count && router->held[at].neighbour != neighbour)
		at++;
	return at;
}

void hold_add(struct node *node, struct port *in, struct rte_mbuf *frame,
	      struct neighbour *neighbour)
{
	struct router *router = node->router;
	struct budget *budget = &node->budgets[CLASS_DEFAULT];
	uint32_t buffers_max = MIN(HELD_MAX, budget->limit / 2);

	if (neighbour->held == HELD_PER_NEIGHBOUR)
		drop_at(node, find_oldest(router, neighbour), DROP_UNRESOLVED);
	while (router->held_count && router->held_buffers + frame->nb_segs > buffers_max)
		drop_at(node, 0, DROP_UNRESOLVED);
	if (budget->used + frame->nb_segs > budget->limit) {
		port_drop(in, frame, DROP_UNRESOLVED);
		return;
	}
	capture_hold(node, frame);
	router->held[router->held_count++] = (struct held_packet){frame, in, neighbour};
	neighbour->held++;
	router->held_buffers += frame->nb_segs;
	budget->used += frame->nb_segs;
}

void hold_release(struct node *node, struct neighbour *neighbour)
{
	for (struct held_packet *packet = node->router->held; neighbour->held; packet++)
		if (packet->neighbour == neighbour) {
			packet->neighbour = NULL;
			neighbour->held--;
			node->router->has_released = true;
		}
}

struct held_packet hold_take(struct node *node, const struct neighbour *neighbour)
{
	uint32_t at = find_oldest(node->router, neighbour);

	return at < node->router->held_count ? take_at(node, at) : (struct held_packet){0};
}

void hold_drop(struct node *node, const struct port *in, enum drop_reason reason)
{
	for (uint32_t at = 0; at < node->router->held_count;)
		if (!in || node->router->held[at].in == in)
			drop_at(node, at, reason);
		else
			at++;
}
