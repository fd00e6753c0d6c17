#include "control/topology/diff.h"

#include "control/topology/items/kinds.h"
#include "control/topology/node.h"
#include "control/topology/settings.h"
#include "control/topology/vlan.h"

static bool check_items(const struct topology *topology, const struct item_kind *kind,
			struct error *err)
{
	for (struct item item = {0}; item_next(topology, kind, &item);)
		if (!item_check(topology, kind, item, err))
			return false;
	return true;
}

/* As in a file, a host that has no IPv6 address in a VLAN with a subnet6 gets the default. */
static void fill_ipv6_addresses(struct topology *topology)
{
	uint16_t counts[VLAN_IDS] = {0};

	for (uint32_t i = topology->switch_count; i < topology->node_count; i++) {
		struct topology_node *host = &topology->nodes[i];
		const struct vlan_config *vlan = topology_find_vlan(topology, host->vlans.untagged);
		uint32_t index = counts[host->vlans.untagged]++;

		if (!ip_is_set(host->ip6) && vlan_has_subnet(vlan, IP_V6))
			host->ip6 = vlan_host_address(vlan, IP_V6, index);
	}
}

static bool check_nodes(const struct topology *topology, struct error *err)
{
	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];

		if (!node_check(topology, topology_subnet(topology), node, err))
			return false;
		if (!settings_check(&node->settings, err))
			return error_wrap(err, "%s", node->name);
	}
	return nodes_check_distinct(topology, &(uint32_t){0}, err);
}

bool topology_check(struct topology *topology, struct error *err)
{
	fill_ipv6_addresses(topology);
	if (!check_items(topology, &vlan_kind, err) || !check_nodes(topology, err))
		return false;
	for (const struct item_kind *const *kind = item_kinds; *kind; kind++)
		if (*kind != &vlan_kind && !check_items(topology, *kind, err))
			return false;
	return true;
}
