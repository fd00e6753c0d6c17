/*
 * The back end of one vhost-user connection. It handles the front end's requests, and runs the
 * device on its first queue pairs, as far as their rings are set up. The device is attached when it
 * first runs and stays so until the connection ends, so its port outlasts a guest's reset. The
 * control thread only.
 */
#pragma once

#include "switch/ports/vhost/message.h"
#include "switch/ports/vhost/net.h"

#define VHOST_RINGS_MAX (VHOST_QUEUES * DEVICE_QUEUES_MAX)

/* What the front end has said of a ring. */
struct queue_settings {
	struct vhost_vring_addr addresses;
	uint32_t base;
	bool is_started, is_enabled;
};

struct vhost_backend {
	struct virtio_net net;
	uint64_t features;
	struct queue_settings settings[VHOST_RINGS_MAX];
	bool is_attached;
};

/* The socket stays the caller's. */
void vhost_backend_init(struct vhost_backend *backend, struct live_port *port, int socket);
/* It may take the message's descriptors. After a failure, close the back end. */
bool vhost_backend_handle(struct vhost_backend *backend, struct vhost_message *message,
			  struct error *err);
void vhost_backend_describe(struct device *device, struct device_info *info);
/* Returns the fault of a ring or of the memory, if that is why the socket was shut, or NULL. */
const char *vhost_backend_close(struct vhost_backend *backend);
