#include "switch/rpc/vlan.h"

#include "control/topology/fields.h"
#include "control/topology/node.h"
#include "switch/rpc/edit.h"
#include "switch/running/commit.h"

#define VLAN_PARAM \
	{ \
		"vlan", RPC_QUANTITY, RPC_REQUIRED \
	}
#define VLAN_PARAMS \
	RPC_PARAMS(VLAN_PARAM, RPC_OPTION("subnet", TEXT), RPC_OPTION("gateway", TEXT), \
		   RPC_OPTION("subnet6", TEXT), RPC_OPTION("gateway6", TEXT), \
		   RPC_OPTION("vrf", TEXT), RPC_OPTION("mtu", QUANTITY))

json_t *vlan_put_membership(json_t *object, const struct port_vlans *vlans)
{
	json_t *tagged = json_array();

	for (uint16_t id = 0; vlans->is_trunk && id < VLAN_IDS; id++)
		if (port_vlans_has_tagged(vlans, id))
			tagged = value_append(tagged, json_integer(id));
	object = value_put(object, "vlan",
			   port_vlans_has_untagged(vlans, vlans->untagged)
				   ? json_integer(vlans->untagged)
				   : json_null());
	return value_put(object, "vlans", tagged);
}

static json_t *address_json(struct ip_address address)
{
	return ip_is_set(address) ? json_string(ip_text(address).text) : json_null();
}

static json_t *subnet_json(struct ip_prefix subnet)
{
	return ip_is_set(subnet.address) ? json_string(ip_prefix_text(subnet).text) : json_null();
}

static json_t *members_json(const struct topology *topology, uint16_t id,
			    bool (*carries)(const struct port_vlans *vlans, uint16_t id))
{
	json_t *names = json_array();

	for (uint32_t i = topology->switch_count; i < topology->node_count; i++)
		if (carries(&topology->nodes[i].vlans, id))
			names = value_append(names, json_string(topology->nodes[i].name));
	for (const struct topology_port *port = topology->ports;
	     port < topology->ports + topology->port_count; port++)
		if (carries(&port->vlans, id))
			names = value_append(names,
					     json_sprintf("%s/%s", topology->nodes[port->node].name,
							  port->name));
	return names;
}

static json_t *vlan_json(const struct topology *topology, const struct vlan_config *vlan)
{
	bool is_routed = ip_is_set(vlan->gateways[IP_V4]) || ip_is_set(vlan->gateways[IP_V6]);

	return json_pack(
		"{s:i, s:s?, s:o, s:o, s:o, s:o, s:s?, s:i, s:o, s:o}", "id", vlan->id, "vrf",
		vlan->vrf[0] ? vlan->vrf : NULL, "subnet", subnet_json(vlan->subnets[IP_V4]),
		"gateway", address_json(vlan->gateways[IP_V4]), "subnet6",
		subnet_json(vlan->subnets[IP_V6]), "gateway6", address_json(vlan->gateways[IP_V6]),
		"gateway_mac", is_routed ? mac_text(vlan_gateway_mac(vlan)).text : NULL, "mtu",
		vlan->mtu ?: topology->mtu, "untagged",
		members_json(topology, vlan->id, port_vlans_has_untagged), "tagged",
		members_json(topology, vlan->id, port_vlans_has_tagged));
}

static json_t *list_vlans(void *context, json_t *params UNUSED, struct error *err)
{
	const struct topology *topology = ((struct running *)context)->topology;
	json_t *vlans = json_array();

	for (uint32_t i = 0; i < topology->vlan_count; i++)
		vlans = value_append(vlans, vlan_json(topology, &topology->vlans[i]));
	return rpc_result(json_pack("{s:o}", "vlans", vlans), err);
}

static struct edit_key vlan_key(const json_t *params)
{
	return edit_key("vlan %s", rpc_quantity(json_object_get(params, "vlan"), "").text);
}

static json_t *add_vlan(void *running, json_t *params, struct error *err)
{
	return edit_add(running, vlan_key(params).text, EDIT_VALUE(params, "vlan"), err);
}

static json_t *set_vlan(void *running, json_t *params, struct error *err)
{
	json_t *changes = EDIT_VALUE(params, "vlan"), *value;
	const char *key;

	json_object_foreach(changes, key, value)
		if (strcmp(json_string_value(value), "none") == 0)
			json_object_set_new(changes, key, json_null());
	return edit_set(running, vlan_key(params).text, changes, err);
}

