#include "switch/rpc/port.h"

#include "control/topology/link.h"
#include "control/topology/port.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/link.h"
#include "switch/rpc/port_status.h"

#define PORT_PARAM \
	{ \
		"port", RPC_TEXT, RPC_REQUIRED \
	}

#define PORT_SETTING_PARAMS \
	LINK_SETTING_PARAMS, RPC_OPTION("vlan", QUANTITY), RPC_OPTION("vlans", QUANTITIES)

struct port_state {
	uint32_t node;
	const char *name;
	bool up, is_found;
};

static json_t *list_ports(void *running, json_t *params, struct error *err)
{
	running_count_drops(running);
	return methods_list(running, params, "ports", port_status_list, err);
}

static struct edit_key port_key(const struct running *running, uint32_t node, const char *name)
{
	return edit_key("port %s %s", running->topology->nodes[node].name, name);
}

/* Takes `item`, which may be NULL, and gives it the port's own name. */
static json_t *answer(json_t *item, const json_t *params)
{
	json_object_set(item, "name", json_object_get(params, "port"));
	return item;
}

static json_t *add_port(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "port");
	struct topology_port port;
	uint32_t node;

	if (!methods_find_node(running, params, &node, err) ||
	    !topology_port_parse(running->topology, node, name, rpc_text(params, "spec"), &port,
				 err))
		return NULL;
	return answer(edit_add(running, port_key(running, node, name).text,
			       EDIT_VALUE(params, "port", "switch"), err),
		      params);
}

/* Either of "vlan" and "vlans" says all that the port carries. */
static json_t *set_listed(struct running *running, uint32_t node, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "port");
	json_t *value = EDIT_VALUE(params, "port", "switch"), *item;

	if (json_object_get(value, "vlan") || json_object_get(value, "vlans")) {
		json_t *none = json_pack("{s:n, s:n}", "vlan", "vlans");

		json_object_update_missing(value, none);
		json_decref(none);
	}
	item = edit_set(running, port_key(running, node, name).text, value, err);
	/* Its connections follow, even those that were set by their own names. */
	if (item && json_object_get(params, "up") && running->driver->set_device)
		running->driver->set_device(running, node, name, rpc_flag(params, "up"));
	return answer(item, params);
}

static void set_state(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct port_state *state = argument;

	state->is_found |= fabric_set_port(fabric, state->node, state->name, state->up, now_ns);
}

/* A vhost connection or a host's attachment, which no topology lists. */
static bool set_device(struct running *running, uint32_t node, json_t *params, struct error *err)
{
	struct port_state state = {node, rpc_text(params, "port"), rpc_flag(params, "up"), false};
	const char *owner = running->topology->nodes[node].name;
	bool is_only_state = json_object_get(params, "up") &&
			     json_object_size(params) == 2U + !!rpc_text(params, "switch");

	if (!is_only_state && running_has_port(running, node, state.name))
		return error_set(err,
				 "port \"%s\" of %s can only be set up or down; give the rest to "
				 "its vhost port, its host or its host's link",
				 state.name, owner);
	if (is_only_state && running->driver->set_device)
		state.is_found = running->driver->set_device(running, node, state.name, state.up);
	else if (is_only_state)
		running_call(running, set_state, &state);
	if (!state.is_found)
		return error_set(err, "%s has no port \"%s\"; `sumwire port list` shows them",
				 owner, text_quote(state.name).text);
	running_log(running, LOG_KIND_CONFIG, port_key(running, node, state.name).text,
		    "port %s of %s is set %s", state.name, owner, state.up ? "up" : "down");
	return true;
}

/* A link has one state for both its ends, which `link set` shares. */
static bool set_link(struct running *running, uint32_t link, json_t *params, struct error *err)
{
	if (json_object_get(params, "vlan") || json_object_get(params, "vlans"))
		return error_set(
			err,
			"port \"%s\" is on a link, and links carry every VLAN; for a host, "
			"see `sumwire host set`",
			rpc_text(params, "port"));
	return link_change(running, params, link, 1, err);
}

static json_t *set_port(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "port");
	uint32_t node, link;

	if (!methods_find_node(running, params, &node, err))
		return NULL;
	if (topology_find_port(running->topology, node, name))
		return set_listed(running, node, params, err);
	if (topology_find_link_port(running->topology, node, name, &link)
		    ? !set_link(running, link, params, err)
		    : !set_device(running, node, params, err))
		return NULL;
	return rpc_result(
		json_pack("{s:s, s:O*}", "name", name, "up", json_object_get(params, "up")), err);
}

static json_t *delete_port(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "port");
	uint32_t node;

	if (!methods_find_node(running, params, &node, err))
		return NULL;
	if (topology_find_port(running->topology, node, name))
		return answer(edit_delete(running, port_key(running, node, name).text, err),
			      params);
	error_format(err,
		     "%s has no port \"%s\" that can be deleted; links and a lab host's ports can "
		     "only be set down",
		     running->topology->nodes[node].name, text_quote(name).text);
	return NULL;
}

const struct rpc_method port_methods[] = {
	{"port.list", list_ports, RPC_PARAMS(SWITCH_PARAM, TOTAL_PARAM)},
	{"port.add", add_port,
	 RPC_PARAMS(PORT_PARAM, {"spec", RPC_TEXT, RPC_REQUIRED}, SWITCH_PARAM,
		    PORT_SETTING_PARAMS)},
	{"port.set", set_port, RPC_PARAMS(PORT_PARAM, SWITCH_PARAM, PORT_SETTING_PARAMS)},
	{"port.del", delete_port, RPC_PARAMS(PORT_PARAM, SWITCH_PARAM)},
	{0},
};
