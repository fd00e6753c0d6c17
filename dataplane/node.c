#include "dataplane/node.h"

#include "dataplane/aggregate/trees.h"
#include "dataplane/egress/budget.h"
#include "dataplane/egress/dequeue.h"
#include "dataplane/egress/pfc.h"
#include "dataplane/egress/qos.h"
#include "dataplane/egress/queue.h"
#include "dataplane/fabric/ecmp.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/fabric/link_state.h"
#include "dataplane/fabric/resequence.h"
#include "dataplane/fabric/sequence.h"
#include "dataplane/l2/bridge.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l2/loop/loop.h"
#include "dataplane/l2/loop/state.h"
#include "dataplane/l2/mcast/groups.h"
#include "dataplane/l2/mcast/table.h"
#include "dataplane/l2/mcast/vlan.h"
#include "dataplane/l3/gateway.h"
#include "dataplane/l3/hold.h"
#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/router.h"
#include "dataplane/local/input.h"
#include "dataplane/network/port_vlans.h"
#include "dataplane/shard/shard.h"

#define SWITCH_ADDRESSES 65536
#define NIC_ADDRESSES 4096
#define RNG_STREAMS (UINT64_C(1) << 32) /* the links have those below */

struct node_tables {
	struct fdb fdb;
	struct fibs fibs;
	struct ecmp ecmp;
	struct resequencer resequencer;
	struct groups groups;
	struct group_table group_table;
	struct mcast_vlans mcast_vlans;
	struct trees trees;
	struct loops loops;
	struct router router;
};

bool node_init(struct node *node, const struct node_config *config, const struct pools *pools)
{
	const struct shard *shard = config->shard;
	uint32_t addresses_max = config->is_nic ? NIC_ADDRESSES : SWITCH_ADDRESSES;
	struct node_tables *tables = calloc(1, sizeof(*tables));

	if (!tables)
		return false;
	*node = (struct node){
		.tables = tables,
		.fdb = &tables->fdb,
		.fibs = &tables->fibs,
		.ecmp = &tables->ecmp,
		.resequencer = &tables->resequencer,
		.groups = &tables->groups,
		.group_table = &tables->group_table,
		.mcast_vlans = &tables->mcast_vlans,
		.trees = &tables->trees,
		.loops = &tables->loops,
		.router = &tables->router,
		.config = *config,
		.is_owner = !shard || shard_of_node(config->index, shard->count) == shard->index,
		.pools = *pools,
		.endpoint = {config->ip, WIRE_UDP_PORT, 0, mac_from_ipv4(config->ip)},
		.event_retry_ns = TIME_NEVER,
		.rng = rng_seeded(config->seed, RNG_STREAMS + config->index),
	};
	node->salt = rng_next(&node->rng);
	TAILQ_INIT(&node->ports);
	qos_configure(node);
	budgets_set(config, node->budgets, node->uplink_budgets);
	return groups_init(node) && resequence_init(node) && ecmp_init(node) && router_init(node) &&
	       loops_init(node->loops, addresses_max) &&
	       fdb_init(node->fdb, addresses_max, config->ageing_ns);
}

void node_free(struct node *node)
{
	if (!node->tables)
		return;
	trees_free(node);
	groups_free(node);
	fibs_free(node->fibs);
	resequence_free(node);
	ecmp_free(node->ecmp);
	fdb_free(node->fdb);
	loops_free(node->loops);
	router_free(node->router);
	free(node->tables);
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
	port->is_proxy = node->config.shard && port->status.worker != node->config.shard->index;
	node->attachments = node->attachments % UINT16_MAX + 1; /* no id is 0 */
	port->id = (uint32_t)node->attachments << 16 | slot;
	port->budgets = port->is_nic_link ? node->uplink_budgets : node->budgets;
	node->link_count += port->is_link;
	node->shaped_links += port->is_link && !port->takes_gso;
	port->is_last_hop = !port->is_link || port->far >= node->config.node_table->switch_count;
	node->has_hosts |= port->is_link && port->is_last_hop;
	port->vlans = vlan_find_port(node, port);
	port_set_path(port, 0, 0, 0, port->takes_gso);
	if (!port->is_link)
		port_set_add(&node->access_ports, slot);
	TAILQ_INSERT_TAIL(&node->ports, port, siblings);
	node->status.ports++;
	return true;
}

