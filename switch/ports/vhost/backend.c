#include "switch/ports/vhost/backend.h"

#include <fcntl.h>
#include <linux/virtio_config.h>
#include <linux/virtio_net.h>
#include <unistd.h>

#include "switch/ports/vhost/naming.h"

#define BIT(number) (UINT64_C(1) << (number))

#define VHOST_USER_F_PROTOCOL_FEATURES 30
#define VHOST_USER_PROTOCOL_F_MQ 0
#define VHOST_USER_PROTOCOL_F_REPLY_ACK 3
#define VHOST_USER_GET_QUEUE_NUM 17

/* The switch segments frames for a peer that lacks any of these. */
#define FEATURES_TSO_TO_PEER \
	(BIT(VIRTIO_NET_F_GUEST_CSUM) | BIT(VIRTIO_NET_F_GUEST_TSO4) | \
	 BIT(VIRTIO_NET_F_GUEST_TSO6) | BIT(VIRTIO_NET_F_GUEST_ECN))
#define FEATURES_TSO_FROM_PEER \
	(BIT(VIRTIO_NET_F_CSUM) | BIT(VIRTIO_NET_F_HOST_TSO4) | BIT(VIRTIO_NET_F_HOST_TSO6) | \
	 BIT(VIRTIO_NET_F_HOST_ECN))

/*
 * The front end implements the last five, but QEMU enables them only if the back end offers them.
 */
#define FEATURES \
	(BIT(VHOST_USER_F_PROTOCOL_FEATURES) | BIT(VIRTIO_F_VERSION_1) | \
	 BIT(VIRTIO_F_ANY_LAYOUT) | BIT(VIRTIO_F_RING_PACKED) | BIT(VIRTIO_F_IN_ORDER) | \
	 BIT(VIRTIO_RING_F_INDIRECT_DESC) | BIT(VIRTIO_RING_F_EVENT_IDX) | \
	 BIT(VIRTIO_NET_F_MRG_RXBUF) | FEATURES_TSO_TO_PEER | FEATURES_TSO_FROM_PEER | \
	 BIT(VIRTIO_NET_F_MQ) | BIT(VIRTIO_NET_F_CTRL_VQ) | BIT(VIRTIO_NET_F_CTRL_RX) | \
	 BIT(VIRTIO_NET_F_GUEST_ANNOUNCE) | BIT(VIRTIO_NET_F_MTU))
#define PROTOCOL_FEATURES (BIT(VHOST_USER_PROTOCOL_F_MQ) | BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK))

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

static struct vhost_queue *ring_at(struct vhost_backend *backend, unsigned index)
{
	return &backend->net.pairs[index / VHOST_QUEUES].rings[index % VHOST_QUEUES];
}

static bool is_ready(struct vhost_backend *backend, unsigned index)
{
	const struct queue_settings *settings = &backend->settings[index];

	return settings->is_started && ring_at(backend, index)->size &&
	       (settings->is_enabled || !has_feature(backend, VHOST_USER_F_PROTOCOL_FEATURES));
}

/* A driver uses the first so many (virtio 1.2, section 5.1.6.5.5). */
static unsigned count_ready_pairs(struct vhost_backend *backend)
{
	unsigned rings = 0;

	while (backend->net.memory.region_count && rings < VHOST_RINGS_MAX &&
	       is_ready(backend, rings))
		rings++;
	return rings / VHOST_QUEUES;
}

static void stop_rings(struct vhost_backend *backend)
{
	struct device *device = &backend->net.device;

	if (!device->is_started)
		return;
	device_stop(device);
	for (unsigned i = 0; i < device->queue_count * VHOST_QUEUES; i++)
		backend->settings[i].base = vhost_queue_base(ring_at(backend, i));
}

static void follow_features(struct vhost_backend *backend)
{
	struct virtio_net *net = &backend->net;

	net->merges_buffers = has_feature(backend, VIRTIO_NET_F_MRG_RXBUF);
	net->header_bytes = net->merges_buffers || has_feature(backend, VIRTIO_F_VERSION_1)
				    ? sizeof(struct virtio_net_hdr_mrg_rxbuf)
				    : sizeof(struct virtio_net_hdr);
	net->sends_requests = backend->features & FEATURES_TSO_FROM_PEER;
	net->device.offloads = (struct device_offloads){
		.checksums = has_feature(backend, VIRTIO_NET_F_GUEST_CSUM),
		.segments = (backend->features & FEATURES_TSO_TO_PEER) == FEATURES_TSO_TO_PEER,
	};
}

