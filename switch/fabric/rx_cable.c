#include "switch/fabric/rx_cable.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/packet/offload.h"
#include "switch/fabric/sizing.h"

static void schedule(struct rx_cable *rx, uint64_t time_ns)
{
	timer_wheel_set(rx->backend->owner->event_queue, &rx->event.timer, time_ns);
}

static void deliver_burst(struct rx_cable *rx, uint64_t now_ns)
{
	struct fabric_node *owner = rx->backend->owner;
	struct rte_mbuf *frames[FRAME_BURST];
	unsigned count = cable_take_burst(&rx->cable, frames, now_ns);

	if (count) {
		node_receive_classified(&owner->node, &rx->backend->port, frames, count, now_ns);
		timer_wheel_set(owner->event_queue, &owner->event.timer,
				node_deadline(&owner->node));
	}
	schedule(rx, MAX(cable_next_arrival_ns(&rx->cable), now_ns));
}

static void serve(struct fabric_timer *event, uint64_t now_ns)
{
	struct rx_cable *rx = CONTAINER_OF(event, struct rx_cable, event);

	deliver_burst(rx, now_ns);
	if (rx->drained)
		rx->drained(rx->backend->owner);
}

void rx_cable_init(struct rx_cable *rx, struct port_backend *backend,
		   const struct link_params *params, struct rng rng)
{
	*rx = (struct rx_cable){
		.cable = {.params = params,
			  .sender = &backend->port,
			  .receiver = &backend->port,
			  .rng = rng},
		.event.run = serve,
		.backend = backend,
	};
	cable_configure(&rx->cable, FRAME_BURST);
}

void rx_cable_stop(struct rx_cable *rx)
{
	cable_drop_in_flight(&rx->cable, DROP_PORT_DOWN);
	schedule(rx, TIME_NEVER);
}

static void send_frame(struct rx_cable *rx, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct port *port = &rx->backend->port;

	if (frame_is_counted(frame))
		capture_approach(port->node, port, frame);
	*queue_entry(frame) = (struct queue_entry){.buffers = frame->nb_segs};
	if (rx->cable.flight.used < rx->cable.flight.limit + SIZING_RX_SLACK_BUFFERS)
		cable_send(&rx->cable, frame, now_ns);
	else
		port_drop(port, frame, DROP_DEVICE_OVERRUN);
}

void rx_cable_receive(struct rx_cable *rx, struct rte_mbuf **frames, unsigned count,
		      uint64_t now_ns)
{
	struct port *port = &rx->backend->port;
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];

	port->node->now_ns = now_ns;
	if (!port->is_link)
		node_classify(port->node, port, frames, count);
	for (unsigned i = 0; i < count; i++) {
		unsigned parts = port_split(port, frames[i], segments);

		for (unsigned part = 0; part < parts; part++)
			send_frame(rx, segments[part], now_ns);
	}
	deliver_burst(rx, now_ns); /* at once, since a tunnel's next probe counts these */
}
