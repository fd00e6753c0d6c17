#include "switch/ports/vhost/backend.h"

#include <fcntl.h>
#include <linux/virtio_config.h>
#include <linux/virtio_net.h>
#include <unistd.h>

#include "switch/workers/workers.h"

#define BIT(number) (UINT64_C(1) << (number))

#define VHOST_USER_F_PROTOCOL_FEATURES 30
#define VHOST_USER_PROTOCOL_F_REPLY_ACK 3

/*
 * The front end implements the last four, but QEMU enables them only if the back end offers them.
 */
#define FEATURES \
	(BIT(VHOST_USER_F_PROTOCOL_FEATURES) | BIT(VIRTIO_F_VERSION_1) | \
	 BIT(VIRTIO_F_ANY_LAYOUT) | BIT(VIRTIO_F_RING_PACKED) | BIT(VIRTIO_F_IN_ORDER) | \
	 BIT(VIRTIO_RING_F_INDIRECT_DESC) | BIT(VIRTIO_RING_F_EVENT_IDX) | \
	 BIT(VIRTIO_NET_F_MRG_RXBUF) | BIT(VIRTIO_NET_F_CTRL_VQ) | BIT(VIRTIO_NET_F_CTRL_RX) | \
	 BIT(VIRTIO_NET_F_GUEST_ANNOUNCE) | BIT(VIRTIO_NET_F_MTU))
#define PROTOCOL_FEATURES BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK)

static bool has_feature(const struct vhost_backend *backend, unsigned feature)
{
	return backend->features & BIT(feature);
}

static void replace_descriptor(int *kept, int fd)
{
	if (*kept >= 0)
		close(*kept);
	*kept = fd;
}

/* Starting and stopping the rings. */

static void set_running(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	struct vhost_backend *backend = argument;
	struct device *device = &backend->net.device;

	backend->net.is_running = backend->is_on_worker;
	worker_wake_device(device->port->worker, device);
}

static void set_on_worker(struct vhost_backend *backend, bool is_on_worker)
{
	const struct live_port *port = backend->net.device.port;

	backend->is_on_worker = is_on_worker;
	workers_call_one(port->workers, port->worker_index, set_running, backend);
}

static void stop_rings(struct vhost_backend *backend)
{
	if (!backend->is_on_worker)
		return;
	worker_unwatch(backend->net.device.port->worker, backend->kick_fd);
	set_on_worker(backend, false);
	for (unsigned i = 0; i < VHOST_QUEUES; i++)
		backend->settings[i].base = vhost_queue_base(&backend->net.queues[i]);
}

static bool set_up_rings(struct vhost_backend *backend, struct error *err)
{
	struct virtio_net *net = &backend->net;

	net->merges_buffers = has_feature(backend, VIRTIO_NET_F_MRG_RXBUF);
	net->header_bytes = net->merges_buffers || has_feature(backend, VIRTIO_F_VERSION_1)
				    ? sizeof(struct virtio_net_hdr_mrg_rxbuf)
				    : sizeof(struct virtio_net_hdr);
	for (unsigned i = 0; i < VHOST_QUEUES; i++) {
		const struct queue_settings *settings = &backend->settings[i];
		struct vhost_queue *vq = &net->queues[i];

		vq->layout = has_feature(backend, VIRTIO_F_RING_PACKED) ? VHOST_QUEUE_PACKED
									: VHOST_QUEUE_SPLIT;
		vq->has_event_index = has_feature(backend, VIRTIO_RING_F_EVENT_IDX);
		if (!vhost_queue_setup(vq, &settings->addresses, settings->base, err))
			return false;
	}
	return true;
}

static bool attach(struct vhost_backend *backend, struct error *err)
{
	struct device *device = &backend->net.device;

	if (backend->is_attached)
		return true;
	port_name_connection(device->port, device->name);
	backend->is_attached = device_attach(device, err);
	if (backend->is_attached)
		port_announce_connection(device, true);
	return backend->is_attached;
}

static bool run_rings(struct vhost_backend *backend, struct error *err)
{
	struct device *device = &backend->net.device;

	if (backend->kick_fd < 0)
		return error_set(err, "its transmit ring has no descriptor to kick");
	if (!set_up_rings(backend, err) || !attach(backend, err) ||
	    !worker_watch(device->port->worker, backend->kick_fd, device, err))
		return false;
	set_on_worker(backend, true);
	return true;
}

static bool is_set_up(const struct vhost_backend *backend)
{
	for (unsigned i = 0; i < VHOST_QUEUES; i++) {
		const struct queue_settings *settings = &backend->settings[i];

		if (!settings->is_started || !backend->net.queues[i].size ||
		    (!settings->is_enabled && has_feature(backend, VHOST_USER_F_PROTOCOL_FEATURES)))
			return false;
	}
	return backend->net.memory.region_count > 0;
}

/* Requests. */

static bool set_memory(struct vhost_backend *backend, const struct vhost_message *message,
		       struct error *err)
{
	const struct vhost_user_memory *table = &message->body.memory;

	if (table->region_count != message->fd_count)
		return error_set(err, "its memory has %u regions and %u descriptors",
				 table->region_count, message->fd_count);
	return shared_memory_map(&backend->net.memory, table, message->fds, err);
}

static int take_descriptor(struct vhost_message *message)
{
	return message->fd_count ? message->fds[--message->fd_count] : -1;
}

