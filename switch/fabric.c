#include "switch/fabric.h"

#include "switch/link.h"

/* An unlimited link's frames in flight are reckoned at this rate. */
#define UNLIMITED_BPS 10e9
#define LINK_BUFFERS_MAX 4096
/* What a worker's pool caches and its bursts in hand keep outside any budget. */
#define SPARE_BUFFERS 2048

struct fabric {
	struct heap agenda;
	uint64_t now_ns;
	struct fabric_hooks hooks;
	uint32_t node_count, link_count;
	struct fabric_node *nodes;
	struct link *links;
	struct roster roster;
};

static uint32_t frames_in_flight(const struct link_params *params, uint16_t mtu)
{
	double rate_bps = params->rate_bps ? (double)params->rate_bps : UNLIMITED_BPS;
	double seconds = (double)(params->delay_ns + params->jitter_ns) / NS_PER_S;

	return MIN(rate_bps * seconds / (8.0 * mtu), LINK_BUFFERS_MAX);
}

static struct node_config configure_node(const struct topology *topology, uint32_t index)
{
	const struct topology_node *node = &topology->nodes[index];
	struct node_config config = {
		.index = index,
		.is_nic = node->kind == NODE_HOST,
		.settings = node->settings,
		.ip = node->ip,
		.mtu = topology->mtu,
		.ageing_ns = node->kind == NODE_HOST ? 300 * NS_PER_S : node->ageing_ns,
		.tree_buffers = node->kind == NODE_HOST ? 0 : node->tree_buffers,
	};

	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++)
		if (link->ends[0] == index || link->ends[1] == index)
			config.link_buffers += frames_in_flight(&link->params, topology->mtu);
	config.link_buffers = MIN(config.link_buffers, 4 * LINK_BUFFERS_MAX);
	return config;
}

struct pool_sizes fabric_pool_sizes(const struct topology *topology, uint32_t device_buffers)
{
	uint64_t frames = SPARE_BUFFERS + device_buffers, small = SPARE_BUFFERS;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		struct node_config config = configure_node(topology, i);

		node_count_buffers(&config, &frames, &small);
	}
	return (struct pool_sizes){MIN(frames, UINT32_MAX), MIN(small, UINT32_MAX), topology->mtu};
}

static void expire_node(struct task *task, uint64_t now_ns)
{
	struct fabric_node *owner = CONTAINER_OF(task, struct fabric_node, task);

	node_expire(&owner->node, now_ns);
	heap_set(owner->agenda, &task->timer, node_deadline(&owner->node));
}

static bool relay_report(void *context, const struct report *report)
{
	const struct fabric_hooks *hooks = context;

	return hooks->report && hooks->report(hooks->context, report);
}

static bool create_roster(struct roster *roster, const struct topology *topology)
{
	roster->names = calloc(topology->node_count, sizeof(*roster->names));
	roster->switches = calloc(topology->node_count, sizeof(*roster->switches));
	if (!roster->names || !roster->switches)
		return false;
	for (; roster->node_count < topology->node_count; roster->node_count++) {
		const struct topology_node *node = &topology->nodes[roster->node_count];

		name_copy(roster->names[roster->node_count], node->name);
		if (node->kind == NODE_SWITCH)
			roster->switches[roster->switch_count++] =
				(struct roster_switch){node->ip, roster->node_count};
	}
	qsort(roster->switches, roster->switch_count, sizeof(*roster->switches), roster_compare);
	return true;
}

static bool create_nodes(struct fabric *fabric, const struct topology *topology,
			 const struct pools *pools)
{
	while (fabric->node_count < topology->node_count) {
		struct node_config config = configure_node(topology, fabric->node_count);
		struct fabric_node *owner = &fabric->nodes[fabric->node_count++];

		config.roster = &fabric->roster;
		config.report = relay_report;
		config.context = &fabric->hooks;
		owner->task.run = expire_node;
		owner->agenda = &fabric->agenda;
		if (!node_init(&owner->node, &config, pools))
			return false;
	}
	return true;
}

static bool create_links(struct fabric *fabric, const struct topology *topology, struct error *err)
{
	while (fabric->link_count < topology->link_count) {
		uint32_t index = fabric->link_count++;
		const uint32_t *ends = topology->links[index].ends;
		struct fabric_node *nodes[] = {&fabric->nodes[ends[0]], &fabric->nodes[ends[1]]};
		const char *names[] = {topology->nodes[ends[0]].name,
				       topology->nodes[ends[1]].name};

		if (!link_connect(&fabric->links[index], nodes, names,
				  rng_seeded(topology->seed, index), err))
			return false;
		link_configure(&fabric->links[index], &topology->links[index].params, 0);
	}
	return true;
}

