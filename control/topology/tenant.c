#include "control/topology/tenant.h"

#include <stdio.h>

#include "control/topology/vlan.h"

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

bool tenant_is_on(const struct topology *topology, const struct tenant *tenant,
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
