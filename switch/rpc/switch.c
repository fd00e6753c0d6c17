#include "switch/rpc/switch.h"

#include "control/topology/fields.h"
#include "control/topology/settings.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/status.h"
#include "switch/running/commit.h"

#define SETTING_PARAM(field, option, type, ...) \
	{#field, \
	 SETTING_##type == SETTING_FLAG  ? RPC_BOOL \
	 : SETTING_##type == SETTING_QOS ? RPC_TEXT \
					 : RPC_QUANTITY, \
	 RPC_OPTIONAL},

static json_t *switch_json(const struct topology_node *node, struct node_status status)
{
	return json_pack("{s:s, s:s, s:s, s:I, s:i, s:i, s:i, s:I, s:I, s:o}", "name", node->name,
			 "address", ipv4_text(node->ip).text, "mac",
			 mac_text(mac_from_ipv4(node->ip)).text, "ageing_ns",
			 (json_int_t)node->ageing_ns, "ports", (int)status.ports, "addresses",
			 (int)status.addresses, "trees", (int)status.trees, "tree_buffers",
			 (json_int_t)node->tree_buffers, "tree_buffers_reserved",
			 (json_int_t)status.tree_buffers_reserved, "settings",
			 settings_to_json(&node->settings, NULL));
}

static json_t *switches_json(struct running *running, uint32_t first, uint32_t end,
			     struct error *err)
{
	const struct topology *topology = running->topology;
	json_t *switches = json_array();

	for (uint32_t i = first; i < MIN(end, topology->switch_count); i++)
		if (topology_is_here(topology, i))
			switches =
				value_append(switches, switch_json(&topology->nodes[i],
								   status_read_node(running, i)));
	return rpc_result(json_pack("{s:o}", "switches", switches), err);
}

static json_t *list_switches(void *running, json_t *params UNUSED, struct error *err)
{
	return switches_json(running, 0, UINT32_MAX, err);
}

/* These belong to a switch, and are not among the settings that a NIC has too. */
static bool is_limit(const char *key)
{
	return strcmp(key, "ageing") == 0 || strcmp(key, "tree_buffers") == 0 ||
	       strcmp(key, "tree_quota") == 0;
}

static bool set_key(struct topology *draft, uint32_t index, const char *key, const char *text,
		    struct error *err)
{
	struct topology_node *node = &draft->nodes[index];
	json_t *value;
	bool is_set;

	if (!is_limit(key))
		return settings_set(&node->settings, key, text, err);
	if (node->kind == NODE_HOST)
		return true;
	value = strcmp(key, "tree_quota") == 0 && strcmp(text, "none") == 0 ? NULL
									    : json_string(text);
	is_set = topology_patch(draft, edit_key("switch %s %s", node->name, key).text, value, err);
	json_decref(value);
	return is_set;
}

static bool read_settings(json_t *params, struct topology *draft, uint32_t node, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach(params, key, value) {
		struct rpc_quantity text = {"off"};

		if (json_is_true(value))
			text = (struct rpc_quantity){"on"};
		else if (json_is_number(value))
			text = rpc_quantity(value, strcmp(key, "ageing") == 0 ? "ns"
						   : is_limit(key)            ? ""
									      : settings_unit(key));
		if (strcmp(key, "switch") != 0 &&
		    !set_key(draft, node, key, json_string_value(value) ?: text.text, err))
			return false;
	}
	return true;
}

static bool switch_find_range(const struct topology *topology, const char *name,
			      struct node_range *range, struct error *err)
{
	*range = (struct node_range){0, topology->node_count};
	if (strcmp(name, "all") == 0)
		return true;
	if (!topology_find_node(topology, name, &range->first, err))
		return false;
	range->end = range->first + 1;
	return range->first < topology->switch_count ||
	       error_set(err,
			 "%s is a host, whose NIC has the settings of the whole fabric; name a "
			 "switch, or all",
			 name);
}

bool switch_change(struct running *running, const char *name, json_t *settings,
		   struct node_range *range, struct error *err)
{
	struct topology *draft = commit_begin(running, err);
	bool is_read = draft && switch_find_range(draft, name, range, err);

	for (uint32_t i = range->first; is_read && i < range->end; i++)
		is_read = read_settings(settings, draft, i, err);
	return commit_draft_if(is_read, running, draft, err);
}

static json_t *set_switches(void *running, json_t *params, struct error *err)
{
	struct node_range range = {0};

	if (!switch_change(running, rpc_text(params, "switch"), params, &range, err))
		return NULL;
	return switches_json(running, range.first, range.end, err);
}

static void restart_node(struct fabric *fabric, void *node, uint64_t now_ns)
{
	fabric_restart(fabric, *(uint32_t *)node, now_ns);
}

static json_t *restart_switch(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "switch");
	uint32_t node;

	if (!methods_find_node(running, params, &node, err))
		return NULL;
	if (node >= running->topology->switch_count) {
		error_format(err, "%s is a host; name a switch", name);
		return NULL;
	}
	running_call(running, restart_node, &node);
	return rpc_result(json_pack("{s:s}", "name", name), err);
}

static const struct rpc_param set_params[] = {
	{"switch", RPC_TEXT, RPC_REQUIRED},   RPC_OPTION("ageing", QUANTITY),
	RPC_OPTION("tree_buffers", QUANTITY), RPC_OPTION("tree_quota", QUANTITY),
	SETTINGS(SETTING_PARAM){0},
};

const struct rpc_method switch_methods[] = {
	{"switch.list", list_switches, NULL},
	{"switch.set", set_switches, set_params},
	{"switch.restart", restart_switch, RPC_PARAMS({"switch", RPC_TEXT, RPC_REQUIRED})},
	{0},
};
