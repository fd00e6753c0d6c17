#include "control/topology/tenant.h"

#include <stdio.h>

#include "control/topology/vlan.h"
#include "reduce/wire/fold_order.h"

struct tenant tenant_of_vlan(const struct topology *topology, uint16_t vlan)
{
	const struct vlan_config *config = topology_find_vlan(topology, vlan);
	struct tenant tenant = {0};

	if (vlan_is_routed(config, IP_V4))
		name_copy(tenant.name, vrf_name(config->vrf));
	else if (vlan && topology->vlan_count)
		snprintf(tenant.name, sizeof(tenant.name), "%u", vlan);
	return tenant;
}

/* Whether a port with these VLANs carries one of the tenant's. */
static bool is_on(const struct topology *topology, const struct tenant *tenant,
		  const struct port_vlans *vlans)
{
	for (uint32_t i = 0; i <= topology->vlan_count; i++) {
		uint16_t vlan = i ? topology->vlans[i - 1].id : 0;

		if (!port_vlans_has(vlans, vlan))
			continue;

		struct tenant own = tenant_of_vlan(topology, vlan);

		if (tenant_equal(&own, tenant))
			return true;
	}
	return false;
}

/* A host's node, or the switch that has a port of that name. */
static bool find_node(const struct topology *topology, const char *name, uint16_t *node,
		      const struct port_vlans **vlans, struct error *err)
{
	unsigned found = 0;

	for (*node = topology->switch_count; *node < topology->node_count; ++*node) {
		*vlans = &topology->nodes[*node].vlans;
		if (strcmp(topology->nodes[*node].name, name) == 0)
			return true;
	}
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (strcmp(topology->ports[i].name, name) == 0) {
			*node = topology->ports[i].node;
			*vlans = &topology->ports[i].vlans;
			found++;
		}
	if (found > 1)
		return error_set(err,
				 "%u switches have a port \"%s\"; give the ports different names",
				 found, name);
	return found ||
	       error_set(err, "there is no host or port \"%s\"; `sumwire port list` shows them",
			 name);
}

enum tree_location tenant_locate_tree(const struct topology *topology,
				      const struct topology_tree *tree, uint16_t *nodes,
				      struct tenant *tenant, struct error *err)
{
	const struct port_vlans *vlans[WIRE_RANKS_MAX];
	uint32_t rank = 0;

	for (uint32_t i = 0; i < tree->host_count; i++)
		if (!find_node(topology, tree->hosts[i], &nodes[i], &vlans[i], err))
			return TREE_HOST_UNKNOWN;
	for (uint32_t i = 0; tree->host_count && i <= topology->vlan_count; i++) {
		uint16_t vlan = i ? topology->vlans[i - 1].id : 0;

		if (!port_vlans_has(vlans[0], vlan))
			continue;

		struct tenant first = tenant_of_vlan(topology, vlan);

		for (rank = 1; rank < tree->host_count && is_on(topology, &first, vlans[rank]);)
			rank++;
		if (rank == tree->host_count) {
			*tenant = first;
			return TREE_LOCATED;
		}
	}
	error_format(err,
		     "%s and %s are in VLANs that are not routed to each other; use one VLAN, or "
		     "IPv4 gateways in one VRF",
		     tree->hosts[0], tree->hosts[rank]);
	return TREE_ACROSS_TENANTS;
}

struct tenant_text tenant_describe_vlan(const struct topology *topology, uint16_t vlan)
{
	const struct vlan_config *config = topology_find_vlan(topology, vlan);
	struct tenant_text out = {"no VLAN"};

	if (config && config->vrf[0])
		snprintf(out.text, sizeof(out.text), "VLAN %u of VRF %s", vlan, config->vrf);
	else if (vlan)
		snprintf(out.text, sizeof(out.text), "VLAN %u", vlan);
	return out;
}

struct tenant_text tenant_path(const struct tenant *tenant, const char *name)
{
	struct tenant_text path;

	text_format(path.text, sizeof(path.text), "%s%s%s", tenant->name,
		    tenant->name[0] ? "/" : "", name);
	return path;
}

bool tenant_path_matches(const struct tenant *tenant, const char *name, const char *typed)
{
	static const struct tenant vlan_zero = {"0"};

	return strcmp(name, typed) == 0 ||
	       strcmp(tenant_path(tenant->name[0] ? tenant : &vlan_zero, name).text, typed) == 0;
}
