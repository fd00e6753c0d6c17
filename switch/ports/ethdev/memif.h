/* Keeps DPDK's memif driver from unmapping a peer's rings under a worker. The control thread's. */
#pragma once

struct workers;

/* Before a net_memif device is started, and after it is stopped. */
void memif_guard_add(struct workers *workers);
void memif_guard_remove(void);
