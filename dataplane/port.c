#include "dataplane/port.h"

#include "dataplane/node.h"
#include "dataplane/offload.h"

static const struct class_policy {
	uint32_t cost;          /* of a byte, in the scheduler: the inverse of the class's weight */
	uint32_t queue_buffers; /* the most that one queue holds, to bound its delay */
	/* An uplink holds its host back at this depth, or with less than a burst of budget left. */
	uint32_t uplink_depth, burst_buffers;
} policies[CLASS_COUNT] = {
	[CLASS_FEEDBACK] = {1, 1024, 32, FRAME_BURST},
	[CLASS_REDUCE] = {4, 4096, 192, FRAME_BURST},
	[CLASS_DEFAULT] = {4, 512, 64, 6 * FRAME_BURST},
};

void port_count_drop(struct port *port, enum drop_reason reason, unsigned count)
{
	port->node->status.drops[reason] += count;
	port->status.drops += count;
}

void port_drop(struct port *port, struct rte_mbuf *frame, enum drop_reason reason)
{
	node_drop(port->node, port, frame, reason);
}

void port_drop_charged(struct port *port, struct rte_mbuf *frame, enum drop_reason reason)
{
	port_uncharge(port, frame_place(frame));
	port_drop(port, frame, reason);
}

static struct rte_mbuf *pop(struct port *port);

void port_drop_queued(struct port *port, enum drop_reason reason)
{
	struct rte_mbuf *frame;

	while ((frame = pop(port)))
		port_drop_charged(port, frame, reason);
}

bool port_is_backed_up(const struct port *port, unsigned classes)
{
	for (unsigned class = 0; class < CLASS_COUNT; class ++) {
		const struct class_policy *policy = &policies[class];
		const struct budget *budget = &port->budgets[class];

		if (classes & 1U << class && (port->queues[class].buffers >= policy->uplink_depth ||
					      budget->used + policy->burst_buffers > budget->limit))
			return true;
	}
	return false;
}

/*
 * A queue may be as long as the budget that is still free, so the more ports are congested, the
 * less each gets, and some always remains (Choudhury and Hahne's dynamic threshold).
 */
static bool admits(const struct port *port, enum egress_class class, uint32_t buffers)
{
	uint32_t spare = port->budgets[class].limit - port->budgets[class].used;
	uint32_t depth = port->queues[class].buffers;

	return buffers <= spare &&
	       (port->uplink || depth < MIN(spare, policies[class].queue_buffers));
}

static void push(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		 uint64_t now_ns)
{
	struct egress_queue *queue = &port->queues[class];
	bool was_idle = !port_has_frames(port);

	if (!admits(port, class, frame->nb_segs)) {
		port_drop(port, frame, DROP_QUEUE_FULL);
		return;
	}
	*frame_place(frame) = (struct frame_place){.buffers = frame->nb_segs, .class = class};
	if (queue->head) {
		frame_place(queue->tail)->next = frame;
	} else {
		queue->head = frame;
		queue->start_tag = MAX(queue->start_tag, port->served_tag);
	}
	queue->tail = frame;
	queue->frames++;
	queue->buffers += frame->nb_segs;
	port->budgets[class].used += frame->nb_segs;
	if (was_idle)
		port->wake(port, now_ns);
}

static void finish_and_push(struct port *port, struct rte_mbuf *frame, enum egress_class class,
			    uint64_t now_ns)
{
	if (offload_wants_checksum(frame) && !port->takes_checksums)
		frame = offload_checksum(frame, port->node->pools.frames);
	if (frame)
		push(port, frame, class, now_ns);
	else
		port_count_drop(port, DROP_NO_BUFFER, 1);
}

static __rte_noinline void cut_and_push(struct port *port, struct rte_mbuf *frame,
					enum egress_class class, uint64_t now_ns)
{
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];
	unsigned count = offload_segment(frame, port->node->pools.frames, segments);

	if (!count)
		port_count_drop(port, DROP_NO_BUFFER, 1);
	for (unsigned i = 0; i < count; i++)
		finish_and_push(port, segments[i], class, now_ns);
}

void port_enqueue(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		  uint64_t now_ns)
{
	if (!port->status.up)
		port_drop(port, frame, DROP_PORT_DOWN);
	else if (offload_wants_segments(frame) && !port->takes_uncut)
		cut_and_push(port, frame, class, now_ns);
	else
		finish_and_push(port, frame, class, now_ns);
}

static struct rte_mbuf *pop(struct port *port)
{
	struct egress_queue *best = NULL;

	for (struct egress_queue *queue = port->queues; queue < port->queues + CLASS_COUNT; queue++)
		if (queue->head && (!best || queue->start_tag < best->start_tag))
			best = queue;
	if (!best)
		return NULL;

	struct rte_mbuf *frame = best->head;
	const struct frame_place *place = frame_place(frame);

	best->head = place->next;
	best->frames--;
	best->buffers -= place->buffers;
	port->served_tag = best->start_tag;
	best->start_tag += (uint64_t)frame->pkt_len * policies[place->class].cost;
	return frame;
}

struct rte_mbuf *port_dequeue(struct port *port, uint64_t now_ns)
{
	struct rte_mbuf *frame = pop(port);

	port->node->now_ns = now_ns;
	if (frame)
		watch_egress(port->node, port, frame);
	return frame;
}
