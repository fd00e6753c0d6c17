#include "switch/fabric/lossless.h"

#include "control/topology/rtt.h"
#include "dataplane/egress/budget.h"
#include "dataplane/egress/qos.h"
#include "dataplane/shard/shard.h"
#include "switch/fabric/access_port.h"
#include "switch/fabric/link.h"
#include "switch/fabric/tunnel.h"

/* The far daemon may be off its CPU for longer than a pause lasts, and then it cannot renew it. */
#define TUNNEL_HOLD_NS (250 * NS_PER_MS)
#define WATCHDOG_MIN_NS (2 * TUNNEL_HOLD_NS)
/* Other classes take their share of the slowest link too. */
#define WATCHDOG_MARGIN 4

static void set_port(struct port *port, const struct link_params *params, struct pfc_path path)
{
	port->pfc.rate_bps = (uint64_t)link_nominal_bps(params);
	port->pfc.hold_ns = port->is_tunnel ? TUNNEL_HOLD_NS : 0;
	port->pfc.floor_bytes = path.floor_bytes;
	port->pfc.headroom_buffers = path.headroom_buffers;
}

static void set_link(struct port *port, struct pfc_totals *totals)
{
	const struct link_end *end = link_end_of_port(port);
	const struct link_params *params = &end->link->params;
	uint32_t flight = MAX(end->cable.flight.limit, end->far->cable.flight.limit) +
			  (end->tunnel ? end->tunnel->rx.cable.flight.limit : 0);
	struct pfc_path path =
		sizing_pfc_path(params, port->node->config.mtu, flight, port->is_tunnel);

	set_port(port, params, path);
	sizing_add_pfc_path(totals, path);
}

/* A vhost port's connections count as one, and all devices share what their own delay needs. */
static void set_device(struct port *port, struct pfc_totals *totals)
{
	const struct node *node = port->node;
	const struct device_path device = access_port_path(port);
	struct pfc_path path =
		sizing_pfc_path(device.params, node->config.mtu, device.flight_buffers, false);

	if (device.is_first_connection)
		sizing_add_pfc_path(totals, path);
	path.headroom_buffers = path.headroom_buffers / device.connections +
				sizing_device_headroom(node->status.ports - node->link_count);
	set_port(port, device.params, path);
}

static uint64_t count_queued_bytes(const struct node *node, const struct pfc_totals *totals,
				   uint32_t bdp_bytes)
{
	uint64_t bytes = 0;

	for (unsigned lossless = node->qos.lossless; lossless; lossless &= lossless - 1) {
		enum egress_class class = CLASS_TC0 + __builtin_ctz(lossless);
		uint64_t given = node->config.settings.qos.classes[class].buffer_bytes;

		bytes += totals->underway_bytes +
			 (given ? given * node->status.ports
				: totals->floor_bytes + PFC_SHARED_BDPS * (uint64_t)bdp_bytes);
	}
	return bytes;
}

uint64_t lossless_set_node(struct node *node, uint64_t now_ns)
{
	const struct shard *shard = node->config.shard;
	struct pfc_totals totals = {0};
	uint32_t bdp_bytes = 0;
	struct port *port;

	node->now_ns = now_ns;
	TAILQ_FOREACH(port, &node->ports, siblings) {
		if (node->qos.lossless && port->is_link)
			set_link(port, &totals);
		else if (node->qos.lossless)
			set_device(port, &totals);
		if (port->status.pfc.paused | port->status.pfc.pausing)
			qos_review_pauses(port, now_ns);
		bdp_bytes = MAX(bdp_bytes, port->bdp_bytes);
	}
	sizing_set_lossless(&node->config, &totals, shard ? shard->count : 1);
	return node->config.is_nic ? 0 : count_queued_bytes(node, &totals, bdp_bytes);
}

uint64_t lossless_watchdog_ns(uint64_t queued_bytes, uint64_t slowest_bps)
{
	double drain_ns = 8.0 * NS_PER_S * (double)queued_bytes / (double)slowest_bps;

	/* In whole milliseconds, for the log. */
	return MAX((uint64_t)MIN(WATCHDOG_MARGIN * drain_ns, 1e18) / NS_PER_MS * NS_PER_MS,
		   WATCHDOG_MIN_NS);
}