static bool set_ring(struct vhost_backend *backend, struct vhost_message *message,
		     struct error *err)
{
	/* Every such body starts with the index. */
	unsigned index = message->body.state.index & VHOST_USER_VRING_INDEX_MASK;
	unsigned number = message->body.state.num;

	if (index >= VHOST_QUEUES)
		return error_set(err, "it sets up ring %u; give it one queue pair", index);

	struct queue_settings *settings = &backend->settings[index];
	struct vhost_queue *vq = &backend->net.queues[index];

	switch (message->header.request) {
	case VHOST_USER_SET_VRING_NUM:
		if (number == 0 || number > VHOST_QUEUE_SIZE_MAX)
			return error_set(err, "a ring has %u entries, not from 1 to %d", number,
					 VHOST_QUEUE_SIZE_MAX);
		vq->size = number;
		break;
	case VHOST_USER_SET_VRING_ADDR:
		settings->addresses = message->body.addresses;
		break;
	case VHOST_USER_SET_VRING_BASE:
		settings->base = number;
		break;
	case VHOST_USER_GET_VRING_BASE:
		settings->is_started = false;
		message->body.state.num = settings->base;
		break;
	case VHOST_USER_SET_VRING_KICK:
		settings->is_started = true;
		if (index == VHOST_TX)
			replace_descriptor(&backend->kick_fd, take_descriptor(message));
		break;
	case VHOST_USER_SET_VRING_CALL:
		replace_descriptor(&vq->call_fd, take_descriptor(message));
		/* It may be a pipe or a socket, and the worker must not wait for its reader. */
		if (vq->call_fd >= 0)
			fcntl(vq->call_fd, F_SETFL, O_NONBLOCK);
		break;
	case VHOST_USER_SET_VRING_ENABLE:
		settings->is_enabled = number;
		break;
	default:
		break;
	}
	return true;
}

static bool change(struct vhost_backend *backend, struct vhost_message *message, struct error *err)
{
	switch (message->header.request) {
	case VHOST_USER_SET_OWNER:
	case VHOST_USER_SET_PROTOCOL_FEATURES:
		return true;
	case VHOST_USER_RESET_OWNER:
		for (unsigned i = 0; i < VHOST_QUEUES; i++)
			backend->settings[i].is_started = false;
		return true;
	case VHOST_USER_SET_FEATURES:
		backend->features = message->body.number;
		return !(backend->features & ~FEATURES) ||
		       error_set(err, "it wants the features %#" PRIx64 ", which were not offered",
				 backend->features & ~FEATURES);
	case VHOST_USER_SET_MEM_TABLE:
		return set_memory(backend, message, err);
	case VHOST_USER_SET_VRING_NUM ... VHOST_USER_SET_VRING_ERR:
	case VHOST_USER_SET_VRING_ENABLE:
		return set_ring(backend, message, err);
	default:
		return error_set(err, "its request %u belongs to no feature that was offered",
				 message->header.request);
	}
}

/* The rings are stopped during any change, and their frames wait. */
static bool apply(struct vhost_backend *backend, struct vhost_message *message, struct error *err)
{
	stop_rings(backend);
	if (!change(backend, message, err) || (is_set_up(backend) && !run_rings(backend, err)))
		return false;
	if (backend->is_attached)
		device_set_carrier(&backend->net.device, backend->is_on_worker);
	return true;
}

bool vhost_backend_handle(struct vhost_backend *backend, struct vhost_message *message,
			  struct error *err)
{
	enum vhost_request request = message->header.request;
	uint64_t answer = 0;

	if (request == VHOST_USER_GET_FEATURES)
		answer = FEATURES;
	else if (request == VHOST_USER_GET_PROTOCOL_FEATURES)
		answer = PROTOCOL_FEATURES;
	else if (!apply(backend, message, err))
		return false;
	else if (request == VHOST_USER_GET_VRING_BASE)
		answer = message->body.number;
	else if (!(message->header.flags & VHOST_USER_NEED_REPLY))
		return true;
	vhost_reply(backend->net.socket, request, &answer, sizeof(answer));
	return true;
}

void vhost_backend_init(struct vhost_backend *backend, struct live_port *port, int socket)
{
	*backend = (struct vhost_backend){
		.net = {.device = {.ops = &virtio_net_ops, .port = port},
			.memory.socket = socket,
			.socket = socket},
		.kick_fd = -1,
	};
	for (unsigned i = 0; i < VHOST_QUEUES; i++)
		backend->net.queues[i] = (struct vhost_queue){
			.memory = &backend->net.memory, .is_written = i == VHOST_RX, .call_fd = -1};
}

const char *vhost_backend_close(struct vhost_backend *backend)
{
	struct vhost_queue *queues = backend->net.queues;

	stop_rings(backend);
	if (backend->is_attached) {
		device_detach(&backend->net.device);
		port_announce_connection(&backend->net.device, false);
	}
	shared_memory_unmap(&backend->net.memory);
	replace_descriptor(&backend->kick_fd, -1);
	for (unsigned i = 0; i < VHOST_QUEUES; i++)
		replace_descriptor(&queues[i].call_fd, -1);
	if (backend->net.memory.lacks_page)
		return "a page of its memory is missing; the file has shrunk, or its file system "
		       "is full";
	return queues[VHOST_RX].fault ? queues[VHOST_RX].fault : queues[VHOST_TX].fault;
}
