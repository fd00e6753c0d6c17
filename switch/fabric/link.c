#include "switch/fabric/link.h"

#include "control/topology/link.h"
#include "control/topology/rtt.h"
#include "dataplane/egress/dequeue.h"
#include "dataplane/egress/pause.h"
#include "dataplane/egress/queue.h"
#include "dataplane/fabric/link_state.h"
#include "dataplane/shard/shard.h"
#include "switch/fabric/access_port.h"
#include "switch/fabric/tunnel.h"

uint64_t link_end_drained_ns(const struct link_end *end, uint64_t now_ns)
{
	const struct link_params *params = &end->link->params;

	return MAX(MAX(end->cable.free_ns, now_ns) + params->delay_ns + params->jitter_ns,
		   end->cable.first ? cable_arrival_ns(end->cable.last) : 0);
}

/* Written only on a change, so a link that keeps up never dirties the shared cache line. */
static void publish_depth(const struct link_end *end)
{
	uint32_t bytes = end->backend.port.queued_bytes;

	if (unlikely(end->depth) && atomic_load_explicit(end->depth, memory_order_relaxed) != bytes)
		atomic_store_explicit(end->depth, bytes, memory_order_relaxed);
}

static void reschedule(struct link_end *end, uint64_t now_ns)
{
	if (unlikely(end->tunnel) && end->tunnel->backlog.count)
		backend_schedule(&end->backend, MAX(end->tunnel->retry_ns, now_ns));
	else
		backend_schedule(&end->backend,
				 cable_deadline_ns(&end->cable, &end->backend.port, now_ns));
}

static void wake(struct port *port, uint64_t now_ns)
{
	reschedule(link_end_of_port(port), now_ns);
}

/* Sends one burst and delivers one, counted in buffers, so that the far node drains in between. */
static unsigned send_and_deliver(struct link_end *end, struct rte_mbuf *arrived[FRAME_BURST],
				 uint64_t now_ns)
{
	struct port *port = &end->backend.port;
	struct rte_mbuf *frame;

	if (unlikely(end->link->params.down))
		port_drop_queued(port, DROP_LINK_DOWN);
	for (unsigned buffers = 0;
	     buffers < FRAME_BURST && cable_may_send(&end->cable, port, now_ns);) {
		frame = port_dequeue(port, now_ns);
		buffers += frame->nb_segs;
		if (frame_is_counted(frame)) {
			port->status.tx_frames++;
			port->status.tx_bytes += frame->pkt_len;
		}
		port_uncharge(port, queue_entry(frame));
		cable_send(&end->cable, frame, now_ns);
	}
	return cable_take_burst(&end->cable, arrived, now_ns);
}

/* On an ideal link that is empty, a whole burst can arrive at once. */
static unsigned transmit_at_once(struct link_end *end, struct rte_mbuf *arrived[FRAME_BURST],
				 uint64_t now_ns)
{
	const struct cable *cable = &end->cable;
	unsigned count = cable->is_ideal && cable_is_empty(cable) && cable->free_ns <= now_ns
				 ? port_dequeue_all(&end->backend.port, arrived)
				 : 0;

	return count ? count : send_and_deliver(end, arrived, now_ns);
}

static void serve(struct fabric_timer *event, uint64_t now_ns)
{
	struct link_end *end = CONTAINER_OF(event, struct link_end, backend.event);
	struct rte_mbuf *frames[FRAME_BURST];

	if (unlikely(end->tunnel) && !tunnel_flush(end->tunnel, now_ns)) {
		publish_depth(end);
		reschedule(end, now_ns);
		return;
	}

	if (unlikely(end->alarm.timer) && port_has_frames(&end->backend.port)) {
		timer_wheel_set(end->backend.owner->event_queue, &end->alarm.timer->timer,
				now_ns + end->alarm.delay_ns);
		end->alarm.timer = NULL;
	}

	unsigned count = transmit_at_once(end, frames, now_ns);

	if (unlikely(end->tunnel))
		tunnel_send(end->tunnel, frames, count, now_ns);
	else if (count)
		backend_deliver(&end->far->backend, frames, count, now_ns);
	publish_depth(end);
	reschedule(end, now_ns);
	access_ports_resume(end->backend.owner);
}

static void assign_shard(struct link_end *end, const struct topology *topology, uint32_t link)
{
	const struct shard *shard = end->backend.owner->node.config.shard;
	_Atomic uint32_t *depth = &shard->all->depths[2 * link + (end - end->link->ends)];
	struct port *port = &end->backend.port;

	port->status.worker = fabric_shard_of_link(topology, link, shard->count);
	if (port->status.worker == shard->index)
		end->depth = port->is_nic_link ? NULL : depth;
	else
		port->remote_depth = depth;
}

/* Also at an end that another daemon runs: PFC's headroom here follows from it. */
static void configure_cables(struct link *link)
{
	for (struct link_end *end = link->ends; end < link->ends + 2; end++) {
		cable_configure(&end->cable, cable_flight_buffers(&end->cable, &link->params));
		if (end->tunnel)
			cable_configure(
				&end->tunnel->rx.cable,
				cable_flight_buffers(&end->tunnel->rx.cable, &link->params));
	}
}

