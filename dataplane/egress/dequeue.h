/*
 * The egress scheduler: strict priority and start-time fair queueing among a port's classes, and
 * ECN marking by RED. The driver calls it, on the node's worker.
 */
#pragma once

#include "dataplane/packet/pools.h"
#include "dataplane/state/port.h"

/* The next frame, or NULL. Its buffers stay charged until port_uncharge. */
struct rte_mbuf *port_dequeue(struct port *port, uint64_t now_ns);
/* The same, for a caller that calls capture_egress itself when the frame has left. */
struct rte_mbuf *port_dequeue_uncaptured(struct port *port, uint64_t now_ns);

/*
 * The fast path: dequeues everything in one step, uncharges it and counts it as sent. Returns how
 * many frames: none unless they are at most a burst of one class, with no probe and nothing to mark
 * or to capture.
 */
unsigned port_dequeue_all(struct port *port, struct rte_mbuf *frames[FRAME_BURST]);

/* Drops a frame that has been dequeued. */
void port_drop_charged(struct port *port, struct rte_mbuf *frame, enum drop_reason reason);
/* Also what is paused. */
void port_drop_queued(struct port *port, enum drop_reason reason);
