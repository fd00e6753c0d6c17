#include "switch/fabric/sizing.h"

#include "control/topology/link.h"
#include "control/topology/rtt.h"
#include "dataplane/egress/budget.h"
#include "dataplane/egress/queue.h"
#include "dataplane/node.h"
#include "dataplane/shard/shard.h"

#define PATH_BUFFERS_MAX (16 * BDP_MAX_FRAMES)
#define FLIGHT_BYTES_MAX 2e9
#define SHORTEST_PACKET_BYTES 38 /* with the largest overhead, a frame of 60 bytes */
/* A deep tree's FP8 chunks are a quarter of the MTU, and a result takes two buffers. */
#define BUFFERS_PER_MTU 8
/*
 * The buffers outside any budget: a worker's mempool caches and the bursts that it is processing.
 */
#define SPARE_BUFFERS 2048
#define RULE_BUFFERS_MAX 65536
/* What waits in a tunnel's device while this daemon is off its CPU still comes after a pause. */
#define TUNNEL_HEADROOM_BUFFERS 16384
/* All of a switch's devices share this much headroom, and as much again for their floors. */
#define DEVICES_HEADROOM_BUFFERS 16384

uint32_t sizing_add_path(uint32_t path_buffers, const struct link_params *params, uint16_t mtu,
			 uint64_t rtt_ns)
{
	double frames = MIN(link_frames_in(params, mtu, rtt_ns), BDP_MAX_FRAMES);

	return MIN(path_buffers + (uint32_t)frames, PATH_BUFFERS_MAX);
}

/* A long link that carries only the shortest frames is slower: each takes a whole buffer. */
uint32_t sizing_flight_buffers(const struct link_params *params, uint16_t mtu)
{
	uint64_t flight_ns = params->delay_ns + params->jitter_ns;
	double shortest = link_frames_in(params, SHORTEST_PACKET_BYTES, flight_ns);
	double usual = MAX(BUFFERS_PER_MTU * link_frames_in(params, mtu, flight_ns), 2048);

	return 2 * FRAME_BURST + (uint32_t)MIN(MIN(shortest, usual), FLIGHT_BYTES_MAX / mtu);
}

uint32_t sizing_rule_buffers(const struct rule *rule, const struct link_params *params,
			     uint16_t mtu)
{
	const struct link_params delaying = {.rate_bps = params->rate_bps,
					     .delay_ns = rule->delay_ns};
	uint32_t most = rule->selector == RULE_NTH ? 2 * MAX(rule->burst, 1) : RULE_BUFFERS_MAX;

	if (rule->action != RULE_DELAY)
		return 0;
	return MIN(sizing_flight_buffers(&delaying, mtu), MIN(most, RULE_BUFFERS_MAX));
}

/*
 * The floor lasts until a resume has had its effect. The headroom is what is in flight, what the
 * far end sends while the pause travels, the shortest frames that it sends during the two of the
 * MTU that the ports may just have begun, and as much as is in flight again for the bursts of both.
 */
struct pfc_path sizing_pfc_path(const struct link_params *params, uint16_t mtu,
				uint32_t flight_buffers, bool is_tunnel)
{
	double rtt_frames = link_frames_in(params, mtu, 2 * (params->delay_ns + params->jitter_ns));
	uint32_t frame_bytes = mtu + FRAME_OVERHEAD_BYTES;
	uint32_t floor_frames = (uint32_t)MIN(1.5 * rtt_frames, BDP_MAX_FRAMES) + 4;

	return (struct pfc_path){
		.floor_bytes = floor_frames * frame_bytes,
		.headroom_buffers =
			3 * flight_buffers + mtu / 32 + is_tunnel * TUNNEL_HEADROOM_BUFFERS,
		.underway_bytes =
			(floor_frames + (params->rate_bps ? 0 : 2 * FRAME_BURST)) * frame_bytes,
	};
}

void sizing_add_pfc_path(struct pfc_totals *totals, struct pfc_path path)
{
	totals->floor_bytes += path.floor_bytes;
	totals->headroom_buffers += path.headroom_buffers;
	totals->underway_bytes += path.underway_bytes;
	totals->ports++;
}

