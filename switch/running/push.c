#include "switch/running/push.h"

#include "control/topology/link.h"
#include "switch/fabric/network.h"
#include "switch/running/changes.h"

struct push {
	const struct topology *before, *after;
	struct push_tables *tables;
	struct policy *old_policy;
	unsigned shard;
	uint64_t now_ns;
	bool has_settings, has_members;
};

struct address_push {
	const struct topology *from, *to;
	bool failed;
	struct error *err;
};

bool push_build(struct push_tables *tables, struct running *running, json_t *changes,
		struct error *err)
{
	bool has_network = CHANGES_TOUCH(changes, "vlan", "route", "neighbour", "host", "port");

	for (unsigned i = 0; has_network && i < running->shard_count; i++)
		if (!(tables->networks[i] = fabric_build_network(running->topology, err)))
			return false;
	return !CHANGES_TOUCH(changes, "rule", "order", "port") ||
	       (tables->policy = policy_create(running->topology, running_policy(running), err));
}

void push_free(struct push_tables *tables)
{
	for (unsigned i = 0; i < WORKERS_MAX; i++)
		if (tables->networks[i])
			network_destroy(tables->networks[i]);
	policy_destroy(tables->policy);
}

/* A draft is a copy of every byte, and to set the same settings again does no harm. */
static bool may_differ(const void *before, const void *after)
{
	return memcmp(before, after, sizeof(struct topology_node)) != 0;
}

static void push_to_shard(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct push *push = argument;
	const struct topology *before = push->before, *after = push->after;
	struct network **network = &push->tables->networks[push->shard++];

	push->now_ns = now_ns;
	for (uint32_t i = 0; push->has_settings && i < after->node_count; i++)
		if (topology_is_here(after, i) && may_differ(&before->nodes[i], &after->nodes[i]))
			fabric_set_settings(fabric, i, &after->nodes[i], now_ns);
	for (uint32_t i = 0; i < after->link_count; i++)
		if (!link_params_equal(&before->links[i].params, &after->links[i].params))
			fabric_set_link(fabric, i, &after->links[i].params, now_ns);
	if (*network)
		*network = fabric_set_network(fabric, *network, now_ns);
	if (push->tables->policy)
		push->old_policy = fabric_set_policy(fabric, push->tables->policy, now_ns);
	if (push->has_members)
		fabric_set_groups(fabric, after, now_ns);
}

void push_changes(struct running *running, const struct topology *before, json_t *changes,
		  struct push_tables *tables)
{
	struct push push = {
		.before = before,
		.after = running->topology,
		.tables = tables,
		.has_settings = CHANGES_TOUCH(changes, "switch", "host"),
		.has_members = CHANGES_TOUCH(changes, "member", "port", "host", "vlan"),
	};

	running_call(running, push_to_shard, &push);
	running->pushed_ns = push.now_ns;
	tables->policy = push.old_policy;
}

static void replace_addresses(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct address_push *push = argument;
	const struct topology_address *address;

	for (uint32_t i = 0; push->from && i < push->from->address_count; i++) {
		address = &push->from->addresses[i];
		if (topology_is_here(push->from, address->node))
			fabric_delete_address(fabric, address->node, address->mac, address->vlan,
					      &(struct error){0});
	}
	for (uint32_t i = 0; i < push->to->address_count; i++) {
		address = &push->to->addresses[i];
		if (topology_is_here(push->to, address->node) &&
		    shard_has_port(fabric, address->node, address->port, now_ns))
			push->failed |= !fabric_add_address(fabric, address->node, address->mac,
							    address->vlan, address->port, now_ns,
							    push->err);
	}
}

bool push_addresses(struct running *running, const struct topology *from, const struct topology *to,
		    struct error *err)
{
	struct address_push push = {from, to, false, err};

	if (to->address_count || (from && from->address_count))
		running_call(running, replace_addresses, &push);
	return !push.failed;
}
