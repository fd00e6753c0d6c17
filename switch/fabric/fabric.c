#include "switch/fabric/fabric.h"

#include <rte_ether.h>

#include "control/topology/link.h"
#include "control/topology/rtt.h"
#include "dataplane/aggregate/tree.h"
#include "dataplane/fabric/link_state.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l2/mcast/groups.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/shard_input.h"
#include "switch/fabric/lossless.h"
#include "switch/fabric/prefetch.h"
#include "switch/fabric/prober.h"
#include "switch/fabric/tunnel.h"

#define PROBER_RNG_STREAMS (UINT64_C(2) << 32) /* the links and the nodes have those below */

struct fabric {
	uint64_t now_ns, host_pause_ns;
	struct fabric_hooks hooks;
	struct shard *shard; /* or NULL */
	uint32_t node_count, link_count;
	struct fabric_node *nodes;
	struct link *links;
	struct prober (*probers)[2]; /* by link */
	struct probing probing;
	struct rtt_graph *rtt_graph;
	struct node_table node_table;
	struct network *network;
	struct policy *policy; /* or NULL */
	/* PFC's watchdog, where the settings give it no time, and what that follows from. */
	uint64_t watchdog_ns, lossless_bytes, slowest_link_bps;
	struct prefetcher prefetcher;
	struct timer_wheel event_queue;
};

static void expire_node(struct fabric_timer *event, uint64_t now_ns)
{
	struct fabric_node *owner = CONTAINER_OF(event, struct fabric_node, event);

	node_expire(&owner->node, now_ns);
	timer_wheel_set(owner->event_queue, &event->timer, node_deadline(&owner->node));
	access_ports_resume(owner);
}

static bool forward_event(void *context, const struct node_event *event)
{
	const struct fabric_hooks *hooks = context;

	return !hooks->event || hooks->event(hooks->context, event);
}

static bool create_node_table(struct node_table *node_table, const struct topology *topology,
			      const struct link_totals *totals)
{
	node_table->names = calloc(topology->node_count, sizeof(*node_table->names));
	node_table->switches = calloc(topology->node_count, sizeof(*node_table->switches));
	node_table->tors = calloc(topology->node_count, sizeof(*node_table->tors));
	if (!node_table->names || !node_table->switches || !node_table->tors)
		return false;
	for (; node_table->node_count < topology->node_count; node_table->node_count++) {
		const struct topology_node *node = &topology->nodes[node_table->node_count];

		name_copy(node_table->names[node_table->node_count], node->name);
		node_table->tors[node_table->node_count] = node_table->node_count;
		if (node->kind == NODE_SWITCH)
			node_table->switches[node_table->switch_count++] =
				(struct switch_address){node->ip, node_table->node_count};
	}
	for (uint32_t i = 0; i < topology->link_count; i++) {
		const uint32_t *ends = topology->links[i].ends;

		if (ends[0] >= node_table->switch_count && totals[ends[0]].links == 1)
			node_table->tors[ends[0]] = ends[1];
	}
	qsort(node_table->switches, node_table->switch_count, sizeof(*node_table->switches),
	      switch_address_compare);
	return true;
}

static bool create_nodes(struct fabric *fabric, const struct topology *topology,
			 const struct pools *pools)
{
	struct link_totals totals[TARGET_UNKNOWN] = {0};

	sizing_sum_links(topology, totals);
	if (!create_node_table(&fabric->node_table, topology, totals))
		return false;
	while (fabric->node_count < topology->node_count) {
		struct node_config config = sizing_configure_node(topology, fabric->node_count,
								  totals[fabric->node_count]);
		struct fabric_node *owner = &fabric->nodes[fabric->node_count++];

		config.node_table = &fabric->node_table;
		config.shard = fabric->shard;
		config.send_event = forward_event;
		config.context = &fabric->hooks;
		owner->all = fabric->nodes;
		owner->event.run = expire_node;
		owner->event_queue = &fabric->event_queue;
		owner->is_elsewhere = !topology_is_here(topology, config.index);
		if (!node_init(&owner->node, &config, pools))
			return false;
		owner->node.qos.auto_watchdog_ns = &fabric->watchdog_ns;
		node_set_network(&owner->node, fabric->network, 0);
	}
	return true;
}

