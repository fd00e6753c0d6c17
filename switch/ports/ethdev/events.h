/*
 * Follows an ethdev's reset, recovery and removal events (the DPDK Programmer's Guide, "NIC Reset
 * API"). DPDK's interrupt thread notes them, and the control thread acts on them when it next polls
 * the carrier.
 */
#pragma once

#include <stdatomic.h>

#include "switch/ports/ethdev/claim.h"

enum ethdev_health {
	ETHDEV_WORKING,
	ETHDEV_RECOVERING, /* by its driver, which takes no calls meanwhile */
	ETHDEV_NEEDS_RESET,
	ETHDEV_GONE, /* for good: unplugged, wanted back by the kernel, or beyond recovery */
};

struct ethdev_events {
	_Atomic enum ethdev_health health;
};

bool ethdev_events_listen(struct ethdev_events *events, const struct ethdev_claim *claim,
			  struct error *err);
/* Also after a failure to listen. */
void ethdev_events_ignore(struct ethdev_events *events, const struct ethdev_claim *claim);
/* It has no effect once the device is gone. */
void ethdev_events_set(struct ethdev_events *events, enum ethdev_health health);
