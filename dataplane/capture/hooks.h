/*
 * The hooks by which nodes record frames for captures and traces. All the nodes of a fabric share
 * one `struct capture_set`, which the driver owns, and point to it only while it has a sink. So an
 * idle hook costs one predictable branch. Otherwise the workers take a lock at each hook, so that
 * the reader gets the records in one order.
 */
#pragma once

#include <pthread.h>

#include "dataplane/state/node.h"

#define CAPTURE_SINKS_MAX 8

struct capture_sink;

/* Zeroed, it has no sinks. */
struct capture_set {
	pthread_mutex_t lock;
	struct capture_sink *sinks[CAPTURE_SINKS_MAX];
	uint32_t serial; /* of the last packet that was traced */
};

#define CAPTURE_HOOK(node, call) (unlikely((node)->captures != NULL) ? (call) : (void)0)

/* The time is node->now_ns. The port of a drop is NULL if the switch made the frame. */
#define capture_ingress(node, port, frame) CAPTURE_HOOK(node, capture_on_ingress(port, frame))
/* For a frame that is on its way to the port. Traces that would start there start now. */
#define capture_approach(node, port, frame) CAPTURE_HOOK(node, capture_on_approach(port, frame))
#define capture_egress(node, port, frame) CAPTURE_HOOK(node, capture_on_egress(port, frame))
#define capture_drop(node, port, frame, reason) \
	CAPTURE_HOOK(node, capture_on_drop(node, port, frame, reason))
/*
 * Before a frame is queued or a link duplicates it. A trace does not end while such a copy is left.
 */
#define capture_enqueue(node, port, frame) CAPTURE_HOOK(node, capture_on_enqueue(port, frame))
/* The same around any other wait, such as in a handoff ring or the reorder buffer. */
#define capture_hold(node, frame) CAPTURE_HOOK(node, capture_on_hold(node, frame, 1))
#define capture_release(node, frame) CAPTURE_HOOK(node, capture_on_hold(node, frame, -1))
/* For drops with no frame to show. */
#define capture_lost(node, port, count) CAPTURE_HOOK(node, capture_on_lost(port, count))

/* Notes a decision in words, as printf does. The arguments cost nothing unless it is traced. */
#define TRACE(node, frame, ...) \
	CAPTURE_HOOK(node, capture_is_tracing(node, frame) \
				   ? capture_note(node, frame, __VA_ARGS__) \
				   : (void)0)

__rte_cold void capture_on_ingress(const struct port *port, const struct rte_mbuf *frame);
__rte_cold void capture_on_approach(const struct port *port, const struct rte_mbuf *frame);
__rte_cold void capture_on_egress(const struct port *port, const struct rte_mbuf *frame);
__rte_cold void capture_on_drop(const struct node *node, const struct port *port,
				const struct rte_mbuf *frame, enum drop_reason reason);
__rte_cold void capture_on_enqueue(const struct port *port, const struct rte_mbuf *frame);
__rte_cold void capture_on_hold(const struct node *node, const struct rte_mbuf *frame,
				int8_t change);
__rte_cold void capture_on_lost(const struct port *port, unsigned count);
__rte_cold bool capture_is_tracing(const struct node *node, const struct rte_mbuf *frame);
void capture_note(const struct node *node, const struct rte_mbuf *frame, const char *format, ...)
	PRINTF_LIKE(3, 4);