struct fabric *fabric_create(const struct topology *topology, const struct pools *pools,
			     const struct fabric_hooks *hooks, struct error *err)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	error_format(err, "no memory for the fabric");
	if (!fabric)
		return NULL;
	fabric->nodes = calloc(topology->node_count, sizeof(*fabric->nodes));
	fabric->links = calloc(topology->link_count + 1, sizeof(*fabric->links));
	if (fabric->nodes && fabric->links && create_roster(&fabric->roster, topology) &&
	    create_nodes(fabric, topology, pools) && create_links(fabric, topology, err)) {
		/* The manager starts from the same topology, and needs no news of it. */
		fabric->hooks = *hooks;

		return fabric;
	}
	fabric_destroy(fabric);
	return NULL;
}

void fabric_destroy(struct fabric *fabric)
{
	if (!fabric)
		return;
	fabric->hooks.report = NULL;
	for (uint32_t i = 0; i < fabric->link_count; i++)
		link_disconnect(&fabric->links[i], fabric->now_ns);
	for (uint32_t i = 0; i < fabric->node_count; i++)
		node_free(&fabric->nodes[i].node);
	free(fabric->roster.names);
	free(fabric->roster.switches);
	free(fabric->links);
	free(fabric->nodes);
	free(fabric);
}

uint64_t fabric_advance(struct fabric *fabric, uint64_t now_ns)
{
	struct heap_node *timer;

	while ((timer = heap_pop(&fabric->agenda, now_ns))) {
		struct task *task = CONTAINER_OF(timer, struct task, timer);

		task->run(task, timer->time_ns);
	}
	fabric->now_ns = now_ns;
	return heap_deadline(&fabric->agenda);
}

struct node *fabric_node(struct fabric *fabric, uint32_t index, uint64_t now_ns)
{
	/* A change must not reach back to what was due before it. */
	fabric_advance(fabric, now_ns);
	heap_set(&fabric->agenda, &fabric->nodes[index].task.timer, now_ns);
	fabric->nodes[index].node.now_ns = now_ns;
	return &fabric->nodes[index].node;
}

bool fabric_plug(struct fabric *fabric, uint32_t node, struct edge *edge, uint64_t now_ns,
		 struct error *err)
{
	fabric_advance(fabric, now_ns);
	return edge_plug(edge, &fabric->nodes[node], err);
}

void fabric_unplug(struct fabric *fabric, struct edge *edge, uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	edge_unplug(edge, now_ns);
}

void fabric_receive(struct fabric *fabric, struct edge *edge, struct rte_mbuf **frames,
		    unsigned count, uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	outlet_deliver(edge_outlet(edge), frames, count, now_ns);
}

void fabric_stage(struct staged_order *staged, struct order *order)
{
	*staged = (struct staged_order){
		.order = order,
		.tree = order->kind == ORDER_PREPARE ? tree_create(order) : NULL,
	};
}

void fabric_apply(struct fabric *fabric, struct staged_order *staged, uint64_t now_ns)
{
	node_obey(fabric_node(fabric, staged->order->node, now_ns), staged, now_ns);
}

void fabric_retire(struct staged_order *staged)
{
	tree_destroy(staged->tree);
	free(staged->order);
}

void fabric_set_link(struct fabric *fabric, uint32_t link, const struct link_params *params,
		     uint64_t now_ns)
{
	fabric_advance(fabric, now_ns);
	link_configure(&fabric->links[link], params, now_ns);
}

bool fabric_set_port(struct fabric *fabric, uint32_t node, const char *port, bool up,
		     uint64_t now_ns)
{
	return node_set_ports_up(fabric_node(fabric, node, now_ns), port, up);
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

struct node_status fabric_node_status(const struct fabric *fabric, uint32_t node)
{
	return node_status(&fabric->nodes[node].node, fabric->now_ns);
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

bool fabric_tree_status(const struct fabric *fabric, uint32_t node, uint64_t epoch,
			struct tree_status *status)
{
	return trees_status(&fabric->nodes[node].node, epoch, status);
}
