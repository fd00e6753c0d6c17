#include "dataplane/egress/dequeue.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/flow_order.h"
#include "dataplane/egress/pause.h"
#include "dataplane/egress/pfc.h"
#include "dataplane/egress/queue.h"

static int64_t cost_of(enum egress_class class, uint32_t frames, uint32_t bytes)
{
	return (int64_t)(bytes + frames * FRAME_GAP_BYTES) * class_policies[class].cost;
}

/* A strict class takes no turns, so its tag stays where it was. */
static int64_t given_cost_of(struct port *port, enum egress_class class, uint32_t bytes)
{
	struct egress_queue *queue = &port->queues[class];

	if (port->node->qos.strict >> class & 1)
		return 0;

	unsigned weight = port->node->config.settings.qos.classes[class].weight;
	uint32_t scaled = (bytes + FRAME_GAP_BYTES) * UNIT_COST + queue->tag_remainder;

	if (!weight)
		return cost_of(class, 1, bytes);
	queue->tag_remainder = scaled % weight;
	return scaled / weight;
}

/* `is_scheduled` is whether any busy class has settings from the user. */
static __rte_always_inline struct rte_mbuf *pop(struct port *port, bool is_scheduled)
{
	unsigned strict = is_scheduled ? port->busy_classes & port->node->qos.strict : 0;
	struct egress_queue *best = NULL;

	for (unsigned classes = strict ? rte_align32prevpow2(strict) : port->busy_classes; classes;
	     classes &= classes - 1) {
		struct egress_queue *queue = &port->queues[__builtin_ctz(classes)];

		if (!best || queue->start_tag < best->start_tag)
			best = queue;
	}
	if (!best)
		return NULL;

	enum egress_class class = queue_entry(best->head)->class;
	struct rte_mbuf *frame = NULL;

	/* Feedback that has to leave first does so in this class's turn, and at its cost. */
	if (unlikely(port->busy_classes & 1U << CLASS_PRIORITY) && class != CLASS_PRIORITY)
		frame = flow_order_take_earlier(port, best->head);
	if (!frame) {
		frame = best->head;
		queue_unlink(port, best, NULL, frame);
	}
	port->served_tag = MAX(port->served_tag, best->start_tag);
	best->start_tag += is_scheduled ? given_cost_of(port, class, frame->pkt_len)
					: cost_of(class, 1, frame->pkt_len);
	if (is_scheduled && class_is_traffic_class(queue_entry(frame)->class))
		pfc_release(port->node, pfc_charge_of(frame, class));
	return frame;
}

static struct class_counters *counters_of(struct node *node, enum egress_class class)
{
	return class_is_traffic_class(class) ? &node->status.traffic_classes[class - CLASS_TC0]
					     : NULL;
}

static __rte_noinline struct rte_mbuf *pop_scheduled(struct port *port)
{
	struct rte_mbuf *frame = pop(port, true);
	struct class_counters *counters = counters_of(port->node, queue_entry(frame)->class);

	if (counters) {
		counters->tx_frames++;
		counters->tx_bytes += frame->pkt_len;
	} else if (queue_entry(frame)->class == CLASS_PAUSE) {
		port->status.pfc.sent++;
		port->node->status.pfc_sent++;
	}
	return frame;
}

/* A sender's own queue backpressures it instead, and a result has no sender to slow down. */
static bool may_mark(const struct port *port, const struct frame_meta *meta,
		     enum egress_class class)
{
	const struct node_config *config = &port->node->config;

	if ((config->is_nic && !(port->is_link && meta->hops)) || !config->settings.ecn)
		return false;
	if (class == CLASS_REDUCE)
		return meta->origin != config->index &&
		       meta->target < config->node_table->switch_count;
	return class_takes_ecn(class);
}

static bool is_too_short_to_mark(const struct port *port, enum egress_class class)
{
	const struct egress_queue *queue = &port->queues[class];

	return 5 * (uint64_t)queue->bytes <= port->bdp_bytes &&
	       2 * queue->buffers <= queue_limit(port, class);
}

/* Where the user has set thresholds or a limit, or the class is lossless and so has no limit. */
static double given_mark_chance(const struct port *port, enum egress_class class)
{
	const struct class_settings *given = &port->node->config.settings.qos.classes[class];
	double bytes = port->queues[class].bytes, unit = port->bdp_bytes;

	if (!given->ecn_max_bytes)
		return (bytes / (given->buffer_bytes ? MIN(unit, given->buffer_bytes) : unit) -
			0.2) /
		       0.6;
	if (bytes >= given->ecn_max_bytes)
		return 1;
	if (bytes <= given->ecn_min_bytes)
		return 0;
	return (given->ecn_percent ? given->ecn_percent / 100.0 : 1) *
	       (bytes - given->ecn_min_bytes) / (given->ecn_max_bytes - given->ecn_min_bytes);
}