static bool set_up_rings(struct vhost_backend *backend, struct error *err)
{
	for (unsigned i = 0; i < backend->net.device.queue_count * VHOST_QUEUES; i++) {
		const struct queue_settings *settings = &backend->settings[i];
		struct vhost_queue *vq = ring_at(backend, i);

		if (backend->net.pairs[i / VHOST_QUEUES].queue.fd < 0)
			return error_set(err, "its transmit ring has no descriptor to kick");
		vq->layout = has_feature(backend, VIRTIO_F_RING_PACKED) ? VHOST_QUEUE_PACKED
									: VHOST_QUEUE_SPLIT;
		vq->has_event_index = has_feature(backend, VIRTIO_RING_F_EVENT_IDX);
		if (!vhost_queue_setup(vq, &settings->addresses, settings->base, err))
			return false;
	}
	return true;
}

static void announce(const struct device *device, bool is_open)
{
	const struct connection_listener *listener = device->port->list->listener;

	if (listener)
		(is_open ? listener->opened : listener->closed)(listener->context, device);
}

static bool attach(struct vhost_backend *backend, struct error *err)
{
	struct device *device = &backend->net.device;

	if (backend->is_attached)
		return true;
	vhost_name_connection(device->port, device->name);
	backend->is_attached = device_attach(device, err);
	if (backend->is_attached)
		announce(device, true);
	return backend->is_attached;
}

static bool run_rings(struct vhost_backend *backend, struct error *err)
{
	struct device *device = &backend->net.device;

	device->queue_count = count_ready_pairs(backend);
	follow_features(backend);
	return set_up_rings(backend, err) && attach(backend, err) && device_start(device, err);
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

	if (index >= VHOST_RINGS_MAX)
		return error_set(err, "it sets up ring %u; give it at most %d queue pairs", index,
				 DEVICE_QUEUES_MAX);

	struct queue_settings *settings = &backend->settings[index];
	struct vhost_queue *vq = ring_at(backend, index);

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
		if (index % VHOST_QUEUES ==
		    VHOST_TX) /* Nobody waits for buffers to receive into. */
			replace_descriptor(&backend->net.pairs[index / VHOST_QUEUES].queue.fd,
					   take_descriptor(message));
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
		for (unsigned i = 0; i < VHOST_RINGS_MAX; i++)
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
	if (!change(backend, message, err) ||
	    (count_ready_pairs(backend) && !run_rings(backend, err)))
		return false;
	if (backend->is_attached)
		device_set_carrier(&backend->net.device, backend->net.device.is_started);
	return true;
}

bool vhost_backend_handle(struct vhost_backend *backend, struct vhost_message *message,
			  struct error *err)
{
	uint32_t request = message->header.request;
	uint64_t answer = 0;

	if (request == VHOST_USER_GET_FEATURES)
		answer = FEATURES;
	else if (request == VHOST_USER_GET_PROTOCOL_FEATURES)
		answer = PROTOCOL_FEATURES;
	else if (request == VHOST_USER_GET_QUEUE_NUM)
		answer = DEVICE_QUEUES_MAX;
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
	struct virtio_net *net = &backend->net;

	*backend = (struct vhost_backend){
		.net = {.device.port = port, .memory.socket = socket, .socket = socket}};
	for (unsigned i = 0; i < DEVICE_QUEUES_MAX; i++)
		device_add_queue(&net->device, &net->pairs[i].queue, i, &virtio_net_ops);
	for (unsigned i = 0; i < VHOST_RINGS_MAX; i++)
		*ring_at(backend, i) =
			(struct vhost_queue){.memory = &net->memory,
					     .is_written = i % VHOST_QUEUES == VHOST_RX,
					     .call_fd = -1};
}

void vhost_backend_describe(struct device *device, struct device_info *info)
{
	const struct vhost_queue *rings =
		CONTAINER_OF(device, struct virtio_net, device)->pairs[0].rings;

	*info = (struct device_info){
		.driver = "vhost-user",
		.rx_ring = rings[VHOST_TX].size,
		.tx_ring = rings[VHOST_RX].size,
	};
}

const char *vhost_backend_close(struct vhost_backend *backend)
{
	const char *fault = NULL;

	stop_rings(backend);
	if (backend->is_attached) {
		device_detach(&backend->net.device);
		announce(&backend->net.device, false);
	}
	shared_memory_unmap(&backend->net.memory);
	for (unsigned i = 0; i < DEVICE_QUEUES_MAX; i++)
		replace_descriptor(&backend->net.pairs[i].queue.fd, -1);
	for (unsigned i = 0; i < VHOST_RINGS_MAX; i++) {
		replace_descriptor(&ring_at(backend, i)->call_fd, -1);
		fault = fault ?: ring_at(backend, i)->fault;
	}
	if (backend->net.memory.lacks_page)
		return "a page of its memory is missing; the file has shrunk, or its file system "
		       "is full";
	return fault;
}
