/*
 * The way into a port's queues: software GSO and checksums where the port has no such offload, then
 * admission, and trimming or a tail drop if the queue is full. These functions take the frames. The
 * node's worker only.
 */
#pragma once

#include "dataplane/capture/hooks.h"
#include "dataplane/packet/batch.h"

/* A frame of a traffic class must have passed port_transmit, in this shard or another. */
void port_enqueue(struct port *port, struct rte_mbuf *frame, enum egress_class class,
		  uint64_t now_ns);
void port_enqueue_batch(struct port *port, struct batch batch, enum egress_class class,
			uint64_t now_ns);
/* The same for a traffic class, or one with a limit from the user. `in` may be NULL. */
void port_enqueue_limited(struct port *in, struct port *out, struct batch batch,
			  enum egress_class class, uint64_t now_ns);

/* Enqueues forwarded frames, and on a NIC notes the uplink that backpressures `in`, if not NULL. */
static inline void port_transmit_batch(struct port *in, struct port *out, struct batch batch,
				       enum egress_class class, uint64_t now_ns)
{
	if (out->is_nic_link && in) {
		if (!in->offered_classes || out->queued_bytes + batch_bytes_before_last(batch) >
						    in->offered_to->queued_bytes)
			in->offered_to = out;
		in->offered_classes |= 1U << class;
	}
	TRACE(out->node, batch.frames[0], "to port %s, class %s", out->status.name,
	      egress_class_name(class));
	if (unlikely(out->has_qos) && out->limited_classes >> class & 1)
		port_enqueue_limited(in, out, batch, class, now_ns);
	else
		port_enqueue_batch(out, batch, class, now_ns);
}

void port_transmit(struct port *in, struct port *out, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns);

/* As offload_segment, from the node's pool. A failure is counted against `port`. */
unsigned port_segment(struct node *node, struct port *port, struct rte_mbuf *frame,
		      struct rte_mbuf **segments);
/* The same for any frame. One that is not a GSO frame is its own only segment. */
unsigned port_split(struct port *port, struct rte_mbuf *frame, struct rte_mbuf **segments);
