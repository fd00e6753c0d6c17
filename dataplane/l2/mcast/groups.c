#include "dataplane/l2/mcast/groups.h"

#include "base/rng.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/l2/mcast/query.h"
#include "dataplane/l2/mcast/snoop.h"

static bool keeps_groups(const struct node *node)
{
	return !node->config.is_nic && node->is_owner;
}

bool groups_init(struct node *node)
{
	struct groups *groups = node->groups;

	if (!keeps_groups(node))
		return true;
	groups->settings = node->config.settings;
	node->mcast_vlans->all = malloc(MCAST_VLANS_MAX * sizeof(*node->mcast_vlans->all));
	groups->reachable = calloc(node->config.node_table->node_count, sizeof(*groups->reachable));
	return node->mcast_vlans->all && groups->reachable && group_table_init(node->group_table);
}

void groups_free(struct node *node)
{
	group_table_free(node->group_table);
	free(node->mcast_vlans->all);
	free(node->groups->reachable);
}

void groups_add_static(struct node *node, struct group_key key, uint16_t member, const char *port)
{
	if (!keeps_groups(node))
		return;

	struct listener *listener =
		group_table_add(node->group_table, &key, (struct place){.node = member}, true);

	listener->port_name = hash_text(port);
	/*
	 * Joins of this group may not have fitted in the table, and it was flooded for them until
	 * now.
	 */
	listener->group->is_incomplete |= !listener->group->snooped;
}

static void remove_all(struct group_table *table, bool is_static)
{
	for (struct listener *at = NULL; (at = group_table_next(table, at));)
		if (at->is_static == is_static)
			group_table_remove(table, at);
}

void groups_clear_static(struct node *node)
{
	remove_all(node->group_table, true);
}

static void reset(struct node *node, uint64_t now_ns)
{
	struct port_set all;

	port_set_fill(&all);
	remove_all(node->group_table, false);
	mcast_vlans_configure(node, true, now_ns);
	mcast_vlans_relearn(node, &all, &all, now_ns);
}

void groups_configure(struct node *node, uint64_t now_ns)
{
	const struct settings *now = &node->config.settings, *before = &node->groups->settings;

	if (!keeps_groups(node))
		return;
	if (now->snooping != before->snooping)
		reset(node, now_ns);
	else if (now->querier != before->querier ||
		 now->query_interval_ns != before->query_interval_ns)
		mcast_vlans_configure(node, false, now_ns);
	node->groups->settings = *now;
}

void groups_restart(struct node *node, uint64_t now_ns)
{
	if (!keeps_groups(node))
		return;
	node->groups->restarted = true;
	node->groups->generation = 0;
	reset(node, now_ns);
}

/* The hosts behind a port that is only down will not know to report again, so they are kept. */
void groups_forget_port(struct node *node, const struct port *port, bool removed)
{
	struct groups *groups = node->groups;
	uint16_t slot = port_slot(port);

	if (!keeps_groups(node) || port->is_link)
		return;
	groups->ports_down_count += !removed - port_set_has(&groups->ports_down, slot);
	if (!removed) {
		port_set_add(&groups->ports_down, slot);
		return;
	}
	port_set_remove(&groups->ports_down, slot);
	for (struct listener *at = NULL; (at = group_table_next(node->group_table, at));)
		if (at->place.node == node->config.index && at->place.port == port->id)
			group_table_remove(node->group_table, at);
}

void groups_relearn_ports(struct node *node, const struct port_set *ports, uint64_t now_ns)
{
	if (keeps_groups(node))
		mcast_vlans_relearn(node, ports, ports, now_ns);
}

static void follow_new_ports(struct node *node, uint64_t now_ns)
{
	struct mcast_vlans *vlans = node->mcast_vlans;

	node->groups->attachments = node->attachments;
	for (uint32_t i = 0; node->config.settings.snooping && i < vlans->count; i++)
		mcast_vlan_query_new_ports(node, &vlans->all[i], now_ns);
}

static void follow_ports_up(struct node *node, uint64_t now_ns)
{
	struct groups *groups = node->groups;
	const struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings) {
		struct port_set back = {0};

		if (!port->status.up || !port_set_has(&groups->ports_down, port_slot(port)))
			continue;
		port_set_remove(&groups->ports_down, port_slot(port));
		groups->ports_down_count--;
		port_set_add(&back, port_slot(port));
		mcast_vlans_relearn(node, &back, &back, now_ns);
	}
}

/* Sets the ports towards newly reachable nodes, and those to query. False if there are none. */
static bool find_new_nodes(struct node *node, const struct fib *fib, struct port_set *stale,
			   struct port_set *queried)
{
	bool *reachable = node->groups->reachable;
	bool found = false, has_switch = false;

	for (uint32_t far = 0; far < fib->node_count; far++) {
		uint16_t slot = fib->routes[far].rpf_port;

		if (slot != FIB_NONE && !reachable[far]) {
			found = true;
			has_switch |= far < node->config.node_table->switch_count;
			port_set_add(stale, slot);
			if (node->slots[slot]->far == far)
				port_set_add(queried, slot);
		}
		reachable[far] = slot != FIB_NONE;
	}
	/* That switch has missed our hosts' reports, as we have missed those of its hosts. */
	if (has_switch)
		*queried = query_own_ports(node);
	return found;
}

static void follow_fib(struct node *node, uint64_t now_ns)
{
	struct groups *groups = node->groups;
	struct port_set stale = {0}, queried = {0};
	uint16_t generation, before = groups->generation;
	const struct fib *fib = fib_current(node, &generation);

	if (!fib || generation == before)
		return;
	groups->generation = generation;
	mcast_vlans_reroute(node, now_ns);
	/* A querier starts with its first FIB, before which no query would get far. */
	if (!before)
		mcast_vlans_configure(node, false, now_ns);

	bool grown = find_new_nodes(node, fib, &stale, &queried);

	if (groups->restarted) {
		port_set_fill(&queried);
		mcast_vlans_relearn(node, &queried, &queried, now_ns);
	} else if (grown && before) {
		mcast_vlans_relearn(node, &stale, &queried, now_ns);
	}
	groups->restarted = false;
}

void groups_expire(struct node *node, uint64_t now_ns)
{
	if (!keeps_groups(node))
		return;
	follow_fib(node, now_ns);
	if (node->groups->ports_down_count)
		follow_ports_up(node, now_ns);
	if (node->groups->attachments != node->attachments)
		follow_new_ports(node, now_ns);
	snoop_expire(node, now_ns);
	mcast_vlans_expire(node, now_ns);
}