/* After a change of the node's links, ports, rules or settings. */
static void set_node_path(struct fabric *fabric, uint32_t index, uint64_t rtt_ns)
{
	struct fabric_node *owner = &fabric->nodes[index];
	struct node *node = &owner->node;
	uint32_t buffers = 0;

	for (unsigned slot = 0; slot < node->link_count; slot++)
		buffers =
			sizing_add_path(buffers, &link_end_of_port(node->slots[slot])->link->params,
					node->config.mtu, rtt_ns);
	node->rtt_ns = rtt_ns;
	node->config.path_buffers = buffers;
	access_ports_set_path(owner, fabric->host_pause_ns);
	fabric->lossless_bytes -= owner->lossless_bytes;
	owner->lossless_bytes = lossless_set_node(node, fabric->now_ns);
	fabric->lossless_bytes += owner->lossless_bytes;
	node_set_path(node, rtt_ns, buffers);
	fabric->watchdog_ns = lossless_watchdog_ns(
		fabric->lossless_bytes,
		MIN(fabric->slowest_link_bps, policy_slowest_bps(fabric->policy)));
}

static void set_link_path(struct fabric *fabric, uint32_t link, uint64_t rtt_ns)
{
	uint64_t rate_bps = (uint64_t)link_nominal_bps(&fabric->links[link].params);

	fabric->slowest_link_bps = MIN(fabric->slowest_link_bps, rate_bps);
	link_set_path(&fabric->links[link], rtt_ns, fabric->host_pause_ns);
	probers_set_path(fabric->probers[link], fabric->host_pause_ns);
}

/* Derives every threshold and budget from the links as they are now. */
static void set_paths(struct fabric *fabric)
{
	uint64_t rtt_ns = rtt_graph_estimate_ns(fabric->rtt_graph);

	fabric->slowest_link_bps = UINT64_MAX;
	for (uint32_t i = 0; i < fabric->link_count; i++)
		set_link_path(fabric, i, rtt_ns);
	for (uint32_t i = 0; i < fabric->node_count; i++)
		set_node_path(fabric, i, rtt_ns);
}

static void set_access_ports(struct fabric *fabric, const struct port *changed)
{
	struct node *node = changed->node;

	access_ports_set_policy(fabric_node_of(node), changed->host, fabric->policy,
				fabric->now_ns);
	set_node_path(fabric, node->config.index, node->rtt_ns);
}

void fabric_set_host_pause(struct fabric *fabric, uint64_t pause_ns)
{
	fabric->host_pause_ns = pause_ns;
	set_paths(fabric);
}

static bool create_links(struct fabric *fabric, const struct topology *topology, struct error *err)
{
	while (fabric->link_count < topology->link_count) {
		uint32_t index = fabric->link_count++;

		if (!link_connect(&fabric->links[index], topology, index, fabric->nodes, err))
			return false;
		probers_init(fabric->probers[index], &fabric->links[index], &fabric->probing,
			     rng_seeded(topology->seed, PROBER_RNG_STREAMS + index));
	}
	set_paths(fabric);
	return true;
}

struct fabric *fabric_create(const struct topology *topology, const struct pools *pools,
			     const struct fabric_hooks *hooks, struct error *err)
{
	struct policy *policy = policy_create(topology, NULL, err);
	struct fabric *fabric =
		policy ? fabric_create_shard(topology, pools, hooks, NULL, err) : NULL;

	if (fabric)
		fabric_set_policy(fabric, policy, 0);
	else
		policy_destroy(policy);
	return fabric;
}

