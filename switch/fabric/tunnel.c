#include "switch/fabric/tunnel.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/dequeue.h"
#include "dataplane/fabric/link_state.h"

struct tunnel *tunnel_create(struct port_backend *backend, const struct topology *topology,
			     uint32_t link, unsigned end)
{
	static const struct link_params ideal;
	const struct topology_link *config = &topology->links[link];
	const uint32_t addresses[] = {topology->nodes[config->ends[0]].ip,
				      topology->nodes[config->ends[1]].ip};
	struct tunnel *tunnel = malloc(sizeof(*tunnel));

	if (!tunnel)
		return NULL;
	*tunnel = (struct tunnel){
		.backend = backend,
		.out = encap_path(link, end, addresses),
		.in = encap_path(link, !end, addresses),
	};
	rx_cable_init(&tunnel->rx, backend, &ideal, (struct rng){0});
	backend->port.is_tunnel = true;
	backend->port.status.up = backend->port.takes_checksums = false;
	memcpy(backend->port.status.spec, topology->tunnels[config->tunnel - 1].ends[end].spec,
	       PORT_SPEC_SIZE);
	return tunnel;
}

void tunnel_set_carrier(struct tunnel *tunnel, bool has_carrier, uint64_t now_ns)
{
	struct port *port = &tunnel->backend->port;

	fabric_node_touch(tunnel->backend->owner, now_ns);
	port->status.up = has_carrier;
	if (!has_carrier) {
		port_drop_queued(port, DROP_LINK_DOWN);
		port_count_drop(port, DROP_LINK_DOWN, tunnel->backlog.count);
		rte_pktmbuf_free_bulk(tunnel->backlog.frames, tunnel->backlog.count);
		tunnel->backlog.count = 0;
	}
	node_link_changed(port->node, port);
	if (has_carrier)
		tunnel->listener.changed(tunnel->listener.context, true, now_ns);
}

bool tunnel_flush(struct tunnel *tunnel, uint64_t now_ns)
{
	if (!tunnel->backlog.count)
		return true;

	tx_backlog_flush(&tunnel->backlog, now_ns);
	tunnel->retry_ns = tx_backlog_retry_ns(&tunnel->backlog, now_ns);
	return !tunnel->backlog.count;
}

void tunnel_send(struct tunnel *tunnel, struct rte_mbuf **frames, unsigned count, uint64_t now_ns)
{
	struct port *port = &tunnel->backend->port;

	for (unsigned i = 0; i < count; i++) {
		if (!port->status.up) {
			port_drop(port, frames[i], DROP_LINK_DOWN);
			continue;
		}

		struct rte_mbuf *wrapped =
			encap_push(&tunnel->out, frames[i], port->node->pools.small);

		if (wrapped)
			tunnel->backlog.frames[tunnel->backlog.count++] = wrapped;
		else
			port_drop(port, frames[i], DROP_NO_BUFFER);
	}
	tunnel->backlog.stuck_since_ns = now_ns;
	tunnel_flush(tunnel, now_ns);
}

void tunnel_send_probe(struct tunnel *tunnel, const struct link_probe *probe, uint64_t now_ns)
{
	const struct port *port = &tunnel->backend->port;
	struct rte_mbuf *frame =
		port->status.up ? encap_make_probe(probe, port->node->pools.frames) : NULL;

	if (!frame)
		return;
	tunnel_send(tunnel, &frame, 1, now_ns);
	if (tunnel->backlog.count)
		backend_schedule(tunnel->backend, tunnel->retry_ns);
}

static void deliver(struct tunnel *tunnel, struct rte_mbuf **frames, unsigned count,
		    uint64_t now_ns)
{
	if (unlikely(rx_cable_is_in_use(&tunnel->rx)))
		rx_cable_receive(&tunnel->rx, frames, count, now_ns);
	else
		backend_deliver(tunnel->backend, frames, count, now_ns);
}

/* A probe counts the frames before it, so those are delivered first. */
static void receive_probe(struct tunnel *tunnel, struct rte_mbuf *frame, struct rte_mbuf **earlier,
			  unsigned count, uint64_t now_ns)
{
	struct port *port = &tunnel->backend->port;
	struct link_probe probe;

	deliver(tunnel, earlier, count, now_ns);
	if (!encap_read_probe(frame, port->node->config.mtu, &probe)) {
		port_drop(port, frame, DROP_BAD_SHIM);
		return;
	}
	rte_pktmbuf_free(frame);
	tunnel->listener.receive_probe(tunnel->listener.context, &probe, now_ns);
}

void tunnel_receive(struct tunnel *tunnel, struct rte_mbuf **frames, unsigned count,
		    uint64_t now_ns)
{
	struct port *port = &tunnel->backend->port;
	unsigned kept = 0;

	port->node->now_ns = now_ns;
	for (unsigned i = 0; i < count; i++) {
		*frame_meta(frames[i]) = (struct frame_meta){0};

		enum drop_reason fault = encap_pop(&tunnel->in, port->node, frames[i]);

		if (fault == DROP_REASON_COUNT && port->no_carrier)
			fault = DROP_LINK_DOWN;
		if (fault != DROP_REASON_COUNT) {
			port_drop(port, frames[i], fault);
		} else if (unlikely(frame_meta(frames[i])->probe == PROBE_MONITOR)) {
			receive_probe(tunnel, frames[i], frames, kept, now_ns);
			kept = 0;
		} else {
			frames[kept++] = frames[i];
		}
	}
	deliver(tunnel, frames, kept, now_ns);
}
