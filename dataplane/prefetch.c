#include "dataplane/prefetch.h"

#include "dataplane/aggregate/trees.h"
#include "dataplane/fabric/ecmp.h"
#include "dataplane/fabric/resequence.h"
#include "dataplane/fabric/spray.h"
#include "dataplane/l2/bridge.h"
#include "dataplane/l2/loop/state.h"
#include "dataplane/l2/mcast/groups.h"

#define SLOTS_FETCHED 16

/* Each step reads what the one before it has fetched. It returns whether there is a next. */

static bool fetch_node(struct arrival *arrival)
{
	const struct node *node = arrival->node;

	prefetch_node(node);
	PREFETCH_MEMBERS(node, status.sprayed, status.ecn_marked);
	PREFETCH_MEMBERS(node, budgets, access_ports);
	prefetch_bytes(node->slots, SLOTS_FETCHED * sizeof(struct port *));
	return true;
}

/* Most are read only for the node's deadline. */
static bool fetch_tables(struct arrival *arrival)
{
	const struct node *node = arrival->node;

	rte_prefetch0(node->fdb);
	rte_prefetch0(node->fibs);
	rte_prefetch0(&node->trees->timers);
	rte_prefetch0(&node->group_table->timers);
	rte_prefetch0(&node->mcast_vlans->timers);
	rte_prefetch0(&node->resequencer->timers);
	rte_prefetch0(&node->loops->search_ns);
	arrival->target = frame_meta(arrival->frame)->target;
	return arrival->target != TARGET_FLOOD;
}

static bool is_looked_up(const struct arrival *arrival)
{
	const struct frame_meta *meta = frame_meta(arrival->frame);

	return meta->target == TARGET_UNKNOWN ||
	       (meta->target == arrival->node->config.index && !meta->target_port);
}

static bool fetch_addresses(struct arrival *arrival)
{
	const struct node *node = arrival->node;
	const struct node_command *fib = node->fibs->commands[node->fibs->current];

	if (frame_meta(arrival->frame)->probe) {
		if (node->deficits && arrival->target < node->config.node_table->node_count)
			spray_prefetch(node, arrival->target);
		return false;
	}

	struct addresses addresses = read_addresses(arrival->frame);

	if (node->has_hosts || node->config.is_nic)
		fdb_prefetch(node->fdb, fdb_key(*addresses.from, addresses.vlan));
	if (is_looked_up(arrival))
		fdb_prefetch(node->fdb, fdb_key(*addresses.to, addresses.vlan));
	if (fib) {
		arrival->fib = node_command_body(fib);
		rte_prefetch0(&fib->generation);
		rte_prefetch0(arrival->fib);
	}
	return true;
}

static bool fetch_route(struct arrival *arrival)
{
	const struct node *node = arrival->node;

	if (is_looked_up(arrival)) {
		struct addresses addresses = read_addresses(arrival->frame);
		uint32_t place = bridge_lookup(node, &addresses, node->now_ns);

		if (place < FDB_AT_NODE)
			arrival->out = node->slots[place];
		if (place < FDB_AT_NODE || place == FDB_NOWHERE)
			return false;
		arrival->target = place - FDB_AT_NODE;
	}
	if (arrival->target == node->config.index)
		arrival->out =
			node->slots[frame_meta(arrival->frame)->target_port % NODE_PORTS_MAX];
	if (arrival->target == node->config.index || !arrival->fib)
		return false;
	rte_prefetch0(&arrival->fib->routes[arrival->target]);
	return true;
}

static const struct next_hop_group *group_of(const struct arrival *arrival)
{
	return &fib_groups(arrival->fib)[arrival->fib->routes[arrival->target].group];
}

static bool fetch_group(struct arrival *arrival)
{
	if (arrival->fib->routes[arrival->target].group == FIB_NONE)
		return false;
	rte_prefetch0(group_of(arrival));
	return true;
}

static bool fetch_next_hops(struct arrival *arrival)
{
	const struct next_hop_group *group = group_of(arrival);

	arrival->hops =
		(struct next_hops){fib_next_hops(arrival->fib) + group->first, group->count};
	rte_prefetch0(arrival->hops.first);
	if (group->count > 1) {
		rte_prefetch0(arrival->hops.first + group->count - 1);
		spray_prefetch(arrival->node, arrival->target);
	}
	return group->count;
}

static bool fetch_ports(struct arrival *arrival)
{
	const struct next_hops hops = arrival->hops;

	arrival->out = arrival->node->slots[hops.first->port];
	for (unsigned i = 0; hops.count > 1 && i < hops.count; i++)
		PREFETCH_MEMBERS(arrival->node->slots[hops.first[i].port], status.up, host);
	return hops.count > 1;
}

static bool guess_port(struct arrival *arrival)
{
	arrival->out = ecmp_guess(arrival->node, arrival->hops, arrival->frame, arrival->target);
	return false;
}

static __rte_always_inline void take_step(bool (*step)(struct arrival *arrival),
					  struct arrival *arrivals, unsigned count)
{
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
		if (arrival->node && !step(arrival))
			arrival->node = NULL;
}

void prefetch_arrivals(struct arrival *arrivals, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		arrivals[i].node = arrivals[i].in->node;
	take_step(fetch_node, arrivals, count);
	take_step(fetch_tables, arrivals, count);
	take_step(fetch_addresses, arrivals, count);
	take_step(fetch_route, arrivals, count);
	take_step(fetch_group, arrivals, count);
	take_step(fetch_next_hops, arrivals, count);
	take_step(fetch_ports, arrivals, count);
	take_step(guess_port, arrivals, count);
}