static bool has_given_marking(const struct node *node, enum egress_class class)
{
	const struct class_settings *given = &node->config.settings.qos.classes[class];

	return given->ecn_max_bytes || given->buffer_bytes ||
	       (class_is_traffic_class(class) && node->qos.lossless >> (class - CLASS_TC0) & 1);
}

/*
 * RED: the probability rises from 0 to 1 between 0.2 and 0.8 of the bandwidth-delay product. Short
 * frames run out of buffers first, so it also rises over the second half of the buffer limit.
 */
static double mark_chance(const struct port *port, enum egress_class class)
{
	const struct egress_queue *queue = &port->queues[class];
	uint32_t limit = queue_limit(port, class);

	if (unlikely(port->scheduled_classes >> class & 1) && has_given_marking(port->node, class))
		return given_mark_chance(port, class);
	if (is_too_short_to_mark(port, class))
		return 0;
	return MAX(((double)queue->bytes / port->bdp_bytes - 0.2) / 0.6,
		   2.0 * queue->buffers / MAX(limit, 1) - 1);
}

static __rte_noinline struct rte_mbuf *mark_if_congested(struct port *port, struct rte_mbuf *frame)
{
	enum egress_class class = queue_entry(frame)->class;
	struct node *node = port->node;
	bool marked = false;

	if (may_mark(port, frame_meta(frame), class) &&
	    rng_chance(&node->rng, mark_chance(port, class)))
		frame = congestion_mark(frame, &node->pools, &marked);
	if (!marked)
		return frame;
	TRACE(node, frame, "%u bytes are queued behind it: marked with ECN",
	      port->queues[class].bytes);
	node->status.ecn_marked++;
	if (counters_of(node, class))
		counters_of(node, class)->ecn_marked++;
	return frame;
}

static __rte_always_inline struct rte_mbuf *dequeue(struct port *port, uint64_t now_ns)
{
	port->node->now_ns = now_ns;

	struct rte_mbuf *frame = unlikely(port->busy_classes & port->scheduled_classes)
					 ? pop_scheduled(port)
					 : pop(port, false);

	if (frame && frame_meta(frame)->ecn_capable && port_has_frames(port))
		frame = mark_if_congested(port, frame);
	return frame;
}

struct rte_mbuf *port_dequeue_uncaptured(struct port *port, uint64_t now_ns)
{
	return dequeue(port, now_ns);
}

struct rte_mbuf *port_dequeue(struct port *port, uint64_t now_ns)
{
	struct rte_mbuf *frame = dequeue(port, now_ns);

	if (frame && unlikely(port->node->captures) && frame_is_counted(frame))
		capture_on_egress(port, frame);
	return frame;
}

unsigned port_dequeue_all(struct port *port, struct rte_mbuf *frames[FRAME_BURST])
{
	if (!rte_is_power_of_2(port->busy_classes) ||
	    port->busy_classes & port->scheduled_classes || port->node->captures)
		return 0;

	enum egress_class class = __builtin_ctz(port->busy_classes);
	struct egress_queue *queue = &port->queues[class];
	unsigned count = queue->frames;

	/* The port has more bytes if a class is paused. */
	if (queue->buffers > FRAME_BURST || (class == CLASS_FEEDBACK && port->is_link) ||
	    queue->bytes != port->queued_bytes || !is_too_short_to_mark(port, class))
		return 0;
	for (struct rte_mbuf *frame = queue->head; frame; frame = queue_entry(frame)->next)
		*frames++ = frame;
	port->budgets[class].used -= queue->buffers;
	port->status.tx_frames += count;
	port->status.tx_bytes += queue->bytes;

	int64_t end_tag = queue->start_tag + cost_of(class, count, queue->bytes);

	port->served_tag = MAX(port->served_tag, end_tag - cost_of(class, 1, queue->tail->pkt_len));
	*queue = (struct egress_queue){.start_tag = end_tag};
	port->queued_bytes = 0;
	port->busy_classes = 0;
	if (port->has_flows)
		memset(&port->flows, 0, sizeof(port->flows));
	port->has_flows = false;
	return count;
}

void port_drop_charged(struct port *port, struct rte_mbuf *frame, enum drop_reason reason)
{
	port_uncharge(port, queue_entry(frame));
	port_drop(port, frame, reason);
}

void port_drop_queued(struct port *port, enum drop_reason reason)
{
	struct rte_mbuf *frame;

	if (port->status.pfc.paused)
		pause_end_all(port);
	while ((frame = pop(port, true))) {
		struct class_counters *counters =
			counters_of(port->node, queue_entry(frame)->class);

		if (counters)
			counters->drops++;
		port_drop_charged(port, frame, reason);
	}
}
