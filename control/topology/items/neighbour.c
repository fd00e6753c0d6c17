/* The items under `neighbours`: static ARP and neighbour cache entries. */
#include "control/topology/items/kind.h"
#include "control/topology/vlan.h"

static int compare(const void *a, const void *b)
{
	return memcmp(&((const struct neighbour_config *)a)->address,
		      &((const struct neighbour_config *)b)->address, sizeof(struct ip_address));
}

static bool parse_name(const struct topology *topology UNUSED, struct fields *fields, void *entry)
{
	struct neighbour_config *neighbour = entry;

	return fields_require(fields, "address", &neighbour_kind.schema) &&
	       (ip_parse(fields_text(fields, "address"), &neighbour->address, &(uint8_t){0},
			 fields->err) ||
		fields_blame(fields, "address"));
}

static bool parse(const struct topology *topology UNUSED, struct fields *fields, struct item *item)
{
	return fields_require(fields, "mac", &neighbour_kind.schema) &&
	       fields_unicast_mac(fields, "mac", &((struct neighbour_config *)item->entries)->mac);
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct neighbour_config *neighbour = entry;
	const struct vlan_config *vlan = topology_vlan_of(topology, neighbour->address);

	if (!vlan_is_routed(vlan, ip_family_of(neighbour->address)))
		return error_set(err,
				 "no routed subnet has it; use an address in a VLAN that has a "
				 "gateway");
	return vlan_check_address(vlan, neighbour->address, err);
}

static json_t *to_json(const struct topology *topology UNUSED, struct item item)
{
	const struct neighbour_config *neighbour = item.entries;

	return json_pack("{ss ss}", "address", ip_text(neighbour->address).text, "mac",
			 mac_text(neighbour->mac).text);
}

const struct item_kind neighbour_kind = {
	.name = "neighbour",
	.section = "neighbours",
	.schema =
		{
			.what = "a neighbour",
			.example = "{address: 10.1.0.9, mac: 02:00:00:00:00:09}",
			.keys = {"address", "mac"},
		},
	.words = {"address"},
	.lone_field = "mac",
	ITEM_ARRAY(neighbours, neighbour_count),
	.max = NETWORK_NEIGHBOURS_MAX,
	.is_sorted = true,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
