/* The items under `routes`. */
#include "control/topology/items/kind.h"
#include "control/topology/vlan.h"

#include <stdlib.h>

#define NEXT_HOPS_MAX 16
#define BLACKHOLE "blackhole"

static int compare(const void *a, const void *b)
{
	const struct route_config *left = a, *right = b;

	return strcmp(left->vrf, right->vrf) ?: ip_prefix_compare(left->to, right->to);
}

static bool is_link_local(struct ip_address address)
{
	return ip_prefix_contains((struct ip_prefix){{{0xfe, 0x80}}, 10}, address);
}

/* "default" is of its next hop's family. */
static struct ip_prefix default_prefix(const struct fields *fields)
{
	const json_t *via = json_object_get(fields->object, "via");
	const char *first = json_string_value(json_array_get(via, 0) ?: via);

	return first && strchr(first, ':') ? (struct ip_prefix){0}
					   : (struct ip_prefix){ip_from_ipv4(0), 0};
}

static bool parse_name(const struct topology *topology UNUSED, struct fields *fields, void *entry)
{
	struct route_config *route = entry;
	const char *to = fields_text(fields, "to");

	if (!fields_require(fields, "to", &route_kind.schema))
		return false;
	if (strcasecmp(to, "default") == 0)
		route->to = default_prefix(fields);
	else if (!ip_prefix_parse(to, &route->to, fields->err))
		return fields_blame(fields, "to");
	/* A shorter prefix, such as half of all addresses, has unicast ones too. */
	if (route->to.bits >= 4 && !ip_is_unicast(route->to.address))
		return fields_fail(fields, "to", "%s is never routed; write a unicast prefix",
				   ip_prefix_text(route->to).text);
	return vrf_parse(fields, route->vrf);
}

static bool parse_next_hop(const struct topology *topology, struct fields *fields, const char *text,
			   struct route_config *route)
{
	enum ip_family family = ip_family_of(route->to.address);
	uint64_t vlan = 0;

	if (!ip_parse(text, &route->via, &(uint8_t){0}, fields->err))
		return fields_blame(fields, "via");
	if (ip_family_of(route->via) != family ||
	    !(ip_is_unicast(route->via) || is_link_local(route->via)))
		return fields_fail(fields, "via",
				   "%s cannot be the next hop to %s; write a router's %s address, "
				   "or " BLACKHOLE,
				   ip_text(route->via).text, ip_prefix_text(route->to).text,
				   ip_family_name(family));
	if (!fields_count(fields, "vlan", 1, FDB_VLAN_MAX, &vlan))
		return false;
	route->vlan = vlan;

	const struct vlan_config *found = vlan ? topology_vlan_of(topology, route->via) : NULL;

	if (found && found->id != vlan)
		return fields_fail(fields, "vlan", "%s is in VLAN %u; leave this out",
				   ip_text(route->via).text, found->id);
	return vlan || !is_link_local(route->via) ||
	       fields_fail(fields, "via", "%s is link-local; say where it is, as in \"vlan: 10\"",
			   ip_text(route->via).text);
}

static int compare_next_hops(const void *a, const void *b)
{
	return memcmp(&((const struct route_config *)a)->via,
		      &((const struct route_config *)b)->via, sizeof(struct ip_address));
}

static bool parse_next_hops(const struct topology *topology, struct fields *fields,
			    const json_t *list, struct item *item)
{
	struct route_config *hops = item->entries;

	item->count = json_array_size(list);
	if (item->count == 1 &&
	    strcasecmp(json_string_value(json_array_get(list, 0)), BLACKHOLE) == 0)
		return true;
	for (uint32_t i = 0; i < item->count; i++) {
		memmove(&hops[i], hops, sizeof(*hops));
		if (!parse_next_hop(topology, fields, json_string_value(json_array_get(list, i)),
				    &hops[i]))
			return false;
	}
	qsort(hops, item->count, sizeof(*hops), compare_next_hops);
	for (uint32_t i = 1; i < item->count; i++)
		if (ip_equal(hops[i - 1].via, hops[i].via))
			return fields_fail(fields, "via", "%s is given twice; keep one",
					   ip_text(hops[i].via).text);
	return true;
}

