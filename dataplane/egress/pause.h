/*
 * Priority flow control, the half that obeys pauses, with its watchdog. A paused class keeps its
 * frames, and is hidden from the scheduler. pfc.h has the other half. The node's worker only.
 */
#pragma once

#include "dataplane/state/node.h"

/* Takes the frame and returns true if it is a PFC frame, and the node has a lossless class. */
bool pause_receive_from_device(struct port *port, struct rte_mbuf *frame, uint64_t now_ns);
/* Counts and takes a frame whose probe is PROBE_PAUSE. */
void pause_receive_from_link(struct port *port, struct rte_mbuf *frame, uint64_t now_ns);

/* Ends the pauses that have run out or whose class is no longer lossless, and runs the watchdog. */
void pause_expire(struct port *port, uint64_t now_ns);
void pause_end_all(struct port *port);
