#include "switch/rpc/fdb.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/port.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/status.h"
#include "switch/running/commit.h"

#define ADDRESS_PARAMS \
	{"mac", RPC_TEXT, RPC_REQUIRED}, {"vlan", RPC_QUANTITY, RPC_OPTIONAL}, SWITCH_PARAM

struct address_listing {
	uint32_t node;
	size_t count, max;
	struct fdb_status *addresses;
};

struct address_change {
	uint32_t node;
	struct mac mac;
	uint64_t vlan;
	const char *port; /* NULL to delete */
	bool done;
	struct error *err;
};

static void copy_addresses(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct address_listing *listing = argument;

	listing->count = fabric_list_addresses(fabric, listing->node, listing->addresses,
					       listing->max, now_ns);
}

/* The table may grow meanwhile, so a copy is known to be complete only if it has room to spare. */
static struct fdb_status *copy_table(struct running *running, uint32_t node, size_t *count)
{
	struct address_listing listing = {node, status_read_node(running, node).addresses, 0, NULL};

	do {
		free(listing.addresses);
		listing.max = 2 * listing.count + 1;
		listing.addresses = calloc(listing.max, sizeof(*listing.addresses));
		if (!listing.addresses)
			return NULL;
		running_call_owner(running, node, copy_addresses, &listing);
	} while (listing.count == listing.max);
	*count = listing.count;
	return listing.addresses;
}

static int compare_addresses(const void *a, const void *b)
{
	const struct fdb_status *left = a, *right = b;

	if (left->vlan != right->vlan)
		return left->vlan - right->vlan;
	return memcmp(left->mac.bytes, right->mac.bytes, sizeof(left->mac.bytes));
}

static json_t *address_json(const struct fdb_status *address)
{
	return json_pack(
		"{s:s, s:i, s:s, s:b, s:o}", "mac", mac_text(address->mac).text, "vlan",
		address->vlan, "port", address->port, "static", address->is_static, "age_ns",
		address->is_static ? json_null() : json_integer((json_int_t)address->age_ns));
}

json_t *fdb_list_node(struct running *running, const json_t *params UNUSED, uint32_t node)
{
	size_t count;
	struct fdb_status *table = copy_table(running, node, &count);
	json_t *addresses;

	if (!table)
		return NULL;
	qsort(table, count, sizeof(*table), compare_addresses);
	addresses = json_array();
	for (size_t i = 0; i < count; i++)
		addresses = value_append(addresses, address_json(&table[i]));
	free(table);
	return addresses;
}

static json_t *list_addresses(void *running, json_t *params, struct error *err)
{
	return methods_list(running, params, "addresses", fdb_list_node, err);
}

static void forget_learned(struct fabric *fabric, void *argument, uint64_t now_ns UNUSED)
{
	struct address_change *change = argument;

	change->done |=
		fabric_delete_address(fabric, change->node, change->mac, change->vlan, change->err);
}

/* A static address is part of the topology, and a learned one is not. */
static bool apply_change(struct running *running, struct address_change *change, struct error *err)
{
	struct edit_key key =
		edit_key("address %s %s %u", running->topology->nodes[change->node].name,
			 mac_text(change->mac).text, (unsigned)change->vlan);
	json_t *port = change->port ? json_string(change->port)
				    : topology_item(running->topology, key.text);

	if (port)
		change->done = commit_item(running, key.text, change->port ? port : NULL, err);
	else
		running_call(running, forget_learned, change);
	json_decref(port);
	return change->done;
}

static bool check_pin(struct running *running, const struct address_change *change,
		      struct error *err)
{
	const struct topology_port *port =
		topology_find_port(running->topology, change->node, change->port);

	if (mac_is_group(change->mac) || mac_equal(change->mac, (struct mac){0}))
		return error_set(err, "%s is no one station's address; pin a unicast one",
				 mac_text(change->mac).text);
	if (port && port->kind == PORT_VHOST)
		return error_set(
			err,
			"port \"%s\" is a vhost socket; name one of its connections, which "
			"`sumwire port list` shows",
			port->name);
	return running_has_port(running, change->node, change->port) ||
	       error_set(err, "there is no port \"%s\"; `sumwire port list` shows them",
			 text_quote(change->port).text);
}

static json_t *change_address(void *running, json_t *params, struct error *err)
{
	struct address_change change = {.port = rpc_text(params, "port"), .err = err};

	if (!methods_find_node(running, params, &change.node, err) ||
	    !mac_parse(rpc_text(params, "mac"), &change.mac, err) ||
	    !methods_read_count(params, "vlan", 0, FDB_VLAN_MAX, &change.vlan, err) ||
	    (change.port && !check_pin(running, &change, err)) ||
	    !apply_change(running, &change, err))
		return NULL;
	return rpc_result(json_pack("{s:s, s:i, s:s*}", "mac", mac_text(change.mac).text, "vlan",
				    (int)change.vlan, "port", change.port),
			  err);
}

const struct rpc_method fdb_methods[] = {
	{"fdb.list", list_addresses, RPC_PARAMS(SWITCH_PARAM)},
	{"fdb.add", change_address, RPC_PARAMS(ADDRESS_PARAMS, {"port", RPC_TEXT, RPC_REQUIRED})},
	{"fdb.del", change_address, RPC_PARAMS(ADDRESS_PARAMS)},
	{0},
};