static bool parse(const struct topology *topology, struct fields *fields, struct item *item)
{
	json_t *list = fields_require(fields, "via", &route_kind.schema)
			       ? fields_list(fields, "via", NEXT_HOPS_MAX)
			       : NULL;
	bool parsed = list && parse_next_hops(topology, fields, list, item);

	json_decref(list);
	return parsed;
}

/* Sets the route's VLAN, unless the next hop is link-local. */
static bool check_next_hop(const struct topology *topology, struct route_config *route,
			   struct error *err)
{
	enum ip_family family = ip_family_of(route->via);
	bool is_local = is_link_local(route->via);
	const struct vlan_config *vlan = is_local ? topology_find_vlan(topology, route->vlan)
						  : topology_vlan_of(topology, route->via);

	if (!vlan && is_local)
		return topology_check_vlan_exists(topology, route->vlan, err);
	if (!vlan)
		return error_set(err, "it is unreachable, since no VLAN's subnet has it; name a "
				      "router in a VLAN that has a gateway");
	if (!vlan_is_routed(vlan, family))
		return error_set(err, "it is unreachable, since VLAN %u has no gateway%s; add one",
				 vlan->id, family == IP_V6 ? "6" : "");
	if (strcmp(vlan->vrf, route->vrf) != 0)
		return error_set(
			err,
			"it is unreachable from VRF %s, since VLAN %u is in another; give the "
			"route \"vrf: %s\"",
			vrf_name(route->vrf), vlan->id, vrf_name(vlan->vrf));
	route->vlan = vlan->id;
	return is_local || vlan_check_address(vlan, route->via, err);
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	struct route_config *route = entry;
	enum ip_family family = ip_family_of(route->to.address);
	bool has_vrf = false;

	if (ip_is_set(route->via) && !check_next_hop(topology, route, err))
		return error_wrap(err, "next hop %s", ip_text(route->via).text);
	for (uint32_t i = 0; i < topology->vlan_count; i++) {
		const struct vlan_config *vlan = &topology->vlans[i];
		bool is_connected = vlan->subnets[family].bits == route->to.bits &&
				    ip_equal(vlan->subnets[family].address, route->to.address);

		if ((has_vrf && !is_connected) || !vlan_is_routed(vlan, family) ||
		    strcmp(vlan->vrf, route->vrf) != 0)
			continue;
		if (is_connected)
			return error_set(
				err,
				"that is the subnet of VLAN %u, which needs no route; remove it",
				vlan->id);
		has_vrf = true;
	}
	return has_vrf ||
	       error_set(err, "no VLAN in VRF %s has an %s gateway; add one, or name another VRF",
			 vrf_name(route->vrf), ip_family_name(family));
}

static json_t *next_hop_to_json(const struct route_config *route)
{
	return json_string(ip_is_set(route->via) ? ip_text(route->via).text : BLACKHOLE);
}

static json_t *to_json(const struct topology *topology UNUSED, struct item item)
{
	const struct route_config *hops = item.entries;
	json_t *via = item.count > 1 ? json_array() : next_hop_to_json(hops);
	uint16_t vlan = 0;

	for (uint32_t i = 0; i < item.count; i++) {
		if (item.count > 1)
			via = value_append(via, next_hop_to_json(&hops[i]));
		if (is_link_local(hops[i].via))
			vlan = hops[i].vlan;
	}
	return json_pack("{ss so so* ss*}", "to", ip_prefix_text(hops->to).text, "via", via, "vlan",
			 vlan ? json_integer(vlan) : NULL, "vrf", hops->vrf[0] ? hops->vrf : NULL);
}

const struct item_kind route_kind = {
	.name = "route",
	.section = "routes",
	.schema =
		{
			.what = "a route",
			.example = "{to: 10.9.0.0/16, via: 10.1.0.9}",
			.keys = {"to", "via", "vrf", "vlan"},
			.kinds = {[1] = VALUE_ANY},
		},
	.words = {"to", "vrf"},
	ITEM_ARRAY(routes, route_count),
	.max = NETWORK_ROUTES_MAX,
	.entries_max = NEXT_HOPS_MAX,
	.is_sorted = true,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
