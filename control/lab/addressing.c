#include "control/lab/addressing.h"

#include "control/topology/vlan.h"

static void add_route(struct lab_addressing *addressing, struct ip_address to, uint8_t bits,
		      struct ip_address via)
{
	addressing->routes[addressing->route_count++] =
		(struct lab_route){ip_prefix_of(to, bits), via};
}

static void add_on_link(struct lab_addressing *addressing, uint32_t to, uint8_t bits)
{
	add_route(addressing, ip_from_ipv4(to), bits, (struct ip_address){0});
}

void lab_addressing_of(const struct topology *topology, uint32_t node,
		       struct lab_addressing *addressing)
{
	const struct topology_node *host = &topology->nodes[node];
	const struct vlan_config *vlan = topology_find_vlan(topology, host->vlans.untagged);
	uint8_t bits = host->prefix_bits ?: TOPOLOGY_SUBNET_BITS;

	memset(addressing, 0, sizeof(*addressing));
	addressing->mtu = topology_vlan_mtu(topology, host->vlans.untagged);
	if (vlan_has_subnet(vlan, IP_V4)) {
		bits = vlan->subnets[IP_V4].bits;
		/* They answer in every VLAN. Their whole subnet might hide a routed one. */
		for (uint32_t i = 0; i < topology->switch_count; i++)
			add_on_link(addressing, topology->nodes[i].ip, 32);
	} else if (bits > TOPOLOGY_SUBNET_BITS) {
		add_on_link(addressing, host->ip, TOPOLOGY_SUBNET_BITS);
	}
	addressing->addresses[IP_V4] = (struct ip_prefix){ip_from_ipv4(host->ip), bits};
	if (vlan_has_subnet(vlan, IP_V6))
		addressing->addresses[IP_V6] =
			(struct ip_prefix){host->ip6, vlan->subnets[IP_V6].bits};
	/* Multicast, and above it the aliases of bypass attachments (wire_alias_ip). */
	add_on_link(addressing, IPV4(224, 0, 0, 0), 3);
	for (enum ip_family family = IP_V4; family < IP_FAMILY_COUNT; family++)
		if (vlan_is_routed(vlan, family))
			add_route(addressing, vlan->gateways[family], 0, vlan->gateways[family]);
}