struct fabric *fabric_create_shard(const struct topology *topology, const struct pools *pools,
				   const struct fabric_hooks *hooks, struct shard *shard,
				   struct error *err)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	error_format(err, "no memory for the fabric");
	if (!fabric)
		return NULL;
	fabric->nodes = calloc(topology->node_count, sizeof(*fabric->nodes));
	fabric->links = calloc(topology->link_count + 1, sizeof(*fabric->links));
	fabric->probers = calloc(topology->link_count + 1, sizeof(*fabric->probers));
	fabric->probing.now_ns = &fabric->now_ns;
	fabric->rtt_graph = rtt_graph_create(topology);
	fabric->hooks = *hooks;
	fabric->shard = shard;
	fabric->prefetcher = (struct prefetcher){.event_queue = &fabric->event_queue,
						 .links = fabric->links,
						 .link_count = topology->link_count};
	if (fabric->nodes && fabric->links && fabric->probers && fabric->rtt_graph &&
	    (fabric->network = fabric_build_network(topology, err)) &&
	    create_nodes(fabric, topology, pools) && create_links(fabric, topology, err)) {
		fabric_set_groups(fabric, topology, 0);
		return fabric;
	}
	fabric_destroy(fabric);
	return NULL;
}

void fabric_destroy(struct fabric *fabric)
{
	if (!fabric)
		return;
	fabric->hooks.event = NULL;
	for (uint32_t i = 0; i < fabric->link_count; i++) {
		probers_free(fabric->probers[i]);
		link_disconnect(&fabric->links[i], fabric->now_ns);
	}
	for (uint32_t i = 0; i < fabric->node_count; i++)
		node_free(&fabric->nodes[i].node);
	network_destroy(fabric->network);
	if (!fabric->shard || fabric->shard->index == 0)
		policy_destroy(fabric->policy);
	free(fabric->node_table.names);
	free(fabric->node_table.switches);
	free(fabric->node_table.tors);
	free(fabric->rtt_graph);
	free(fabric->probers);
	free(fabric->links);
	free(fabric->nodes);
	free(fabric);
}

static struct heap_node *take_due_timer(struct fabric *fabric, uint64_t now_ns)
{
	if (fabric->link_count >= PREFETCH_LINKS_MIN &&
	    timer_wheel_deadline(&fabric->event_queue) <= now_ns)
		prefetch_next_events(&fabric->prefetcher);
	return timer_wheel_pop(&fabric->event_queue, now_ns);
}

uint64_t fabric_advance(struct fabric *fabric, uint64_t now_ns)
{
	struct heap_node *timer;

	fabric->now_ns = now_ns;
	while ((timer = take_due_timer(fabric, now_ns))) {
		struct fabric_timer *event = CONTAINER_OF(timer, struct fabric_timer, timer);

		event->run(event, timer->time_ns);
	}
	return timer_wheel_deadline(&fabric->event_queue);
}

static void apply_handoffs(struct fabric *fabric, const struct handoff *handoffs, unsigned count,
			   uint64_t now_ns)
{
	for (unsigned i = 0; i < count; i++) {
		struct fabric_node *owner = &fabric->nodes[handoffs[i].node];

		handoff_apply(&owner->node, &handoffs[i], now_ns);
		if (i + 1 == count || handoffs[i + 1].node != handoffs[i].node)
			timer_wheel_set(owner->event_queue, &owner->event.timer,
					node_deadline(&owner->node));
	}
}

bool fabric_take_handoffs(struct fabric *fabric, uint64_t now_ns)
{
	struct shard *shard = fabric->shard;
	struct handoff handoffs[FRAME_BURST];
	bool busy = false;

	for (unsigned from = 0; from < shard->count; from++) {
		unsigned count = from == shard->index ? 0 : shard_receive(shard, from, handoffs);

		if (!count)
			continue;
		fabric_advance(fabric, now_ns);
		apply_handoffs(fabric, handoffs, count, now_ns);
		busy = true;
	}
	return busy;
}

struct node *fabric_node(struct fabric *fabric, uint32_t index, uint64_t now_ns)
{
	/* First run the timers that were due before this change. */
	fabric_advance(fabric, now_ns);
	return fabric_node_touch(&fabric->nodes[index], now_ns);
}

