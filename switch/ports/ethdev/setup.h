/*
 * Chooses an ethdev's MTU, queues, rings and offloads from what it reports, and starts it with
 * them. The control thread's.
 */
#pragma once

#include <rte_ethdev.h>

#include "switch/ports/device.h"
#include "switch/ports/ethdev/options.h"
#include "switch/ports/ethdev/tx.h"

struct ethdev_setup {
	uint16_t id;
	const char *driver;
	unsigned traits;
	struct rte_eth_conf config;
	uint16_t queue_count, rx_ring, tx_ring;
	struct device_offloads offloads;
	struct ethdev_tx_limits limits;
	bool is_staged; /* it cannot use the port's pool */
};

bool ethdev_setup_choose(struct ethdev_setup *setup, uint16_t id, const struct live_port *port,
			 const struct ethdev_options *options, struct error *err);
/* For a device that is stopped, or has been reset. It receives into `pool`. */
bool ethdev_setup_apply(const struct ethdev_setup *setup, const struct live_port *port,
			struct rte_mempool *pool, struct error *err);