static json_t *delete_vlan(void *running, json_t *params, struct error *err)
{
	struct edit_key key = vlan_key(params);
	json_t *vlan = topology_item(((struct running *)running)->topology, key.text);
	json_t *result = edit_delete(running, key.text, err);

	if (vlan && !result)
		error_prepend(err, "%s is still in use. Without it", key.text);
	json_decref(vlan);
	return result;
}

static json_t *host_json(const struct topology_node *host)
{
	return vlan_put_membership(json_pack("{s:s, s:s, s:o, s:s}", "name", host->name, "address",
					     ipv4_text(host->ip).text, "address6",
					     address_json(host->ip6), "mac",
					     mac_text(mac_from_ipv4(host->ip)).text),
				   &host->vlans);
}

static json_t *list_hosts(void *context, json_t *params UNUSED, struct error *err)
{
	const struct topology *topology = ((struct running *)context)->topology;
	json_t *hosts = json_array();

	for (uint32_t i = topology->switch_count; i < topology->node_count; i++)
		hosts = value_append(hosts, host_json(&topology->nodes[i]));
	return rpc_result(json_pack("{s:o}", "hosts", hosts), err);
}

static bool is_taken(const struct topology *draft, uint32_t host, const struct topology_node *as)
{
	for (uint32_t i = 0; i < draft->node_count; i++)
		if (i != host && (draft->nodes[i].ip == as->ip ||
				  (ip_is_set(as->ip6) && ip_equal(draft->nodes[i].ip6, as->ip6))))
			return true;
	return false;
}

/* Gives a host that has moved the first default addresses of its VLAN that are free. */
static void choose_addresses(struct topology *draft, uint32_t node)
{
	struct topology_node *host = &draft->nodes[node];
	uint32_t index = 0;

	do {
		host_set_default_addresses(draft, topology_subnet(draft), index, index, host);
	} while (is_taken(draft, node, host) && ++index < 2 * draft->node_count);
}

static bool patch_key(struct topology *draft, const char *host, const char *key,
		      const json_t *values, struct error *err)
{
	return topology_patch(draft, edit_key("host %s %s", host, key).text,
			      json_object_get(values, key), err);
}

/* Either of "vlan" and "vlans" says all that the host carries. */
static bool patch_host(struct topology *draft, uint32_t node, json_t *values, struct error *err)
{
	const struct topology_node *host = &draft->nodes[node];
	uint16_t old_vlan = host->vlans.untagged;
	bool sets_vlans = json_object_get(values, "vlan") || json_object_get(values, "vlans");

	if (sets_vlans && !(patch_key(draft, host->name, "vlan", values, err) &&
			    patch_key(draft, host->name, "vlans", values, err)))
		return false;
	if (host->vlans.untagged != old_vlan)
		choose_addresses(draft, node);
	return (!rpc_text(values, "address") ||
		patch_key(draft, host->name, "address", values, err)) &&
	       (!rpc_text(values, "address6") ||
		patch_key(draft, host->name, "address6", values, err));
}

static json_t *set_host(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const char *name = rpc_text(params, "host");
	struct topology *draft;
	bool is_patched;
	json_t *values;
	uint32_t node;

	if (!topology_find_node(running->topology, name, &node, err))
		return NULL;
	if (node < running->topology->switch_count) {
		error_format(err, "%s is a switch; `sumwire port set` gives its ports VLANs", name);
		return NULL;
	}
	draft = commit_begin(running, err);
	values = EDIT_VALUE(params, "host");
	is_patched = draft && rpc_result(values, err) && patch_host(draft, node, values, err);
	json_decref(values);
	if (!commit_draft_if(is_patched, running, draft, err))
		return NULL;
	return rpc_result(host_json(&running->topology->nodes[node]), err);
}

const struct rpc_method vlan_methods[] = {
	{"vlan.list", list_vlans, NULL},
	{"vlan.add", add_vlan, VLAN_PARAMS},
	{"vlan.set", set_vlan, VLAN_PARAMS},
	{"vlan.del", delete_vlan, RPC_PARAMS(VLAN_PARAM)},
	{"host.list", list_hosts, NULL},
	{"host.set", set_host,
	 RPC_PARAMS({"host", RPC_TEXT, RPC_REQUIRED}, RPC_OPTION("vlan", QUANTITY),
		    RPC_OPTION("vlans", QUANTITIES), RPC_OPTION("address", TEXT),
		    RPC_OPTION("address6", TEXT))},
	{0},
};
