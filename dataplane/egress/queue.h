/*
 * A port's egress queues, one for each class, and their limits. Each queued buffer is charged to
 * its class's budget, which the node's ports share. Inline, for the fast path. The node's worker
 * only.
 */
#pragma once

#include "dataplane/capture/hooks.h"
#include "dataplane/egress/budget.h"
#include "dataplane/packet/batch.h"
#include "dataplane/packet/congestion.h"

#define ORDINARY_POLICY \
	{ \
		4, 0, 512, 64, 6 * FRAME_BURST \
	}
/* The cost of a byte in a class of weight 1. */
#define UNIT_COST 12

static const struct class_policy {
	uint32_t cost;          /* of a byte, in the scheduler: the inverse of the class's weight */
	uint32_t burst_bytes;   /* after idling, this much goes ahead of waiting classes */
	uint32_t queue_buffers; /* the most that one queue holds, for a BDP of up to 512 frames */
	/*
	 * An uplink backpressures its host at this depth, or with less than a burst of budget left.
	 */
	uint32_t uplink_depth, burst_buffers;
} class_policies[CLASS_COUNT] = {
	[CLASS_FEEDBACK] = {1, 0, 1024, 32, FRAME_BURST},
	[CLASS_REDUCE] = {4, 0, INT32_MAX, 192, FRAME_BURST},
	[CLASS_DEFAULT] = ORDINARY_POLICY,
	[CLASS_PRIORITY] = {12, 16384, 1024, 128, FRAME_BURST},
	[CLASS_TRIMMABLE] = {4, 0, 1024, 0, 0},
	[CLASS_TRIMMED] = {12, 16384, INT32_MAX, 0, 0},
	[CLASS_TRANSIT] = {4, 0, 512, 0, 0},
	[CLASS_TC0... CLASS_PAUSE] = ORDINARY_POLICY,
};

/*
 * Sets the bandwidth-delay product (BDP), on which thresholds depend, and applies the node's QoS
 * settings. A host may be off its CPU for `pause_ns` and then send a burst. A rate of 0 is
 * unlimited.
 */
void port_set_path(struct port *port, uint64_t rate_bps, uint64_t rtt_ns, uint64_t pause_ns,
		   bool takes_gso);

/* Whether an uplink is too full to take another burst of these classes. */
bool port_is_backed_up(const struct port *port, unsigned classes);

/*
 * Backpressure: false while a NIC's uplink is too full for more of what this access port last sent.
 */
static inline bool node_has_room(const struct port *port)
{
	return !port->offered_classes ||
	       !port_is_backed_up(port->offered_to, port->offered_classes);
}

static inline void port_uncharge(struct port *port, const struct queue_entry *entry)
{
	port->budgets[entry->class].used -= entry->buffers;
}

static inline uint16_t *flow_filter_count(struct flow_filter *filter, const struct rte_mbuf *frame,
					  enum egress_class class)
{
	return &(class == CLASS_PRIORITY
			 ? filter->priority
			 : filter->others)[frame_meta(frame)->flow % FLOW_FILTER_BUCKETS];
}

static inline uint32_t queue_spare_buffers(const struct port *port, enum egress_class class)
{
	return port->budgets[class].limit - port->budgets[class].used;
}

/*
 * Dynamic threshold (Choudhury and Hahne): a queue may be as long as the budget that is still free.
 * So the more ports are congested, the less each gets, and some always remains.
 */
static inline uint32_t queue_limit(const struct port *port, enum egress_class class)
{
	return MIN(queue_spare_buffers(port, class), port->queue_buffers[class]);
}

/* The limit that the user has set, or 0. */
static inline uint32_t queue_given_bytes(const struct port *port, enum egress_class class)
{
	return unlikely(port->limited_classes >> class & 1)
		       ? port->node->config.settings.qos.classes[class].buffer_bytes
		       : 0;
}

static inline uint64_t queue_trim_bytes(const struct port *port)
{
	return port->bdp_bytes + port->is_last_hop * port->bdp_bytes / 2;
}

/* Whether it is a host's own frame on that host's link, which applies backpressure and no limit. */
static inline bool queue_is_senders_own(const struct port *port, const struct rte_mbuf *frame)
{
	return port->is_nic_link && !frame_meta(frame)->hops;
}