bool fabric_plug(struct fabric *fabric, uint32_t node, struct access_port *access, uint64_t now_ns,
		 struct error *err)
{
	fabric_node(fabric, node, now_ns);
	if (!access_port_plug(access, &fabric->nodes[node], err))
		return false;
	set_access_ports(fabric, access_port_port(access));
	return true;
}

static struct tunnel *find_tunnel(struct fabric *fabric, uint32_t link)
{
	const struct link_end *ends = fabric->links[link].ends;

	return ends[0].tunnel ? ends[0].tunnel : ends[1].tunnel;
}

uint32_t fabric_tunnel_mtu(uint16_t mtu)
{
	return mtu + FRAME_OVERHEAD_BYTES + ENCAP_BYTES - RTE_ETHER_HDR_LEN;
}

bool fabric_plug_tunnel(struct fabric *fabric, uint32_t link, struct access_port *access,
			uint64_t now_ns, struct error *err)
{
	fabric_advance(fabric, now_ns);
	return access_port_plug_tunnel(access, find_tunnel(fabric, link), now_ns, err);
}

void fabric_set_carrier(struct fabric *fabric, uint32_t link, bool has_carrier, uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	tunnel_set_carrier(find_tunnel(fabric, link), has_carrier, now_ns);
}

void fabric_announce_links(struct fabric *fabric, uint64_t now_ns)
{
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		struct node *node = fabric_node(fabric, i, now_ns);

		for (unsigned slot = 0; !fabric->nodes[i].is_elsewhere && slot < node->link_count;
		     slot++)
			node_link_changed(node, node->slots[slot]);
	}
}

void fabric_unplug(struct fabric *fabric, struct access_port *access, uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	access_port_unplug(access, now_ns);
	if (access_port_port(access))
		set_access_ports(fabric, access_port_port(access));
}

void fabric_receive(struct fabric *fabric, struct access_port *access, struct rte_mbuf **frames,
		    unsigned count, uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	access_port_receive(access, frames, count, now_ns);
}

void fabric_stage(struct staged_command *staged, struct node_command *command)
{
	*staged = (struct staged_command){
		.command = command,
		.tree = command->kind == COMMAND_PREPARE ? tree_create(command) : NULL,
	};
}

void fabric_apply(struct fabric *fabric, struct staged_command *staged, uint64_t now_ns)
{
	node_apply(fabric_node(fabric, staged->command->node, now_ns), staged, now_ns);
}

void fabric_unstage(struct staged_command *staged)
{
	tree_destroy(staged->tree);
	free(staged->command);
}

void fabric_set_link(struct fabric *fabric, uint32_t link, const struct link_params *params,
		     uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);

	const struct link_params before = fabric->links[link].params;

	if (link_params_equal(params, &before))
		return;
	link_configure(&fabric->links[link], params, now_ns);
	probers_survey(fabric->probers[link], before.down);
	if (rtt_graph_set_link(fabric->rtt_graph, link, params)) {
		set_paths(fabric);
		return;
	}
	set_link_path(fabric, link, fabric->nodes->node.rtt_ns);
	for (unsigned end = 0; end < 2; end++)
		set_node_path(fabric, fabric_link_port(fabric, link, end)->far,
			      fabric->nodes->node.rtt_ns);
}

void fabric_set_settings(struct fabric *fabric, uint32_t node, const struct topology_node *config,
			 uint64_t now_ns)
{
	struct node *own = fabric_node(fabric, node, now_ns);

	if (config->kind == NODE_SWITCH) {
		/* The trees that it has keep their buffers, and the manager admits no more. */
		own->config.tree_buffers =
			MAX(config->tree_buffers, own->status.tree_buffers_reserved);
		own->config.ageing_ns = config->ageing_ns;
		fdb_set_ageing(own->fdb, config->ageing_ns);
	}
	node_configure(own, &config->settings, now_ns);
	for (unsigned slot = 0; slot < own->link_count; slot++)
		link_set_path(link_end_of_port(own->slots[slot])->link, own->rtt_ns,
			      fabric->host_pause_ns);
	set_node_path(fabric, node, own->rtt_ns);
}

