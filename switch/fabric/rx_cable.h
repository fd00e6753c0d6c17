/*
 * The cable from a device to its port, with the timer that delivers from it. It is in a frame's way
 * only while it has a rate, a fault or a rule. The worker only. Private to the fabric.
 */
#pragma once

#include "switch/fabric/cable.h"

struct rx_cable {
	struct cable cable;
	struct fabric_timer event;
	struct port_backend *backend;
	void (*drained)(struct fabric_node *owner); /* may be NULL; called when it has more room */
};

void rx_cable_init(struct rx_cable *rx, struct port_backend *backend,
		   const struct link_params *params, struct rng rng);
/* Drops what is in flight. */
void rx_cable_stop(struct rx_cable *rx);

static inline bool rx_cable_is_in_use(const struct rx_cable *rx)
{
	return !rx->cable.is_ideal || !cable_is_empty(&rx->cable);
}

/* Takes frames from the device. It holds SIZING_RX_SLACK_BUFFERS more than it has room for. */
void rx_cable_receive(struct rx_cable *rx, struct rte_mbuf **frames, unsigned count,
		      uint64_t now_ns);
