/* The counters of the kernel's interfaces, in any network namespace. No state; any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Frames that an interface has had no room for, or has lost to errors. */
struct interface_losses {
	uint64_t rx_missed, tx_dropped;
	uint64_t rx_errors, tx_errors;
};

/* `namespace` is a descriptor, or -1 for the caller's own. */
bool interface_read_losses(int namespace, const char *name, struct interface_losses *losses);
