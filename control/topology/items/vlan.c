/* The items under `vlans`. */
#include "control/topology/vlan.h"

#include "control/topology/items/kind.h"
#include "reduce/wire/endpoint.h"

#define IPV4_MTU_MIN 576  /* that every host takes (RFC 791, section 3.1) */
#define IPV6_MTU_MIN 1280 /* RFC 8200, section 5 */

static const char *const subnet_keys[] = {"subnet", "subnet6"};
static const char *const gateway_keys[] = {"gateway", "gateway6"};

static int compare(const void *a, const void *b)
{
	return ((const struct vlan_config *)a)->id - ((const struct vlan_config *)b)->id;
}

static bool parse_name(const struct topology *topology UNUSED, struct fields *fields, void *entry)
{
	uint64_t id = 0;

	if (!fields_require(fields, "id", &vlan_kind.schema) ||
	    !fields_count(fields, "id", 1, FDB_VLAN_MAX, &id))
		return false;
	((struct vlan_config *)entry)->id = id;
	return true;
}

static bool check_family(struct fields *fields, const char *const keys[], enum ip_family family,
			 struct ip_address address)
{
	return ip_family_of(address) == family ||
	       fields_fail(fields, keys[family], "%s is %s; write it under %s",
			   ip_text(address).text, ip_family_name(!family), keys[!family]);
}

static bool check_subnet(struct fields *fields, const char *key, struct ip_prefix subnet)
{
	enum ip_family family = ip_family_of(subnet.address);

	if (subnet.bits < 8 || subnet.bits == ip_family_bits(family))
		return fields_fail(fields, key,
				   "%s is too %s for a subnet; write a prefix length of 8 to %u",
				   ip_prefix_text(subnet).text, subnet.bits < 8 ? "large" : "small",
				   ip_family_bits(family) - 1);
	return ip_is_unicast(subnet.address) ||
	       fields_fail(fields, key, "%s is reserved; use a unicast subnet such as %s",
			   ip_prefix_text(subnet).text,
			   family == IP_V4 ? "10.1.0.0/24" : "fd00:1::/64");
}

static bool parse_subnet(struct fields *fields, enum ip_family family, struct ip_prefix *subnet)
{
	const char *key = subnet_keys[family], *text = fields_text(fields, key);

	return !text ||
	       ((ip_prefix_parse(text, subnet, fields->err) || fields_blame(fields, key)) &&
		check_family(fields, subnet_keys, family, subnet->address) &&
		check_subnet(fields, key, *subnet));
}

/* A gateway with a prefix length, as a router's interface is written, gives the subnet too. */
static bool parse_gateway(struct fields *fields, enum ip_family family, struct vlan_config *vlan)
{
	const char *key = gateway_keys[family], *text = fields_text(fields, key);
	struct ip_prefix *subnet = &vlan->subnets[family];
	struct ip_address gateway;
	uint8_t bits;

	if (!text)
		return true;
	if (!ip_parse(text, &gateway, &bits, fields->err))
		return fields_blame(fields, key);
	if (!check_family(fields, gateway_keys, family, gateway))
		return false;
	if (!subnet->bits && !bits)
		return fields_fail(
			fields, key, "it needs a subnet; add one as in \"%s: %s\"",
			subnet_keys[family],
			ip_prefix_text(ip_prefix_of(gateway, family == IP_V4 ? 24 : 64)).text);
	if (!subnet->bits) {
		*subnet = ip_prefix_of(gateway, bits);
		if (!check_subnet(fields, key, *subnet))
			return false;
	}
	if (bits && bits != subnet->bits)
		return fields_fail(fields, key, "its /%u is not the subnet's /%u; leave it out",
				   bits, subnet->bits);
	if (!vlan_check_address(vlan, gateway, fields->err)) {
		fields->faulty = key;
		return error_wrap(fields->err, "%s %s", key, ip_text(gateway).text);
	}
	vlan->gateways[family] = gateway;
	return true;
}

static bool parse(const struct topology *topology UNUSED, struct fields *fields, struct item *item)
{
	struct vlan_config *vlan = item->entries;
	uint64_t mtu = 0;

	for (enum ip_family family = IP_V4; family < IP_FAMILY_COUNT; family++)
		if (!parse_subnet(fields, family, &vlan->subnets[family]) ||
		    !parse_gateway(fields, family, vlan))
			return false;
	if (strcmp(fields_text(fields, "mtu") ?: "0", "0") != 0 &&
	    !fields_count(fields, "mtu", vlan_has_subnet(vlan, IP_V6) ? IPV6_MTU_MIN : IPV4_MTU_MIN,
			  WIRE_MTU_MAX, &mtu))
		return false;
	vlan->mtu = mtu;
	if (!vrf_parse(fields, vlan->vrf))
		return false;
	return !vlan->vrf[0] || vlan_is_routed(vlan, IP_V4) || vlan_is_routed(vlan, IP_V6) ||
	       fields_fail(fields, "vrf",
			   "a VLAN with no gateway is not routed; add a gateway, or remove this");
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct vlan_config *vlan = entry;

	if (vlan->mtu > topology->mtu)
		return error_set(err, "its mtu of %u is above the fabric's %u; lower it", vlan->mtu,
				 topology->mtu);
	for (enum ip_family family = IP_V4; family < IP_FAMILY_COUNT; family++)
		for (const struct vlan_config *other = topology->vlans;
		     vlan_has_subnet(vlan, family) && other < vlan; other++)
			if (vlan_has_subnet(other, family) &&
			    ip_prefixes_overlap(vlan->subnets[family], other->subnets[family]))
				return error_set(
					err,
					"its subnet %s overlaps %s of VLAN %u; give each VLAN "
					"its own addresses, also in different VRFs",
					ip_prefix_text(vlan->subnets[family]).text,
					ip_prefix_text(other->subnets[family]).text, other->id);
	return true;
}

static json_t *to_json(const struct topology *topology UNUSED, struct item item)
{
	const struct vlan_config *vlan = item.entries;
	json_t *object =
		json_pack("{si ss*}", "id", vlan->id, "vrf", vlan->vrf[0] ? vlan->vrf : NULL);

	for (enum ip_family family = IP_V4; family < IP_FAMILY_COUNT; family++) {
		if (vlan_has_subnet(vlan, family))
			object = value_put(object, subnet_keys[family],
					   json_string(ip_prefix_text(vlan->subnets[family]).text));
		if (vlan_is_routed(vlan, family))
			object = value_put(object, gateway_keys[family],
					   json_string(ip_text(vlan->gateways[family]).text));
	}
	return vlan->mtu ? value_put(object, "mtu", json_integer(vlan->mtu)) : object;
}

const struct item_kind vlan_kind = {
	.name = "vlan",
	.section = "vlans",
	.schema =
		{
			.what = "a VLAN",
			.example = "{id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}",
			.shorthand = true,
			.keys = {"id", "subnet", "gateway", "subnet6", "gateway6", "vrf", "mtu"},
		},
	.words = {"id"},
	ITEM_ARRAY(vlans, vlan_count),
	.max = FDB_VLAN_MAX,
	.is_sorted = true,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
