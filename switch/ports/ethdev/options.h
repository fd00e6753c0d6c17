/* What a dpdk port's spec says: DPDK's device arguments, and ours among them. No state. */
#pragma once

#include "control/topology/topology.h"

/* Descriptors of each queue, by default. */
#define ETHDEV_RX_RING 1024
#define ETHDEV_TX_RING 512

struct ethdev_options {
	char devargs[PORT_SPEC_SIZE]; /* without ours, and with a PCI address in its long form */
	bool is_pci;
	uint16_t rx_ring, tx_ring; /* 0 for the default */
	uint16_t max_queues;
	bool offloads;
};

bool ethdev_options_parse(const char *target, struct ethdev_options *options, struct error *err);
/* Whether both targets can be read, and differ at most in our options. */
bool ethdev_same_devargs(const char *target, const char *other);
/* The most buffers that a port's rings hold. A target that cannot be read has the defaults. */
uint32_t ethdev_ring_buffers(const char *target, unsigned worker_count);
