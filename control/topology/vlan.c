#include "control/topology/vlan.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"

static int compare_id(const void *id, const void *vlan)
{
	return *(const uint16_t *)id - ((const struct vlan_config *)vlan)->id;
}

const struct vlan_config *topology_find_vlan(const struct topology *topology, uint16_t id)
{
	if (!topology->vlan_count)
		return NULL;
	return bsearch(&id, topology->vlans, topology->vlan_count, sizeof(*topology->vlans),
		       compare_id);
}

const struct vlan_config *topology_vlan_of(const struct topology *topology,
					   struct ip_address address)
{
	enum ip_family family = ip_family_of(address);

	for (uint32_t i = 0; i < topology->vlan_count; i++)
		if (vlan_has_subnet(&topology->vlans[i], family) &&
		    ip_prefix_contains(topology->vlans[i].subnets[family], address))
			return &topology->vlans[i];
	return NULL;
}

bool topology_check_vlan_exists(const struct topology *topology, uint16_t id, struct error *err)
{
	return !id || topology_find_vlan(topology, id) ||
	       error_set(err, "there is no VLAN %u; add {id: %u} under vlans, or name another", id,
			 id);
}

uint16_t topology_vlan_mtu(const struct topology *topology, uint16_t id)
{
	const struct vlan_config *vlan = topology_find_vlan(topology, id);

	return vlan && vlan->mtu ? vlan->mtu : topology->mtu;
}

struct ip_address vlan_host_address(const struct vlan_config *vlan, enum ip_family family,
				    uint32_t index)
{
	struct ip_prefix subnet = vlan->subnets[family];
	struct ip_address address =
		ip_add(subnet.address, index + !ip_prefix_has_host(subnet, subnet.address));

	return ip_add(address,
		      vlan_is_routed(vlan, family) &&
			      memcmp(&address, &vlan->gateways[family], sizeof(address)) >= 0);
}

bool vlan_check_address(const struct vlan_config *vlan, struct ip_address address,
			struct error *err)
{
	enum ip_family family = ip_family_of(address);
	struct ip_prefix subnet = vlan->subnets[family];

	if (!ip_prefix_contains(subnet, address))
		return error_set(err,
				 "it is outside %s, the subnet of VLAN %u; use an address in it, "
				 "or a larger subnet",
				 ip_prefix_text(subnet).text, vlan->id);
	if (!ip_prefix_has_host(subnet, address))
		return error_set(err, "it is the %s address of %s; use another",
				 ip_equal(address, subnet.address) ? "network" : "broadcast",
				 ip_prefix_text(subnet).text);
	return !ip_equal(address, vlan->gateways[family]) ||
	       error_set(err, "it is the gateway of VLAN %u; use another", vlan->id);
}

bool vrf_parse(struct fields *fields, char vrf[NAME_SIZE])
{
	if (!fields_name(fields, "vrf", "VRF", vrf))
		return false;
	if (strcmp(vrf, vrf_name("")) == 0)
		memset(vrf, 0, NAME_SIZE);
	return !vrf[0] || vrf[strspn(vrf, "0123456789")] ||
	       fields_fail(fields, "vrf", "a number would be taken for a VLAN; write vrf%s", vrf);
}

/* "10" or "20-29". */
static bool add_tagged(const char *text, struct port_vlans *vlans, struct error *err)
{
	const char *dash = *text ? strchrnul(text + 1, '-') : text;
	char start[NAME_SIZE];
	uint64_t first, last;

	text_format(start, sizeof(start), "%.*s", (int)(dash - text), text);
	if (!units_parse_count(start, 1, FDB_VLAN_MAX, &first, err) ||
	    !units_parse_count(*dash ? dash + 1 : start, first, FDB_VLAN_MAX, &last, err))
		return false;
	for (uint64_t id = first; id <= last; id++)
		port_vlans_add_tagged(vlans, id);
	return true;
}

bool port_vlans_parse(struct fields *fields, struct port_vlans *vlans)
{
	uint64_t untagged = vlans->untagged;
	json_t *list, *item;
	size_t i;

	if (!fields_count(fields, "vlan", 0, FDB_VLAN_MAX, &untagged))
		return false;
	vlans->untagged = untagged;
	if (!fields_have(fields, "vlans"))
		return true;
	list = fields_list(fields, "vlans", FDB_VLAN_MAX);

	bool good = list;

	json_array_foreach(list, i, item)
		good = good && (add_tagged(json_string_value(item), vlans, fields->err) ||
				fields_blame(fields, "vlans"));
	json_decref(list);
	return good;
}

bool port_vlans_check(const struct topology *topology, const struct port_vlans *vlans,
		      struct error *err)
{
	for (uint16_t id = 1; vlans->is_trunk && id <= FDB_VLAN_MAX; id++)
		if (port_vlans_has_tagged(vlans, id) &&
		    !topology_check_vlan_exists(topology, id, err))
			return false;
	return topology_check_vlan_exists(topology, vlans->untagged, err);
}

json_t *port_vlans_to_json(const struct port_vlans *vlans)
{
	json_t *tagged = vlans->is_trunk ? json_array() : NULL;

	for (uint16_t id = 1; tagged && id <= FDB_VLAN_MAX; id++) {
		uint16_t end = id;

		while (port_vlans_has_tagged(vlans, end))
			end++;
		if (end - id > 2) {
			tagged = value_append(tagged, json_sprintf("%u-%u", id, end - 1));
			id = end;
		} else if (end > id) {
			tagged = value_append(tagged, json_integer(id));
		}
	}
	return json_pack("{so* so*}", "vlan",
			 vlans->untagged ? json_integer(vlans->untagged) : NULL, "vlans", tagged);
}