/* Whether its DSCP and its protocol let this port trim it. */
static inline bool queue_is_trimmable(const struct node *node, const struct port *port,
				      const struct rte_mbuf *frame)
{
	const struct frame_meta *meta = frame_meta(frame);
	const struct settings *settings = &node->config.settings;
	uint64_t trimmable = settings->trim_dscp | UINT64_C(1) << WIRE_DSCP;

	return settings->trim && meta->is_ip && trimmable >> meta->dscp & 1 &&
	       !queue_is_senders_own(port, frame) && meta->traffic != TRAFFIC_TCP &&
	       meta->traffic != TRAFFIC_TREE;
}

bool queue_may_trim(const struct port *port, const struct rte_mbuf *frame, enum egress_class class);

/* Whether the frame's queue has room for it. */
bool queue_admits(const struct port *port, const struct rte_mbuf *frame, enum egress_class class);

/* True only if queue_admits would be true for each frame in turn, in a class that is not limited.
 */
static inline bool queue_admits_batch(const struct port *port, struct batch batch,
				      enum egress_class class)
{
	const struct egress_queue *queue = &port->queues[class];
	uint32_t buffers = queue->buffers + batch.count;

	return buffers + batch.count <= queue_spare_buffers(port, class) &&
	       (queue_is_senders_own(port, batch.frames[0]) ||
		(buffers <= port->queue_buffers[class] &&
		 (class != CLASS_TRIMMABLE ||
		  queue->bytes + batch.bytes < queue_trim_bytes(port))));
}

/* Returns how many buffers the frames have. */
static inline uint32_t queue_link_batch(struct batch batch, enum egress_class class)
{
	uint16_t buffers_each = batch.frames[0]->nb_segs;
	struct rte_mbuf *next = NULL;

	for (unsigned i = batch.count; i-- > 0;) {
		struct queue_entry *entry = queue_entry(batch.frames[i]);

		entry->next = next;
		entry->buffers = buffers_each;
		entry->class = class;
		next = batch.frames[i];
	}
	return buffers_each * batch.count;
}

void queue_count_flows(struct port *port, struct batch batch, enum egress_class class);

static __rte_always_inline void queue_append(struct port *port, struct batch batch,
					     enum egress_class class, uint64_t now_ns)
{
	const struct class_policy *policy = &class_policies[class];
	struct egress_queue *queue = &port->queues[class];
	struct rte_mbuf *first = batch.frames[0];
	bool was_idle = !port_has_frames(port);
	uint32_t buffers = queue_link_batch(batch, class);

	capture_enqueue(port->node, port, first);
	if (queue->head) {
		queue_entry(queue->tail)->next = first;
	} else {
		queue->head = first;
		queue->start_tag =
			MAX(queue->start_tag,
			    port->served_tag - (int64_t)policy->burst_bytes * policy->cost);
		port->busy_classes |= 1U << class;
	}
	queue->tail = batch.frames[batch.count - 1];
	queue->frames += batch.count;
	queue->buffers += buffers;
	queue->bytes += batch.bytes;
	port->queued_bytes += batch.bytes;
	port->budgets[class].used += buffers;
	if (class == CLASS_PRIORITY)
		port->node->status.feedback_prioritized += batch.count;
	if (frame_meta(first)->in_sequence)
		queue_count_flows(port, batch, class);
	if (was_idle)
		port->wake(port, now_ns);
}

void queue_append_one(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		      uint64_t now_ns);

/* Takes a frame out of its queue, in which it follows `before` or is first. It stays charged. */
static __rte_always_inline void queue_unlink(struct port *port, struct egress_queue *queue,
					     struct rte_mbuf *before, struct rte_mbuf *frame)
{
	const struct queue_entry *entry = queue_entry(frame);

	*(before ? &queue_entry(before)->next : &queue->head) = entry->next;
	if (!entry->next)
		queue->tail = before;
	if (!queue->head)
		port->busy_classes &= ~(1U << entry->class);
	queue->frames--;
	queue->buffers -= entry->buffers;
	queue->bytes -= frame->pkt_len;
	port->queued_bytes -= frame->pkt_len;
	if (frame_meta(frame)->in_sequence)
		--*flow_filter_count(&port->flows, frame, entry->class);
}

/* Moves a queued frame to the end of another class's queue. False if that has no room. */
bool port_requeue(struct port *port, struct rte_mbuf *before, struct rte_mbuf *frame,
		  enum egress_class class, uint64_t now_ns);
