#include "control/topology/yaml/groups.h"

#include "base/range.h"
#include "base/units.h"
#include "control/topology/group.h"
#include "control/topology/port.h"

static const struct record_schema group_schema = {
	.what = "a group",
	.example = "{address: 239.1.1.1, members: [h1, s1/eth1]}",
	.keys = {"address", "vlan", "members"},
	.kinds = {VALUE_TEXT, VALUE_TEXT, VALUE_LIST},
};

static bool read_member(struct file_reader *r, const yaml_node_t *item,
			struct topology_member *member)
{
	struct range names;

	if (!scalar_text(item))
		return fail_at(r, item, "this is not a member; write one as in h1 or s1/eth1");
	if (!range_parse(scalar_text(item), &names, r->err))
		return wrap_at(r, item);
	for (uint32_t i = 0; i < names.count; i++)
		if (!topology_member_parse(r->topology, range_name(&names, i).text, member,
					   r->err) ||
		    !topology_check_port_vlan(r->topology, member->node, member->port, member->vlan,
					      r->err) ||
		    !topology_add_member(r->topology, member, r->err))
			return wrap_at(r, item);
	return true;
}

static bool read_group(struct file_reader *r, const yaml_node_t *item, const struct record *record)
{
	const yaml_node_t *address = record_get(record, "address"),
			  *vlan = record_get(record, "vlan");
	const yaml_node_t *members = record_get(record, "members");
	struct topology_member member;
	uint64_t id = 0;

	if (!address || !list_length(members))
		return fail_at(r, item, "this group has no %s; write it as in %s",
			       address ? "members" : "address", group_schema.example);
	if (vlan && !units_parse_count(scalar_text(vlan), 0, FDB_VLAN_MAX, &id, r->err))
		return wrap_key(r, vlan, "vlan");
	if (!topology_group_parse(scalar_text(address), id, &member, r->err))
		return wrap_key(r, address, "address");
	for (size_t i = 0; i < list_length(members); i++)
		if (!read_member(r, list_item(r->document, members, i), &member))
			return false;
	return true;
}

bool file_read_groups(struct file_reader *r)
{
	return file_each_record(r, record_get(&r->top, "groups"), &group_schema, read_group);
}
