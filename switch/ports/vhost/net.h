/*
 * A virtio-net device (virtio 1.2, section 5.1): it copies frames, with their checksum and TSO
 * requests, between mbufs and a peer's rings. The control thread may change it only while it is
 * stopped.
 */
#pragma once

#include "switch/ports/device.h"
#include "switch/ports/vhost/queue.h"

struct virtio_pair {
	alignas(RTE_CACHE_LINE_SIZE) struct device_queue queue; /* its `fd` is VHOST_TX's kick */
	struct vhost_queue rings[VHOST_QUEUES];
};

struct virtio_net {
	struct device device;
	bool merges_buffers;
	bool sends_requests; /* the peer does, for offloads */
	uint8_t header_bytes;
	int socket; /* a worker shuts it for reading when a ring has a fault */
	struct shared_memory memory;
	struct virtio_pair pairs[DEVICE_QUEUES_MAX];
};

extern const struct queue_ops virtio_net_ops;
