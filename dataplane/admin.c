#include "dataplane/admin.h"

#include "dataplane/aggregate/trees.h"
#include "dataplane/egress/dequeue.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/fabric/link_state.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l2/mcast/groups.h"
#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/ranks.h"
#include "dataplane/local/output.h"

static bool prepare(struct node *node, struct staged_command *staged, struct error *err)
{
	if (!staged->tree)
		return error_set(err, "it is out of memory");
	if (!trees_prepare(node, staged->tree, err))
		return false;
	staged->tree = NULL;
	return true;
}

static bool is_removed(const struct node *node, const struct node_command *command)
{
	const struct port *port = node_port(node, command->check.port);

	return !port || (command->check.needs_device && port->device_gone);
}

static void learn(struct node *node, const struct node_command *command, uint64_t now_ns)
{
	const struct attachment *members = node_command_body(command);
	size_t count = command->body_bytes / sizeof(*members);

	if (node->network && !node_has_one_uplink(node))
		ranks_learn(node, members, count);
	for (size_t i = 0; i < count; i++)
		if (members[i].node != node->config.index)
			fdb_learn(node->fdb,
				  fdb_key(members[i].endpoint.mac, members[i].endpoint.vlan),
				  FDB_AT_NODE | members[i].node, now_ns);
}

void node_apply(struct node *node, struct staged_command *staged, uint64_t now_ns)
{
	const struct node_command *command = staged->command;
	struct node_event *answer = &staged->answer;

	node->now_ns = now_ns;
	answer->node = command->node;
	answer->epoch = command->epoch;
	staged->answered = command->kind == COMMAND_PREPARE || command->kind == COMMAND_COMMIT ||
			   command->kind == COMMAND_LOAD_FIB;
	switch (command->kind) {
	case COMMAND_PREPARE:
		answer->kind =
			prepare(node, staged, &answer->refusal) ? EVENT_PREPARED : EVENT_REFUSED;
		break;
	case COMMAND_COMMIT:
		answer->kind = trees_commit(node, command->epoch, &answer->refusal)
				       ? EVENT_COMMITTED
				       : EVENT_REFUSED;
		break;
	case COMMAND_ABORT:
		trees_remove(node, command->epoch);
		break;
	case COMMAND_ABORT_ALL:
		trees_remove_all(node);
		break;
	case COMMAND_SEND:
		local_send_control(node, &command->datagram.to, command->datagram.bytes,
				   command->datagram.length);
		break;
	case COMMAND_LOAD_FIB:
		answer->kind = EVENT_FIB_LOADED;
		answer->generation = command->generation;
		staged->command = fibs_load(node->fibs, staged->command);
		break;
	case COMMAND_USE_FIB:
		fibs_use(node->fibs, command->generation);
		break;
	case COMMAND_LEARN:
		learn(node, command, now_ns);
		break;
	case COMMAND_CHECK_PORT:
		answer->kind = EVENT_PORT_REMOVED;
		answer->from =
			(struct attachment){.node = command->node, .port = command->check.port};
		staged->answered = is_removed(node, command);
		break;
	}
	if (!staged->tree)
		staged->tree = trees_take_removed(node);
}

void node_set_port_up(struct port *port, bool up)
{
	struct node *node = port->node;

	port->status.up = up;
	port->device_gone &= !up;
	if (!up) {
		port_drop_queued(port, DROP_PORT_DOWN);
		fdb_flush_place(node->fdb, port_slot(port), false);
		groups_forget_port(node, port, false);
	}
	if (port->is_link)
		node_link_changed(node, port);
}

void node_lose_device(struct port *port)
{
	port->device_gone = true;
	node_set_port_up(port, false);
}

void node_lose_named_device(struct node *node, const char *name)
{
	struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings)
		if (strcmp(port->status.name, name) == 0)
			node_lose_device(port);
}

bool node_set_ports_up(struct node *node, const char *name, bool up)
{
	struct port *port;
	bool found = false;

	TAILQ_FOREACH(port, &node->ports, siblings) {
		if (strcmp(port->status.name, name) != 0 && strcmp(port->host, name) != 0)
			continue;
		found = true;
		node_set_port_up(port, up);
	}
	return found;
}

