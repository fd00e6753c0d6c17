#include "dataplane/egress/enqueue.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/pfc.h"
#include "dataplane/egress/queue.h"
#include "dataplane/packet/offload.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/shard/shard.h"

static void count_refusal(struct node *node, struct pfc_charge charge)
{
	node->status.traffic_classes[charge.priority].drops++;
	pfc_release(node, charge);
}

static void refuse(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		   enum drop_reason reason)
{
	if (class_is_traffic_class(class))
		count_refusal(port->node, pfc_charge_of(frame, class));
	port_drop(port, frame, reason);
}

static __rte_noinline void trim_or_drop(struct port *port, struct rte_mbuf *frame,
					enum egress_class class, uint64_t now_ns)
{
	struct node *node = port->node;
	uint8_t dscp = port->is_last_hop ? WIRE_DSCP_TRIMMED_LAST : WIRE_DSCP_TRIMMED;
	bool has_room = port->queues[CLASS_TRIMMED].buffers < queue_limit(port, CLASS_TRIMMED);
	struct rte_mbuf *head = queue_may_trim(port, frame, class) && has_room
					? congestion_trim(frame, &node->pools, dscp)
					: NULL;

	if (!head) {
		refuse(port, frame, class, DROP_QUEUE_FULL);
		return;
	}
	TRACE(node, frame, "%u bytes are queued: trimmed from %u bytes to %u, DSCP %u",
	      port->queues[class].bytes, frame->pkt_len, head->pkt_len, dscp);
	node->status.trimmed++;
	rte_pktmbuf_free(frame);
	frame_meta(head)->class = CLASS_TRIMMED;
	queue_append_one(port, head, CLASS_TRIMMED, now_ns);
}

static void push(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		 uint64_t now_ns)
{
	if (likely(queue_admits(port, frame, class)))
		queue_append_one(port, frame, class, now_ns);
	else
		trim_or_drop(port, frame, class, now_ns);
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

unsigned port_segment(struct node *node, struct port *port, struct rte_mbuf *frame,
		      struct rte_mbuf **segments)
{
	unsigned count = offload_segment(frame, node->pools.frames, segments);

	/* Each has a copy of the whole frame's range of sequence numbers. */
	for (unsigned i = 0; i < count && frame_meta(segments[i])->has_seq; i++)
		*frame_seq(segments[i]) = (struct frame_seq){frame_seq(segments[i])->number + i, 1};
	if (count)
		TRACE(node, segments[0], "cut into %u segments", count);
	else
		port_count_drop(port, DROP_NO_BUFFER, 1);
	return count;
}

unsigned port_split(struct port *port, struct rte_mbuf *frame, struct rte_mbuf **segments)
{
	segments[0] = frame;
	return offload_wants_segments(frame) ? port_segment(port->node, port, frame, segments) : 1;
}

static __rte_noinline void segment_and_push(struct port *port, struct rte_mbuf *frame,
					    enum egress_class class, uint64_t now_ns)
{
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];
	unsigned count = port_segment(port->node, port, frame, segments);

	for (unsigned i = 0; i < count; i++)
		finish_and_push(port, segments[i], class, now_ns);
}

static void hand_off(struct port *port, struct rte_mbuf *frame, enum egress_class class)
{
	handoff_send(port->node, port, port->status.worker,
		     (struct handoff){.frame = frame, .kind = HANDOFF_TRANSMIT, .class = class});
}

static __rte_noinline void push_traffic_class(struct port *port, struct rte_mbuf *frame,
					      enum egress_class class, uint64_t now_ns)
{
	const struct pfc_charge charge = pfc_charge_of(frame, class);
	struct node *node = port->node;
	uint64_t busy_drops = node->status.drops[DROP_WORKER_BUSY];
	bool is_paused = port->status.pfc.paused >> charge.priority & 1;

	if (port->is_proxy) {
		hand_off(port, frame, class);
		if (node->status.drops[DROP_WORKER_BUSY] != busy_drops)
			count_refusal(node, charge);
		return;
	}
	if (port->status.pfc.stormed >> charge.priority & 1) {
		refuse(port, frame, class, DROP_PFC_WATCHDOG);
		return;
	}
	if (is_paused)
		TRACE(node, frame, "class %s is paused at port %s", egress_class_name(class),
		      port->status.name);
	if (!charge.port)
		push(port, frame, class, now_ns);
	else if (charge.buffers <=
		 queue_spare_buffers(port, class)) /* its ingress has admitted it */
		queue_append_one(port, frame, class, now_ns);
	else
		refuse(port, frame, class, DROP_QUEUE_FULL);
	if (is_paused)
		port->busy_classes &= ~(1U << class);
}

void port_enqueue(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		  uint64_t now_ns)
{
	if (!port->status.up)
		refuse(port, frame, class, DROP_PORT_DOWN);
	else if (unlikely(class_is_traffic_class(class)))
		push_traffic_class(port, frame, class, now_ns);
	else if (unlikely(port->is_proxy))
		hand_off(port, frame, class);
	else if (offload_wants_segments(frame) && !port->takes_gso)
		segment_and_push(port, frame, class, now_ns);
	else
		finish_and_push(port, frame, class, now_ns);
}

/* The frame is made what the port takes first, so that what is charged is what is queued. */
static void charge_and_enqueue(struct port *in, struct port *out, struct rte_mbuf *frame,
			       enum egress_class class, uint64_t now_ns)
{
	if (offload_wants_checksum(frame) && !out->takes_checksums &&
	    !(frame = offload_checksum(frame, out->node->pools.frames))) {
		port_count_drop(out, DROP_NO_BUFFER, 1);
		return;
	}
	queue_entry(frame)->pfc_port = 0;
	if (pfc_covers(in, class) && !pfc_charge(in, out, frame, class, now_ns))
		refuse(in, frame, class, DROP_PFC_HEADROOM);
	else
		port_enqueue(out, frame, class, now_ns);
}

void port_enqueue_limited(struct port *in, struct port *out, struct batch batch,
			  enum egress_class class, uint64_t now_ns)
{
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];

	BATCH_FOREACH(each, batch) {
		unsigned count = port_split(out, *each, segments);

		for (unsigned i = 0; i < count; i++)
			if (class_is_traffic_class(class))
				charge_and_enqueue(in, out, segments[i], class, now_ns);
			else
				port_enqueue(out, segments[i], class, now_ns);
	}
}

void port_enqueue_batch(struct port *port, struct batch batch, enum egress_class class,
			uint64_t now_ns)
{
	if (likely(port->status.up && !port->is_proxy &&
		   batch_may_hold(batch.frames[0], UINT16_MAX) &&
		   queue_admits_batch(port, batch, class)))
		queue_append(port, batch, class, now_ns);
	else
		BATCH_FOREACH(each, batch)
			port_enqueue(port, *each, class, now_ns);
}

void port_transmit(struct port *in, struct port *out, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns)
{
	port_transmit_batch(in, out, batch_of_one(&frame), class, now_ns);
}
