/*
 * A device on a kernel descriptor that carries each frame behind a virtio-net header: a tap or a
 * packet socket. Frames that are still to be segmented pass whole, as chains.
 */
#pragma once

#include "switch/live/device.h"

enum kernel_kind {
	KERNEL_TAP,
	KERNEL_PACKET_SOCKET,
};

/* Takes `fd`, which does not block, even on failure. The control thread calls it. */
bool kernel_port_open(struct live_port *port, enum kernel_kind kind, int fd, struct error *err);