bool node_add_address(struct node *node, struct mac mac, uint16_t vlan, const char *port_name,
		      uint64_t now_ns, struct error *err)
{
	struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings)
		if (strcmp(port->status.name, port_name) == 0)
			break;
	if (!port)
		return error_set(err, "there is no port \"%s\"; `sumwire port list` shows them",
				 port_name);
	if (!fdb_add_static(node->fdb, fdb_key(mac, vlan),
			    port->is_link ? FDB_AT_NODE | port->far : port_slot(port), now_ns))
		return error_set(err,
				 "%s: its set in the table is full of static entries; delete some",
				 mac_text(mac).text);
	return true;
}

bool node_delete_address(struct node *node, struct mac mac, uint16_t vlan, uint64_t now_ns,
			 struct error *err)
{
	struct fdb_entry *entry = fdb_find(node->fdb, fdb_key(mac, vlan), now_ns);

	if (!entry)
		return error_set(err,
				 "%s is not known in VLAN %u; `sumwire fdb list` shows what is",
				 mac_text(mac).text, vlan);
	*entry = (struct fdb_entry){0};
	return true;
}

size_t node_list_ports(const struct node *node, struct port_status *ports, size_t max)
{
	size_t count = 0;

	for (const struct port *port = TAILQ_FIRST(&node->ports); port && count < max;
	     port = TAILQ_NEXT(port, siblings), count++) {
		ports[count] = port->status;
		for (unsigned class = 0; class < CLASS_COUNT; class ++)
			ports[count].queued_frames[class] = port->queues[class].frames;
	}
	return count;
}

static const char *name_of_place(const struct node *node, uint32_t place)
{
	return place < FDB_AT_NODE ? node->slots[place]->status.name
				   : node->config.node_table->names[place - FDB_AT_NODE];
}

size_t node_list_addresses(const struct node *node, struct fdb_status *addresses, size_t max,
			   uint64_t now_ns)
{
	size_t count = 0;

	for (uint32_t i = 0; i < node->fdb->size && count < max; i++) {
		const struct fdb_entry *entry = &node->fdb->entries[i];

		if (!fdb_entry_is_live(node->fdb, entry, now_ns))
			continue;
		addresses[count] = (struct fdb_status){
			.mac = fdb_key_mac(entry->key),
			.vlan = fdb_key_vlan(entry->key),
			.is_static = entry->is_static,
			.age_ns = fdb_entry_age_ns(entry, now_ns),
		};
		name_copy(addresses[count++].port, name_of_place(node, entry->place));
	}
	return count;
}

size_t node_list_neighbours(const struct node *node, struct neighbour_status *neighbours,
			    size_t max, uint64_t now_ns)
{
	size_t count = 0;

	TABLE_FOREACH(each, &node->router->neighbours) {
		const struct fdb_entry *at =
			fdb_find(node->fdb, fdb_key(each->mac, each->vlan), now_ns);

		if (count == max)
			break;
		neighbours[count] = (struct neighbour_status){
			.address = neighbour_address(each),
			.mac = each->mac,
			.vlan = each->vlan,
			.state = neighbour_state_at(each, now_ns),
		};
		name_copy(neighbours[count++].port, at ? name_of_place(node, at->place) : "");
	}
	return count;
}

void node_flush_neighbours(struct node *node)
{
	neighbours_flush(node, DROP_UNRESOLVED);
}

struct node_status node_status(const struct node *node, uint64_t now_ns)
{
	struct node_status status = node->status;

	if (!node->is_owner && node->config.is_nic)
		return (struct node_status){0};
	if (!node->is_owner)
		status.ports = 0;
	for (uint32_t i = 0; node->is_owner && i < node->fdb->size; i++)
		status.addresses += fdb_entry_is_live(node->fdb, &node->fdb->entries[i], now_ns);
	for (unsigned class = 0; class < CLASS_COUNT; class ++) {
		const struct budget *ports = &node->budgets[class];
		const struct budget *uplink = &node->uplink_budgets[class];

		status.class_buffers_used[class] = ports->used + uplink->used;
		status.class_buffers_budget[class] = ports->limit + uplink->limit;
	}
	trees_add_status(node, &status);
	return status;
}
