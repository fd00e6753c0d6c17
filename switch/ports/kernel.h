/*
 * A device on a kernel descriptor that carries each frame behind a virtio-net header: a tap or a
 * packet socket. GSO frames pass whole, as mbuf chains.
 */
#pragma once

#include <stdatomic.h>

#include "switch/ports/device.h"

enum kernel_kind {
	KERNEL_TAP,
	KERNEL_PACKET_SOCKET,
};

/* A port's `driver`. */
struct kernel_device {
	struct device device;
	struct device_queue queue;
	enum kernel_kind kind;
	int fd;
	bool is_gone;         /* and logged: by the worker for a tap, else by the control thread */
	atomic_bool was_read; /* since the control thread last cleared this */
	uint64_t lost;        /* the interface's own count, when the control thread last read it */
};

/* Takes `fd`, which does not block, even on failure. The control thread calls it. */
bool kernel_port_open(struct live_port *port, enum kernel_kind kind, int fd, uint64_t lost,
		      struct error *err);
void kernel_port_close(struct live_port *port);

/* For a tunnel's port: fails if its interface exists and has too small an MTU. */
bool kernel_port_check_mtu(const struct live_port *port, struct error *err);
