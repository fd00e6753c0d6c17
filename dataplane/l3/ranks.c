#include "dataplane/l3/ranks.h"

/* The MAC address takes the place of a mapped IPv4 address's first zeros. */
static struct ip_address key_of(struct mac mac, struct ip_address address)
{
	memcpy(address.bytes, &mac, sizeof(mac));
	return address;
}

static void put(struct node *node, const struct attachment *member, struct mac mac, uint32_t ip,
		bool may_add)
{
	struct neighbour_table *table = &node->router->ranks;
	struct ip_address key = key_of(mac, ip_from_ipv4(ip));
	struct neighbour *rank = table_find(table, key), *victim;

	if (!rank && !may_add)
		return;
	if (!rank && (victim = table_victim(table)))
		table_remove(table, victim);
	rank = rank ?: table_add(table, key);
	rank->mac = member->endpoint.mac;
	rank->vlan = member->endpoint.vlan;
	rank->node = member->node;
	rank->due_ns = node->now_ns; /* its last use, by which victims are chosen */
}

/* A job within one VLAN adds nothing, but may correct what an earlier one has left. */
void ranks_learn(struct node *node, const struct attachment *members, size_t count)
{
	bool spans_vlans = false;

	for (size_t i = 1; i < count; i++)
		spans_vlans |= members[i].endpoint.vlan != members[0].endpoint.vlan;
	for (size_t i = 0; i < count && (spans_vlans || node->router->ranks.count); i++) {
		const struct wire_endpoint *at = &members[i].endpoint;

		put(node, &members[i], at->mac, at->ip, spans_vlans);
		put(node, &members[i], (struct mac){0},
		    members[i].checksummed ? at->ip : wire_alias_ip(at->mac), spans_vlans);
	}
}

void ranks_flush(struct node *node)
{
	TABLE_FOREACH(rank, &node->router->ranks)
		table_remove(&node->router->ranks, rank);
}

struct neighbour *ranks_find(struct node *node, const struct vlan *from, struct mac mac,
			     struct ip_address address)
{
	if (!node->router->ranks.count || ip_family_of(address) != IP_V4 || !from->tables[IP_V4])
		return NULL;

	struct neighbour *rank = table_find(&node->router->ranks, key_of(mac, address));

	if (!rank || rank->vlan == from->id ||
	    node_vlan(node, rank->vlan)->tables[IP_V4] != from->tables[IP_V4])
		return NULL;
	neighbour_set_vlan(rank, node_vlan(node, rank->vlan));
	rank->due_ns = node->now_ns;
	return rank;
}
