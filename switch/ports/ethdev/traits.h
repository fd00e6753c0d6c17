/* What the switch has to know of a DPDK driver, and the ethdev API does not tell. No state. */
#pragma once

enum ethdev_trait {
	/* Its sender waits while the ring is full, so a worker that sleeps loses no frame. */
	TRAIT_LOSSLESS = 1 << 0,
	/* It shares its pool's memory with a peer or the kernel, so that cannot be a lazy pool. */
	TRAIT_SHARES_POOL = 1 << 1,
	/* It keeps each flow on one queue, also without RSS. */
	TRAIT_STEERS_FLOWS = 1 << 2,
	TRAIT_POWER_OF_2_QUEUES = 1 << 3,
	/* It borrows a kernel's interface, whose MTU is its owner's to set. */
	TRAIT_BORROWS_INTERFACE = 1 << 4,
};

/* Their bits, by the driver's name. A NIC's driver usually has none. */
unsigned ethdev_traits(const char *driver);
