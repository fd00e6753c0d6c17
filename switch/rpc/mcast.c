#include "switch/rpc/mcast.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/group.h"
#include "dataplane/l2/mcast/vlan.h"
#include "dataplane/node.h"
#include "switch/running/commit.h"

#define GROUP_PARAMS \
	{"group", RPC_TEXT, RPC_REQUIRED}, \
	{ \
		"vlan", RPC_QUANTITY, RPC_OPTIONAL \
	}

static_assert(TOPOLOGY_MEMBERS_MAX <= STATIC_MEMBERS_MAX, "every static member fits a switch");

/* A member of a group, a multicast router or a querier. */
struct row {
	struct group_key key;
	bool is_static;
	struct link_text name;
};

struct listing {
	uint32_t node;
	size_t member_count, querier_count;
	struct row members[SNOOPED_MEMBERS_MAX + TOPOLOGY_MEMBERS_MAX], queriers[MCAST_VLANS_MAX];
};

/* As topology_member_name has it. */
static struct row make_row(struct fabric *fabric, struct group_key key, struct place place,
			   uint64_t now_ns)
{
	const struct node *node = fabric_node(fabric, place.node, now_ns);
	const struct port *port = place.port ? node_port(node, place.port) : NULL;
	struct row row = {.key = key};

	snprintf(row.name.text, sizeof(row.name.text), "%s%s%s",
		 node->config.node_table->names[place.node], port ? "/" : "",
		 port ? port->host : "");
	return row;
}

static void copy_snooped(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct listing *listing = argument;
	const struct node *node = fabric_node(fabric, listing->node, now_ns);
	const struct mcast_vlans *segments = node->mcast_vlans;

	for (const struct listener *at = NULL; (at = group_table_next(node->group_table, at));)
		if (!at->is_static)
			listing->members[listing->member_count++] =
				make_row(fabric, at->group->key, at->place, now_ns);
	for (uint32_t i = 0; i < segments->count; i++) {
		struct group_key address;
		struct place place;

		if (mcast_vlan_querier(node, &segments->all[i], now_ns, &address, &place))
			listing->queriers[listing->querier_count++] =
				make_row(fabric, address, place, now_ns);
	}
}

static void copy_static(const struct topology *topology, struct listing *listing)
{
	for (uint32_t i = 0; i < topology->member_count; i++) {
		const struct topology_member *member = &topology->members[i];

		listing->members[listing->member_count++] = (struct row){
			.key = group_key(member->group, member->address, member->vlan),
			.is_static = true,
			.name = topology_member_name(topology, member),
		};
	}
}

static int compare_groups(const struct row *left, const struct row *right)
{
	int order = memcmp(left->key.address, right->key.address, sizeof(left->key.address));

	if (left->key.vlan != right->key.vlan)
		return left->key.vlan - right->key.vlan;
	if (left->key.family != right->key.family)
		return left->key.family - right->key.family;
	return order ? order : right->is_static - left->is_static;
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	int order = compare_groups(left, right);

	return order ? order : strverscmp(left->name.text, right->name.text);
}

static const char *protocol_name(const struct group_key *key)
{
	return key->family == GROUP_IPV4 ? "igmp" : "mld";
}

/* The rows from `first` to before `end` are of one group. */
static json_t *group_json(const struct row *first, const struct row *end)
{
	json_t *members = json_array();

	for (const struct row *row = first; row < end; row++)
		if (row == first || compare_rows(row - 1, row) != 0)
			members = value_append(members, json_string(row->name.text));
	if (group_key_is_routers(&first->key))
		return json_pack("{s:s, s:i, s:o}", "protocol", protocol_name(&first->key), "vlan",
				 first->key.vlan, "members", members);
	return json_pack("{s:s, s:i, s:b, s:o}", "group", group_key_text(&first->key).text, "vlan",
			 first->key.vlan, "static", first->is_static, "members", members);
}

static json_t *groups_json(const struct listing *listing, bool of_routers)
{
	const struct row *last = listing->members + listing->member_count, *end;
	json_t *groups = json_array();

	for (const struct row *first = listing->members; first < last; first = end) {
		for (end = first + 1; end < last && compare_groups(first, end) == 0;)
			end++;
		if (group_key_is_routers(&first->key) == of_routers)
			groups = value_append(groups, group_json(first, end));
	}
	return groups;
}

static json_t *queriers_json(const struct listing *listing)
{
	json_t *queriers = json_array();

	for (const struct row *row = listing->queriers;
	     row < listing->queriers + listing->querier_count; row++)
		queriers = value_append(queriers,
					json_pack("{s:s, s:i, s:s, s:s}", "protocol",
						  protocol_name(&row->key), "vlan", row->key.vlan,
						  "address", group_key_text(&row->key).text, "at",
						  row->name.text));
	return queriers;
}

/* Every switch knows every member, so the first will do. */
static bool find_switch(struct running *running, const json_t *params, uint32_t *node,
			struct error *err)
{
	const struct topology *topology = running->topology;