uint32_t sizing_device_headroom(unsigned access_ports)
{
	return DEVICES_HEADROOM_BUFFERS / MAX(access_ports, 4);
}

void sizing_set_lossless(struct node_config *config, const struct pfc_totals *totals,
			 unsigned shard_count)
{
	for (unsigned priority = 0; priority < PFC_PRIORITIES; priority++) {
		uint64_t given = config->settings.qos.classes[CLASS_TC0 + priority].buffer_bytes;
		uint64_t bytes =
			given ? given * totals->ports
			      : totals->floor_bytes + shard_count * budget_shared_bytes(config);
		/* A port's last frame may cross its threshold. */
		uint64_t buffers = bytes / budget_cell_bytes(config->mtu) +
				   2 * (uint64_t)totals->ports + totals->headroom_buffers +
				   !config->is_nic * 2 * DEVICES_HEADROOM_BUFFERS;

		config->lossless_buffers[priority] =
			qos_class_is_lossless(&config->settings.qos, CLASS_TC0 + priority)
				? MIN(buffers, INT32_MAX)
				: 0;
	}
}

void sizing_sum_links(const struct topology *topology, struct link_totals *totals)
{
	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++)
		for (unsigned end = 0; end < 2; end++) {
			totals[link->ends[end]].links++;
			totals[link->ends[end]].tunnels += topology->here && link->tunnel;
		}
}

struct node_config sizing_configure_node(const struct topology *topology, uint32_t index,
					 struct link_totals own)
{
	const struct topology_node *node = &topology->nodes[index];

	return (struct node_config){
		.index = index,
		.is_nic = node->kind == NODE_HOST,
		.has_transit = node->kind == NODE_HOST && topology_hosts_forward(topology),
		.timing_only = topology->timing_only,
		.settings = node->settings,
		.ip = node->ip,
		.mtu = topology->mtu,
		.ageing_ns = node->kind == NODE_HOST ? 300 * NS_PER_S : node->ageing_ns,
		.tree_buffers = node->kind == NODE_HOST ? 0 : node->tree_buffers,
		.seed = topology->seed,
		.link_count = own.links,
	};
}

/* From a tunnel's device, even the classes of small frames arrive in full-size buffers. */
static uint64_t count_tunnel_frames(const struct node_config *config, uint32_t tunnels)
{
	struct budget ports[CLASS_COUNT] = {0}, uplinks[CLASS_COUNT] = {0};

	budgets_set(config, ports, uplinks);
	return (uint64_t)ports[CLASS_FEEDBACK].limit + ports[CLASS_REDUCE].limit +
	       ports[CLASS_TRIMMED].limit + (uint64_t)tunnels * 2 * FRAME_BURST;
}

/* What a topology's links, ports and rules add up to at each node. */
struct node_needs {
	uint32_t path_buffers;
	uint64_t in_flight;
	struct pfc_totals pfc;
};

static void add_links(const struct topology *topology, uint64_t rtt_ns, struct node_needs *needs)
{
	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++) {
		uint32_t flight = sizing_flight_buffers(&link->params, topology->mtu);
		bool is_tunnel = topology->here && link->tunnel;
		uint32_t received = is_tunnel * 2 * FRAME_BURST;

		for (unsigned end = 0; end < 2; end++) {
			struct node_needs *own = &needs[link->ends[end]];

			own->path_buffers = sizing_add_path(own->path_buffers, &link->params,
							    topology->mtu, rtt_ns);
			own->in_flight += flight;
			if (topology->nodes[link->ends[end]].settings.qos.pfc_dscp)
				sizing_add_pfc_path(&own->pfc,
						    sizing_pfc_path(&link->params, topology->mtu,
								    flight + received, is_tunnel));
		}
	}
}

static void add_ports(const struct topology *topology, struct node_needs *needs)
{
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct topology_port *port = &topology->ports[i];
		uint32_t flight = sizing_flight_buffers(&port->params, topology->mtu);

		if (!link_params_equal(&port->params, &(struct link_params){0}))
			needs[port->node].in_flight += 2 * flight + SIZING_RX_SLACK_BUFFERS;
		sizing_add_pfc_path(&needs[port->node].pfc,
				    sizing_pfc_path(&port->params, topology->mtu, flight, false));
	}
}

