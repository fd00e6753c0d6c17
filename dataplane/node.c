#include "dataplane/node.h"

#define SWITCH_ADDRESSES 65536
#define NIC_ADDRESSES 4096

static void set_budgets(const struct node_config *config, struct budget edges[CLASS_COUNT],
			struct budget uplink[CLASS_COUNT])
{
	uint32_t flying = config->link_buffers;

	if (config->is_nic) {
		edges[CLASS_FEEDBACK].limit = 64;
		edges[CLASS_REDUCE].limit = 128;
		edges[CLASS_DEFAULT].limit = 128;
		uplink[CLASS_FEEDBACK].limit = 96 + flying / 2;
		uplink[CLASS_REDUCE].limit = 256 + flying;
		uplink[CLASS_DEFAULT].limit = 320 + flying;
	} else {
		/* A result on its way to a child is two small buffers, and each lane may have one.
		 */
		edges[CLASS_FEEDBACK].limit = 2048 + flying / 2;
		edges[CLASS_REDUCE].limit = 2 * config->tree_buffers + 2 * WIRE_LANES_MAX;
		edges[CLASS_DEFAULT].limit = 1536 + flying;
	}
}

void node_count_buffers(const struct node_config *config, uint64_t *frames, uint64_t *small)
{
	struct budget edges[CLASS_COUNT] = {0}, uplink[CLASS_COUNT] = {0};

	set_budgets(config, edges, uplink);
	/* Flooded frames wait as clones. */
	*small += edges[CLASS_DEFAULT].limit + uplink[CLASS_DEFAULT].limit;
	*frames += edges[CLASS_DEFAULT].limit + uplink[CLASS_DEFAULT].limit;
	for (unsigned class = CLASS_FEEDBACK; class <= CLASS_REDUCE; class ++) {
		*small += edges[class].limit;
		if (config->is_nic)
			*frames += edges[class].limit + uplink[class].limit;
	}
	/* The margin is for long control messages, and results still queued when their tree goes.
	 */
	if (!config->is_nic)
		*frames += config->tree_buffers + WIRE_LANES_MAX;
}

bool node_init(struct node *node, const struct node_config *config, const struct pools *pools)
{
	*node = (struct node){
		.config = *config,
		.pools = *pools,
		.endpoint = {config->ip, WIRE_UDP_PORT, 0, mac_from_ipv4(config->ip)},
	};
	TAILQ_INIT(&node->ports);
	set_budgets(config, node->budgets, node->uplink_budgets);
	return fdb_init(&node->fdb, config->is_nic ? NIC_ADDRESSES : SWITCH_ADDRESSES,
			config->ageing_ns);
}

void node_free(struct node *node)
{
	trees_free(node);
	fdb_free(&node->fdb);
}

bool node_attach(struct node *node, struct port *port, struct error *err)
{
	unsigned slot = 0;

	while (slot < NODE_PORTS_MAX && node->slots[slot])
		slot++;
	if (slot == NODE_PORTS_MAX)
		return error_set(err, "port \"%s\": there are %d ports already; delete one",
				 port->status.name, NODE_PORTS_MAX);
	node->slots[slot] = port;
	port->node = node;
	port->id = (uint32_t)++node->attachments << 16 | slot;
	port->budgets = port->uplink ? node->uplink_budgets : node->budgets;
	if (port->uplink)
		node->uplink = port;
	TAILQ_INSERT_TAIL(&node->ports, port, siblings);
	node->status.ports++;
	return true;
}

/* A switch knows members by port. Behind a NIC, the manager knows them only by address. */
static void report_gone(struct node *node, const struct port *port, uint64_t now_ns)
{
	const struct node_config *config = &node->config;
	struct report gone = {.kind = REPORT_GONE, .node = config->index, .from.port = port->id};

	if (!config->is_nic) {
		config->report(config->context, &gone);
		return;
	}
	for (uint32_t i = 0; i < node->fdb.size; i++) {
		const struct fdb_entry *entry = &node->fdb.entries[i];

		if (entry->port == port_slot(port) &&
		    fdb_entry_is_live(&node->fdb, entry, now_ns)) {
			gone.from.endpoint.mac = fdb_entry_mac(entry);
			config->report(config->context, &gone);
		}
	}
}

void node_detach(struct node *node, struct port *port, uint64_t now_ns)
{
	if (!port->uplink)
		report_gone(node, port, now_ns);
	port_drop_queued(port, DROP_PORT_DOWN);
	fdb_flush_port(&node->fdb, port_slot(port), true);
	TAILQ_REMOVE(&node->ports, port, siblings);
	node->slots[port_slot(port)] = NULL;
	node->status.ports--;
}
