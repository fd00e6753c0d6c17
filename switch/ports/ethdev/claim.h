/* Finds or probes the ethdev that a port names, and gives it back. The control thread's. */
#pragma once

#include "switch/ports/ethdev/options.h"

struct rte_device;

struct ethdev_claim {
	uint16_t id;
	uint64_t owner;
	struct rte_device *device;
	bool probed; /* by us, and not by the EAL's arguments */
};

/* Takes the device's first port. */
bool ethdev_claim(struct ethdev_claim *claim, const struct ethdev_options *options,
		  struct error *err);
/* A device of the EAL's arguments is only stopped, to be added again, unless it is to be removed.
 */
void ethdev_release(const struct ethdev_claim *claim, bool removes);
