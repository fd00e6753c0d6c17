/* The members of static multicast groups, each as an item. A file lists them by group. */
#include "control/topology/group.h"
#include "control/topology/items/kind.h"
#include "control/topology/port.h"

static int compare(const void *a, const void *b)
{
	const struct topology_member *left = a, *right = b;

	return left->node != right->node || !topology_same_group(left, right) ||
	       strcmp(left->port, right->port) != 0;
}

static bool parse_name(const struct topology *topology, struct fields *fields, void *entry)
{
	uint64_t vlan = 0;

	return fields_require(fields, "member", &member_kind.schema) &&
	       fields_count(fields, "vlan", 0, FDB_VLAN_MAX, &vlan) &&
	       topology_group_parse(fields_text(fields, "address"), vlan, entry, fields->err) &&
	       topology_member_parse(topology, fields_text(fields, "member"), entry, fields->err);
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct topology_member *member = entry;

	return topology_check_port_vlan(topology, member->node, member->port, member->vlan, err);
}

static json_t *to_json(const struct topology *topology, struct item item)
{
	const struct topology_member *member = item.entries;

	return json_pack("{ss si ss}", "address", topology_group_text(member).text, "vlan",
			 member->vlan, "member", topology_member_name(topology, member).text);
}

const struct item_kind member_kind = {
	.name = "member",
	.section = "members of static groups",
	.schema = {.what = "a member", .example = "\"member 239.1.1.1 0 h1\""},
	.words = {"address", "vlan", "member"},
	.lone_field = "is_member",
	ITEM_ARRAY(members, member_count),
	.max = TOPOLOGY_MEMBERS_MAX,
	.compare = compare,
	.parse_name = parse_name,
	.check = check,
	.to_json = to_json,
};
