#include "dataplane/egress/pause.h"

#include "base/units.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/pfc.h"
#include "dataplane/egress/queue.h"

static uint64_t watchdog_ns(const struct node *node)
{
	uint64_t given_ns = node->config.settings.qos.pfc_watchdog_ns;

	return given_ns ? given_ns : *node->qos.auto_watchdog_ns;
}

static uint64_t storm_ns(const struct port *port, unsigned priority)
{
	uint64_t limit_ns = watchdog_ns(port->node);

	if (limit_ns == PFC_WATCHDOG_OFF || port->status.pfc.stormed >> priority & 1)
		return TIME_NEVER;
	return port->pfc.pauses[priority].since_ns + limit_ns;
}

static void count_paused_time(struct port *port, uint64_t now_ns)
{
	if (port->status.pfc.paused && now_ns > port->pfc.counted_ns)
		port->status.pfc.paused_ns += now_ns - port->pfc.counted_ns;
	port->pfc.counted_ns = now_ns;
}

static void log_storm(const struct port *port, unsigned priority, bool has_ended)
{
	const struct node_config *config = &port->node->config;
	const char *node = config->node_table->names[config->index];
	const char *class = egress_class_name(CLASS_TC0 + priority);
	struct node_event event = {
		.kind = EVENT_LOG, .node = config->index, .log_kind = LOG_KIND_PFC};

	if (has_ended)
		error_format(&event.line, "%s: port \"%s\" sends class %s again", node,
			     port->status.name, class);
	else
		error_format(&event.line,
			     "%s: class %s of port \"%s\" has been paused for %s; its frames are "
			     "dropped until the pause ends",
			     node, class, port->status.name,
			     units_duration(watchdog_ns(port->node)).text);
	config->send_event(config->context, &event);
}

/* Dropping the class frees the ports behind it, and so ends a deadlock too. */
static void begin_storm(struct port *port, unsigned priority)
{
	enum egress_class class = CLASS_TC0 + priority;
	struct egress_queue *queue = &port->queues[class];
	struct node *node = port->node;
	struct rte_mbuf *frame;

	port->status.pfc.stormed |= 1U << priority;
	port->status.pfc.storms++;
	node->status.pfc_storms++;
	log_storm(port, priority, false);
	while ((frame = queue->head)) {
		queue_unlink(port, queue, NULL, frame);
		port_uncharge(port, queue_entry(frame));
		pfc_release(node, pfc_charge_of(frame, class));
		node->status.traffic_classes[priority].drops++;
		port_drop(port, frame, DROP_PFC_WATCHDOG);
	}
}

static void end_pause(struct port *port, unsigned priority, uint64_t now_ns)
{
	struct egress_queue *queue = &port->queues[CLASS_TC0 + priority];
	bool was_idle = !port_has_frames(port);

	if (port->status.pfc.stormed >> priority & 1)
		log_storm(port, priority, true);
	port->status.pfc.paused &= ~(1U << priority);
	port->status.pfc.stormed &= ~(1U << priority);
	if (!queue->head)
		return;
	queue->start_tag = MAX(queue->start_tag, port->served_tag); /* a pause earns no credit */
	port->busy_classes |= 1U << (CLASS_TC0 + priority);
	if (was_idle)
		port->wake(port, now_ns);
}

void pause_expire(struct port *port, uint64_t now_ns)
{
	uint64_t next_ns = TIME_NEVER;

	count_paused_time(port, now_ns);
	for (unsigned paused = port->status.pfc.paused; paused; paused &= paused - 1) {
		unsigned priority = __builtin_ctz(paused);
		uint64_t until_ns = port->pfc.pauses[priority].until_ns;

		if (until_ns <= now_ns || !(port->node->qos.lossless >> priority & 1)) {
			end_pause(port, priority, now_ns);
			continue;
		}
		if (storm_ns(port, priority) <= now_ns)
			begin_storm(port, priority);
		next_ns = MIN(next_ns, MIN(until_ns, storm_ns(port, priority)));
	}
	port->pfc.expiry_ns = next_ns;
	port_set_pfc_timer(port);
}

void pause_end_all(struct port *port)
{
	memset(port->pfc.pauses, 0, sizeof(port->pfc.pauses));
	pause_expire(port, port->node->now_ns);
}

static void obey(struct port *port, const struct rte_mbuf *frame, unsigned priority,
		 uint16_t quanta, uint64_t now_ns)
{
	struct pfc_pause *pause = &port->pfc.pauses[priority];
	const char *class = egress_class_name(CLASS_TC0 + priority);
	uint64_t length_ns = quanta ? MAX(pfc_quanta_ns(port, quanta), port->pfc.hold_ns) : 0;

	if (!(port->node->qos.lossless >> priority & 1)) {
		TRACE(port->node, frame, "PFC: class %s is not lossless here, and goes on", class);
		return;
	}
	pause->until_ns = now_ns + length_ns;
	if (!quanta) {
		TRACE(port->node, frame, "PFC: class %s is resumed", class);
		return;
	}
	TRACE(port->node, frame, "PFC: class %s is paused for %s", class,
	      units_duration(length_ns).text);
	if (!(port->status.pfc.paused >> priority & 1))
		pause->since_ns = now_ns;
	port->status.pfc.paused |= 1U << priority;
	port->busy_classes &= ~(1U << (CLASS_TC0 + priority));
}

static void receive(struct port *port, struct rte_mbuf *frame, const struct pfc_message *message,
		    uint64_t now_ns)
{
	port->status.pfc.received++;
	port->node->status.pfc_received++;
	count_paused_time(port, now_ns);
	for (unsigned named = message->priorities; named; named &= named - 1)
		obey(port, frame, __builtin_ctz(named), message->quanta[__builtin_ctz(named)],
		     now_ns);
	rte_pktmbuf_free(frame);
	pause_expire(port, now_ns);
}

static enum pfc_verdict read_frame(const struct rte_mbuf *frame, struct pfc_message *message)
{
	return pfc_frame_read(rte_pktmbuf_mtod(frame, const void *), frame->data_len, message);
}

bool pause_receive_from_device(struct port *port, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct pfc_message message;
	enum pfc_verdict verdict = port->node->qos.lossless && port->status.up
					   ? read_frame(frame, &message)
					   : PFC_OTHER_FRAME;

	if (verdict == PFC_VALID)
		receive(port, frame, &message, now_ns);
	else if (verdict == PFC_MALFORMED)
		port_drop(port, frame, DROP_BAD_PFC);
	return verdict != PFC_OTHER_FRAME;
}

void pause_receive_from_link(struct port *port, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct pfc_message message;

	port->status.rx_frames++;
	port->status.rx_bytes += frame->pkt_len;
	capture_ingress(port->node, port, frame);
	if (read_frame(frame, &message) == PFC_VALID)
		receive(port, frame, &message, now_ns);
	else
		port_drop(port, frame, DROP_BAD_PFC);
}
