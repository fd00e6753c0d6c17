/*
 * Priority flow control (IEEE 802.1Qbb; docs/qos.md), the half that sends pauses. A lossless frame
 * is charged to the port by which it came in, for as long as it is queued at any port of the node.
 * A port that holds too much pauses its far end, and has headroom for what is still on its way.
 *
 * Only the ingress port's shard keeps its account. Another shard reports what it has sent on with
 * HANDOFF_PFC_RELEASE. pause.h has the other half. The node's worker only.
 */
#pragma once

#include "dataplane/egress/pfc_frame.h"
#include "dataplane/state/node.h"

static inline uint64_t pfc_quanta_ns(const struct port *port, uint16_t quanta)
{
	return MAX((uint64_t)quanta * PFC_QUANTUM_BITS * NS_PER_S / port->pfc.rate_bps, 1);
}

/* Whether frames of this traffic class are charged to `in`, which may be NULL. */
static inline bool pfc_covers(const struct port *in, enum egress_class class)
{
	/* A NIC applies backpressure to its host instead. */
	return in && in->node->qos.lossless >> (class - CLASS_TC0) & 1 && !in->is_proxy &&
	       (in->is_link || !in->node->config.is_nic);
}

/* What a frame of a traffic class is charged as. */
struct pfc_charge {
	uint32_t port; /* the ingress port's id, or 0 if none is charged */
	uint32_t bytes, buffers;
	unsigned priority;
};

static inline struct pfc_charge pfc_charge_of(struct rte_mbuf *frame, enum egress_class class)
{
	const struct queue_entry *entry = queue_entry(frame);

	return (struct pfc_charge){entry->pfc_port, entry->pfc_bytes, frame->nb_segs,
				   class - CLASS_TC0};
}

/* False if the port's headroom is used up. */
bool pfc_charge(struct port *in, const struct port *out, struct rte_mbuf *frame,
		enum egress_class class, uint64_t now_ns);
/* For a frame that leaves its queue, or will not reach it. */
void pfc_release(struct node *node, struct pfc_charge charge);
/* Takes the value of a HANDOFF_PFC_RELEASE. */
void pfc_apply_release(struct port *in, uint64_t value);

/* After a change of the port's path or of the node's settings, and when its timer fires. */
void pfc_refresh(struct port *in, uint64_t now_ns);
/* Before the port is detached. Its frames that are still queued are then charged to nobody. */
void pfc_forget(struct port *in);