static void add_delay(const struct topology *topology, const struct rule *rule,
		      const struct link_params *params, uint32_t node, struct node_needs *needs)
{
	uint64_t buffers = sizing_rule_buffers(rule, params, topology->mtu);

	needs[node].in_flight += 2 * buffers;
	needs[node].pfc.headroom_buffers += 2 * 3 * buffers;
}

/* A rule that is on no link is on a port or on one of its connections, at the fastest one's rate.
 */
static void add_rule(const struct topology *topology, const struct rule *rule,
		     struct node_needs *needs)
{
	struct link_params fastest = {0};
	uint32_t node = rule->place.node;

	needs[node].in_flight += 4 * FRAME_BURST + SIZING_RX_SLACK_BUFFERS;
	if (rule->action != RULE_DELAY)
		return;
	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];
		unsigned end = link->ends[1] == node;

		if (link->ends[end] != node ||
		    (*rule->place.port &&
		     strcmp(rule->place.port, topology_port_name(topology, i, end).text) != 0))
			continue;
		add_delay(topology, rule, &link->params, node, needs);
		add_delay(topology, rule, &link->params, link->ends[!end], needs);
		if (*rule->place.port)
			return;
	}
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (topology->ports[i].node == node &&
		    link_nominal_bps(&topology->ports[i].params) > link_nominal_bps(&fastest))
			fastest = topology->ports[i].params;
	add_delay(topology, rule, &fastest, node, needs);
}

/* A switch has queues in every shard. Frames that wait between two are outside any budget. */
struct pool_sizes fabric_pool_sizes_for_shards(const struct topology *topology,
					       uint32_t device_buffers, unsigned shard_count)
{
	uint64_t small = shard_count * (SPARE_BUFFERS + (shard_count - 1) * 2 * SHARD_BACKLOG_MAX) +
			 device_buffers;
	uint64_t frames = small, rtt_ns;
	struct link_totals totals[TARGET_UNKNOWN] = {0};
	struct node_needs needs[TOPOLOGY_SWITCHES_MAX + TOPOLOGY_HOSTS_MAX] = {0};

	if (!topology_rtt_ns(topology, &rtt_ns))
		return (struct pool_sizes){UINT32_MAX, UINT32_MAX, topology->mtu};
	sizing_sum_links(topology, totals);
	add_links(topology, rtt_ns, needs);
	add_ports(topology, needs);
	for (uint32_t i = 0; i < topology->rule_count; i++)
		add_rule(topology, &topology->rules[i], needs);
	small += (uint64_t)topology->link_count * 2 * SIZING_PROBES_MAX;
	for (uint32_t i = 0; i < topology->node_count; i++) {
		struct node_config config = sizing_configure_node(topology, i, totals[i]);

		if (!topology_is_here(topology, i))
			continue;
		config.path_buffers = needs[i].path_buffers;
		sizing_set_lossless(&config, &needs[i].pfc, shard_count);
		frames += needs[i].in_flight;
		small += needs[i].in_flight;
		for (unsigned shard = 0; shard < (config.is_nic ? 1 : shard_count); shard++)
			budgets_count_queues(&config, &frames, &small);
		if (!config.is_nic)
			budgets_count_trees(&config, topology->switch_count > 1, &frames, &small);
		if (totals[i].tunnels)
			frames += count_tunnel_frames(&config, totals[i].tunnels);
	}
	return (struct pool_sizes){MIN(frames, UINT32_MAX), MIN(small, UINT32_MAX), topology->mtu};
}

struct pool_sizes fabric_pool_sizes(const struct topology *topology, uint32_t device_buffers)
{
	return fabric_pool_sizes_for_shards(topology, device_buffers, 1);
}

/* A host's links are in its NIC's shard, so that they can apply backpressure to the host. */
unsigned fabric_shard_of_link(const struct topology *topology, uint32_t link, unsigned count)
{
	uint32_t end = MAX(topology->links[link].ends[0], topology->links[link].ends[1]);

	return end < topology->switch_count ? link % count : shard_of_node(end, count);
}
