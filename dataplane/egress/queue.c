#include "dataplane/egress/queue.h"

#include <math.h>

#define BDP_MIN_FRAMES 16

static void apply_qos(struct port *port)
{
	const struct node *node = port->node;

	port->limited_classes = node->qos.limited;
	port->scheduled_classes = node->qos.scheduled;
	port->has_qos = node->qos.is_active;
	for (unsigned class = 0; class < CLASS_PAUSE; class ++)
		port->queue_buffers[class] =
			MAX(port->queue_buffers[class], budget_queue_buffers(&node->config, class));
}

void port_set_path(struct port *port, uint64_t rate_bps, uint64_t rtt_ns, uint64_t pause_ns,
		   bool takes_gso)
{
	double frame_bytes = port->node->config.mtu + FRAME_OVERHEAD_BYTES;
	double frames_per_ns = (double)rate_bps / (8.0 * NS_PER_S * frame_bytes);
	double with_pause = rate_bps ? frames_per_ns * (double)(rtt_ns + pause_ns) : INFINITY;
	double frames = MAX(CLAMP(with_pause, BDP_MIN_FRAMES, BDP_USUAL_FRAMES),
			    MIN(frames_per_ns * (double)rtt_ns, BDP_MAX_FRAMES));

	port->bdp_bytes = (uint32_t)(frame_bytes * frames);
	for (unsigned class = 0; class < CLASS_COUNT; class ++)
		port->queue_buffers[class] = (uint32_t)MIN(
			class_policies[class].queue_buffers * MAX(frames / BDP_USUAL_FRAMES, 1),
			INT32_MAX);
	apply_qos(port);
	if (port->is_link)
		port->node->shaped_links += port->takes_gso - takes_gso;
	port->takes_gso = takes_gso;
}

bool port_is_backed_up(const struct port *port, unsigned classes)
{
	for (; classes; classes &= classes - 1) {
		unsigned class = __builtin_ctz(classes);
		const struct class_policy *policy = &class_policies[class];
		const struct budget *budget = &port->budgets[class];

		/* A traffic class that the settings no longer have has no budget, and only drains.
		 */
		if (port->queues[class].buffers >= policy->uplink_depth ||
		    (budget->used && budget->used + policy->burst_buffers > budget->limit))
			return true;
	}
	return false;
}

bool queue_may_trim(const struct port *port, const struct rte_mbuf *frame, enum egress_class class)
{
	const struct node *node = port->node;
	bool is_lossy =
		class_is_traffic_class(class) && !(node->qos.lossless >> (class - CLASS_TC0) & 1);

	return (class == CLASS_TRIMMABLE || (is_lossy && queue_is_trimmable(node, port, frame))) &&
	       frame->pkt_len > TRIM_BYTES && frame_meta(frame)->traffic != TRAFFIC_FRAGMENT;
}

/* Whether the queue is below `halves` / 2 times its limits. */
static bool is_within(const struct port *port, const struct rte_mbuf *frame,
		      enum egress_class class, uint64_t halves)
{
	const struct egress_queue *queue = &port->queues[class];
	uint64_t given_bytes = queue_given_bytes(port, class);

	if (2 * (uint64_t)queue->buffers >= halves * queue_limit(port, class))
		return false;
	if (unlikely(given_bytes)) /* a limit below the MTU still passes frames one by one */
		return !queue->head ||
		       2 * ((uint64_t)queue->bytes + frame->pkt_len) <= halves * given_bytes;
	return 2 * (uint64_t)queue->bytes < halves * queue_trim_bytes(port) ||
	       !queue_may_trim(port, frame, class);
}

bool queue_admits(const struct port *port, const struct rte_mbuf *frame, enum egress_class class)
{
	struct node *node = port->node;

	if (frame->nb_segs > queue_spare_buffers(port, class))
		return false;
	if (queue_is_senders_own(port, frame) || is_within(port, frame, class, 2))
		return true;
	if (!frame_meta(frame)->retransmitted || !node->config.settings.retransmit_room ||
	    !is_within(port, frame, class, 3))
		return false;
	TRACE(node, frame, "a retransmission: it gets room where a first copy would not");
	node->status.retransmits_spared++;
	return true;
}

void queue_count_flows(struct port *port, struct batch batch, enum egress_class class)
{
	BATCH_FOREACH(each, batch)
		++*flow_filter_count(&port->flows, *each, class);
	port->has_flows = true;
}

void queue_append_one(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		      uint64_t now_ns)
{
	queue_append(port, batch_of_one(&frame), class, now_ns);
}

bool port_requeue(struct port *port, struct rte_mbuf *before, struct rte_mbuf *frame,
		  enum egress_class class, uint64_t now_ns)
{
	if (!queue_admits(port, frame, class))
		return false;
	queue_unlink(port, &port->queues[queue_entry(frame)->class], before, frame);
	port_uncharge(port, queue_entry(frame));
	queue_append_one(port, frame, class, now_ns);
	capture_release(port->node, frame); /* from the first queue */
	return true;
}