bool link_connect(struct link *link, const struct topology *topology, uint32_t index,
		  struct fabric_node *all_nodes, struct error *err)
{
	const uint32_t *ends = topology->links[index].ends;
	struct fabric_node *nodes[] = {&all_nodes[ends[0]], &all_nodes[ends[1]]};
	struct rng seed = rng_seeded(topology->seed, index);

	link->params = topology->links[index].params;
	for (unsigned i = 0; i < 2; i++) {
		struct link_end *end = &link->ends[i];
		struct port *port = &end->backend.port;

		*end = (struct link_end){
			.backend.port.status = {.spec = "link", .up = true},
			.backend.port.is_link = true,
			.backend.port.no_carrier = link->params.down,
			.backend.port.far = nodes[!i]->node.config.index,
			.backend.port.is_nic_link = nodes[i]->node.config.is_nic,
			.backend.port.takes_checksums = true,
			.backend.port.wake = wake,
			.backend.event.run = serve,
			.backend.owner = nodes[i],
			.link = link,
			.far = &link->ends[!i],
			.cable.params = &link->params,
			.cable.sender = port,
			.cable.receiver =
				nodes[!i]->is_elsewhere ? port : &link->ends[!i].backend.port,
			.cable.rng = {rng_next(&seed)},
		};
		name_copy(port->status.name, topology_port_name(topology, index, i).text);
		name_copy(port->host, topology->nodes[ends[!i]].name);
		if (!nodes[i]->is_elsewhere && nodes[!i]->is_elsewhere &&
		    !(end->tunnel = tunnel_create(&end->backend, topology, index, i)))
			return error_set(err, "no memory for the fabric");
		if (nodes[i]->node.config.shard)
			assign_shard(end, topology, index);
		if (!backend_attach(&end->backend, nodes[i], err))
			return false;
	}
	configure_cables(link);
	return true;
}

void link_disconnect(struct link *link, uint64_t now_ns)
{
	for (struct link_end *end = link->ends; end < link->ends + 2; end++) {
		if (end->backend.port.node) {
			if (end->tunnel)
				rx_cable_stop(&end->tunnel->rx);
			cable_drop_in_flight(&end->cable, DROP_LINK_DOWN);
			backend_detach(&end->backend, now_ns);
		}
		free(end->tunnel);
		end->tunnel = NULL;
	}
}

/* Between daemons, each runs the rules of its own end in both directions, and so counts exactly. */
void link_set_policy(struct link *link, const struct policy *policy, uint64_t now_ns)
{
	for (struct link_end *end = link->ends; end < link->ends + 2; end++) {
		const struct port *port = &end->backend.port;

		end->cable.rules.count = 0;
		policy_list_rules(policy, port, RULE_OUT, &end->cable.rules);
		if (end->tunnel) {
			end->tunnel->rx.cable.rules.count = 0;
			policy_list_rules(policy, port, RULE_IN, &end->tunnel->rx.cable.rules);
		} else if (!end->far->tunnel) {
			policy_list_rules(policy, &end->far->backend.port, RULE_IN,
					  &end->cable.rules);
		}
	}
	configure_cables(link);
	for (struct link_end *end = link->ends; end < link->ends + 2; end++)
		if (port_has_frames(&end->backend.port))
			reschedule(end, now_ns);
}

void link_set_path(struct link *link, uint64_t rtt_ns, uint64_t pause_ns)
{
	const struct link_params *params = &link->params;
	/* A GSO frame crosses whole only if the link would treat all its segments alike. */
	bool takes_gso = !params->rate_bps && !params->jitter_ns && params->loss == 0 &&
			 params->duplicate == 0;

	for (struct link_end *end = link->ends; end < link->ends + 2; end++) {
		struct port *port = &end->backend.port;
		uint16_t mtu = port->node->config.mtu;

		port->frame_ns = link_serialization_ns(params, mtu);
		port_set_path(port, params->rate_bps, rtt_ns, pause_ns,
			      takes_gso && !end->tunnel && !end->cable.rules.count);
	}
}

void link_configure(struct link *link, const struct link_params *params, uint64_t now_ns)
{
	bool rate_changed = params->rate_bps != link->params.rate_bps;
	bool changed = rate_changed || params->down != link->params.down ||
		       params->delay_ns != link->params.delay_ns ||
		       params->jitter_ns != link->params.jitter_ns;

	link->params = *params;
	for (struct link_end *end = link->ends; end < link->ends + 2; end++) {
		struct port *port = &end->backend.port;

		if (end->backend.owner->is_elsewhere)
			continue;
		fabric_node_touch(end->backend.owner, now_ns);
		if (rate_changed)
			cable_end_frame(&end->cable, now_ns);
		if (params->down) {
			cable_drop_in_flight(&end->cable, DROP_LINK_DOWN);
			pause_end_all(port);
		}
		port->no_carrier = params->down;
		if (changed)
			node_link_changed(port->node, port);
	}
	configure_cables(link);
	for (struct link_end *end = link->ends; end < link->ends + 2; end++)
		if (!end->backend.owner->is_elsewhere)
			reschedule(end, now_ns);
}