	*node = 0;
	while (*node + 1 < topology->switch_count && !topology_is_here(topology, *node))
		++*node;
	if (rpc_text(params, "switch") && !methods_find_node(running, params, node, err))
		return false;
	return (*node < topology->switch_count ||
		error_set(err, "%s is a host, and keeps no groups; name a switch",
			  topology->nodes[*node].name)) &&
	       methods_check_here(topology, *node, err);
}

static json_t *list_groups(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const struct topology *topology = running->topology;
	struct listing *listing;
	json_t *result;
	uint32_t node;

	if (!find_switch(running, params, &node, err))
		return NULL;
	listing = malloc(sizeof(*listing)); /* megabytes, which calloc may touch */
	if (!listing)
		return rpc_result(NULL, err);
	listing->node = node;
	listing->member_count = listing->querier_count = 0;
	running_call_owner(running, node, copy_snooped, listing);
	copy_static(topology, listing);
	qsort(listing->members, listing->member_count, sizeof(struct row), compare_rows);
	qsort(listing->queriers, listing->querier_count, sizeof(struct row), compare_rows);
	result = json_pack("{s:s, s:o, s:o, s:o}", "switch", topology->nodes[node].name, "groups",
			   groups_json(listing, false), "routers", groups_json(listing, true),
			   "queriers", queriers_json(listing));
	free(listing);
	return rpc_result(result, err);
}

static bool read_group(const json_t *params, struct topology_member *group, struct error *err)
{
	const json_t *members = json_object_get(params, "members");
	uint64_t vlan = 0;

	if (members && !json_array_size(members))
		return error_set(err, "\"members\" is empty; name a host or a port");
	return methods_read_count(params, "vlan", 0, FDB_VLAN_MAX, &vlan, err) &&
	       topology_group_parse(rpc_text(params, "group"), vlan, group, err);
}

/* The static members that the group now has. */
static json_t *static_group_json(struct running *running, const struct topology_member *group,
				 struct error *err)
{
	const struct topology *topology = running->topology;
	json_t *members = json_array();

	for (uint32_t i = 0; i < topology->member_count; i++)
		if (topology_same_group(&topology->members[i], group))
			members = value_append(
				members,
				json_string(topology_member_name(topology, &topology->members[i])
						    .text));
	return rpc_result(json_pack("{s:s, s:i, s:o}", "group", topology_group_text(group).text,
				    "vlan", group->vlan, "members", members),
			  err);
}

static bool add_named(struct topology *draft, const json_t *names, struct topology_member *member,
		      struct error *err)
{
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		if (!topology_member_parse(draft, json_string_value(name), member, err) ||
		    !topology_add_member(draft, member, err))
			return false;
	return true;
}

static json_t *add_members(void *running, json_t *params, struct error *err)
{
	struct topology *draft = commit_begin(running, err);
	struct topology_member member = {0};
	bool is_added = draft && read_group(params, &member, err) &&
			add_named(draft, json_object_get(params, "members"), &member, err);

	return commit_draft_if(is_added, running, draft, err)
		       ? static_group_json(running, &member, err)
		       : NULL;
}

/* With `removing` false it only checks that each is there. */
static bool remove_named(struct topology *topology, const json_t *names,
			 struct topology_member *member, bool removing, struct error *err)
{
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name) {
		struct topology_member *found;

		if (!topology_member_parse(topology, json_string_value(name), member, err))
			return false;
		found = topology_find_member(topology, member);
		if (found && removing)
			topology_remove_member(topology, found);
		else if (!removing && !found)
			return error_set(err,
					 "%s is no static member of group %s in VLAN %u; `sumwire "
					 "mcast list` shows who is",
					 topology_member_name(topology, member).text,
					 topology_group_text(member).text, member->vlan);
	}
	return true;
}

static bool remove_group(struct topology *topology, const struct topology_member *group,
			 struct error *err)
{
	uint32_t count_before = topology->member_count;

	for (uint32_t i = count_before; i-- > 0;)
		if (topology_same_group(&topology->members[i], group))
			topology_remove_member(topology, &topology->members[i]);
	return topology->member_count < count_before ||
	       error_set(err,
			 "there is no static group %s in VLAN %u; `sumwire mcast list` shows them",
			 topology_group_text(group).text, group->vlan);
}

static json_t *delete_members(void *running, json_t *params, struct error *err)
{
	const json_t *names = json_object_get(params, "members");
	struct topology *draft = commit_begin(running, err);
	struct topology_member member = {0};
	bool is_removed = draft && read_group(params, &member, err) &&
			  (names ? remove_named(draft, names, &member, false, err) &&
					   remove_named(draft, names, &member, true, err)
				 : remove_group(draft, &member, err));

	return commit_draft_if(is_removed, running, draft, err)
		       ? static_group_json(running, &member, err)
		       : NULL;
}

const struct rpc_method mcast_methods[] = {
	{"mcast.list", list_groups, RPC_PARAMS(SWITCH_PARAM)},
	{"mcast.add", add_members, RPC_PARAMS(GROUP_PARAMS, {"members", RPC_TEXTS, RPC_REQUIRED})},
	{"mcast.del", delete_members,
	 RPC_PARAMS(GROUP_PARAMS, {"members", RPC_TEXTS, RPC_OPTIONAL})},
	{0},
};
