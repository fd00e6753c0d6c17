/*
 * What libsumwire and sumwired tell each other on a vhost-user connection, beyond virtio: the CPU
 * on which the switch polls (docs/protocol.md). They use the receive queue's two event fields,
 * which mean nothing in a split ring without VIRTIO_F_EVENT_IDX (virtio 1.2, section 2.7).
 */
#pragma once

/* In `used_event`, before the queue starts: the driver asks, and will never move its rings. */
#define WIRE_BYPASS_ASKS_CPU 0x5357

/* In `avail_event`: the CPU's number plus this, or 0 while the switch does not say. */
#define WIRE_BYPASS_CPU_BASE 1
