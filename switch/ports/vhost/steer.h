/* RSS in software, for a peer that has more queues than the daemon has workers. No state. */
#pragma once

#include <rte_mbuf.h>

/* From 0 to `count` - 1, and the same for all frames of a flow. */
unsigned steer_frame(const struct rte_mbuf *frame, unsigned count);