void node_restart(struct node *node, uint64_t now_ns)
{
	struct port *port;

	node->now_ns = now_ns;
	TAILQ_FOREACH(port, &node->ports, siblings)
		port_drop_queued(port, DROP_RESTART);
	resequence_reset(node);
	ecmp_reset(node->ecmp);
	fdb_flush_learned(node->fdb);
	fibs_invalidate(node->fibs);
	trees_remove_all(node);
	groups_restart(node, now_ns);
	router_restart(node);
	node->restart_pending = node->is_owner;
	link_state_flush(node);
}

void node_detach(struct node *node, struct port *port, uint64_t now_ns)
{
	uint16_t slot = port_slot(port);

	node->now_ns = now_ns;
	if (!port->is_link && !port->is_proxy)
		node_send_event(node, EVENT_PORT_REMOVED, port);
	port_drop_queued(port, DROP_PORT_DOWN);
	hold_drop(node, port, DROP_PORT_DOWN);
	pfc_forget(port);
	if (!port->is_link)
		fdb_flush_place(node->fdb, slot, true);
	groups_forget_port(node, port, true);
	TAILQ_REMOVE(&node->ports, port, siblings);
	port_set_remove(&node->access_ports, slot);
	node->slots[slot] = NULL;
	node->status.ports--;
}

void node_configure(struct node *node, const struct settings *settings, uint64_t now_ns)
{
	node->config.settings = *settings;
	qos_configure(node);
	groups_configure(node, now_ns);
}

static bool vlans_equal(const struct port_vlans *a, const struct port_vlans *b)
{
	if (!a || !b)
		return a == b;
	return a->untagged == b->untagged && memcmp(a->tagged, b->tagged, sizeof(a->tagged)) == 0;
}

void node_set_network(struct node *node, const struct network *network, uint64_t now_ns)
{
	struct port_set moved = {0};
	bool has_moved = false;
	struct port *port;

	node->now_ns = now_ns;
	node->network = network->has_vlans ? network : NULL;
	TAILQ_FOREACH(port, &node->ports, siblings) {
		const struct port_vlans *before = port->vlans;

		port->vlans = vlan_find_port(node, port);
		if (!vlans_equal(before, port->vlans)) {
			port_set_add(&moved, port_slot(port));
			has_moved = true;
		}
	}
	if (has_moved)
		groups_relearn_ports(node, &moved, now_ns);
	if (node->network)
		bridge_flush_strays(node);
	neighbours_follow_network(node);
	gateway_route_released(node);
}

void node_set_path(struct node *node, uint64_t rtt_ns, uint32_t path_buffers)
{
	node->rtt_ns = rtt_ns;
	node->config.path_buffers = path_buffers;
	budgets_set(&node->config, node->budgets, node->uplink_budgets);
	resequence_set_path(node);
}

void node_expire(struct node *node, uint64_t now_ns)
{
	struct rte_mbuf *frame;

	node->now_ns = now_ns;
	if (node->event_retry_ns <= now_ns)
		link_state_flush(node);
	loops_expire(node, now_ns);
	resequence_expire(node, now_ns);
	input_forward_resequenced(node, now_ns);
	while ((frame = frame_list_pop(&node->loopback)))
		local_input(node, NULL, frame, now_ns);
	trees_expire(node, now_ns);
	groups_expire(node, now_ns);
	if (node->network)
		neighbours_expire(node);
}

uint64_t node_deadline(const struct node *node)
{
	const struct node_tables *tables = node->tables;
	uint64_t trees_ns =
		node->loopback.head ? node->loopback_ns : heap_deadline(&tables->trees.timers);
	uint64_t tables_ns =
		MIN(trees_ns, groups_deadline(&tables->group_table, &tables->mcast_vlans));
	uint64_t others_ns =
		MIN(resequence_deadline(&tables->resequencer), loops_deadline(&tables->loops));

	if (node->network)
		others_ns = MIN(others_ns, router_deadline(&tables->router));
	return MIN(MIN(node->event_retry_ns, tables_ns), others_ns);
}
