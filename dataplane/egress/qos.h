/*
 * Derives from a node's QoS settings the tables and masks that its ports read. Where a mask is
 * empty, as by default, the fast path does nothing more than test it. The node's worker only.
 */
#pragma once

#include "dataplane/state/node.h"

/* After a change of the node's settings. Then give each port its path again. */
void qos_configure(struct node *node);
/* Runs the port's PFC timers. */
void qos_expire(struct port *port, uint64_t now_ns);
/* Applies a change of settings or of path to the port's pauses, in both directions. */
void qos_review_pauses(struct port *port, uint64_t now_ns);