struct policy *fabric_set_policy(struct fabric *fabric, struct policy *policy, uint64_t now_ns)
{
	struct policy *old = fabric->policy;

	fabric_advance(fabric, now_ns);
	fabric->policy = policy;
	if (policy_is_empty(old) && policy_is_empty(policy))
		return old;
	for (uint32_t i = 0; i < fabric->link_count; i++)
		link_set_policy(&fabric->links[i], policy, now_ns);
	for (uint32_t i = 0; i < fabric->node_count; i++)
		access_ports_set_policy(&fabric->nodes[i], NULL, policy, now_ns);
	set_paths(fabric);
	return old;
}

const struct policy *fabric_policy(const struct fabric *fabric)
{
	return fabric->policy;
}

bool fabric_link_is_silent(const struct fabric *fabric, uint32_t link)
{
	const struct link_end *ends = fabric->links[link].ends;

	return ends[0].backend.port.status.silent || ends[1].backend.port.status.silent;
}

void fabric_set_groups(struct fabric *fabric, const struct topology *topology, uint64_t now_ns)
{
	for (uint32_t i = 0; i < fabric->node_table.switch_count; i++) {
		struct node *node = fabric_node(fabric, i, now_ns);

		groups_clear_static(node);
		for (uint32_t k = 0; k < topology->member_count; k++) {
			const struct topology_member *member = &topology->members[k];

			groups_add_static(node,
					  group_key(member->group, member->address, member->vlan),
					  member->node, member->port);
		}
	}
}

struct network *fabric_set_network(struct fabric *fabric, struct network *network, uint64_t now_ns)
{
	struct network *old = fabric->network;

	fabric->network = network;
	for (uint32_t i = 0; i < fabric->node_count; i++)
		node_set_network(fabric_node(fabric, i, now_ns), network, now_ns);
	return old;
}

void fabric_restart(struct fabric *fabric, uint32_t node, uint64_t now_ns)
{
	node_restart(fabric_node(fabric, node, now_ns), now_ns);
}

bool fabric_set_port(struct fabric *fabric, uint32_t node, const char *port, bool up,
		     uint64_t now_ns)
{
	return node_set_ports_up(fabric_node(fabric, node, now_ns), port, up);
}

void fabric_lose_device(struct fabric *fabric, uint32_t node, const char *port, uint64_t now_ns)
{
	node_lose_named_device(fabric_node(fabric, node, now_ns), port);
}

bool fabric_add_address(struct fabric *fabric, uint32_t node, struct mac mac, uint16_t vlan,
			const char *port, uint64_t now_ns, struct error *err)
{
	return node_add_address(fabric_node(fabric, node, now_ns), mac, vlan, port, now_ns, err);
}

bool fabric_delete_address(struct fabric *fabric, uint32_t node, struct mac mac, uint16_t vlan,
			   struct error *err)
{
	return node_delete_address(&fabric->nodes[node].node, mac, vlan, fabric->now_ns, err);
}

const struct port *fabric_link_port(const struct fabric *fabric, uint32_t link, unsigned end)
{
	return &fabric->links[link].ends[end].backend.port;
}

struct node_status fabric_node_status(const struct fabric *fabric, uint32_t node)
{
	const struct node *own = &fabric->nodes[node].node;
	struct node_status status = node_status(own, fabric->now_ns);

	for (unsigned slot = 0; slot < own->link_count; slot++)
		status.buffers_in_flight += link_end_of_port(own->slots[slot])->cable.flight.used;
	return status;
}

size_t fabric_list_ports(const struct fabric *fabric, uint32_t node, struct port_status *ports,
			 size_t max)
{
	return node_list_ports(&fabric->nodes[node].node, ports, max);
}

size_t fabric_list_addresses(const struct fabric *fabric, uint32_t node,
			     struct fdb_status *addresses, size_t max, uint64_t now_ns)
{
	return node_list_addresses(&fabric->nodes[node].node, addresses, max, now_ns);
}
