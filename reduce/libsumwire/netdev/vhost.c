/* The bypass netdev: Ethernet frames in memory that is shared with the switch. */
#include <errno.h>
#include <fcntl.h>
#include <linux/virtio_net.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/net/arp.h"
#include "base/units.h"
#include "reduce/libsumwire/descriptor.h"
#include "reduce/libsumwire/netdev/netdev.h"
#include "reduce/libsumwire/netdev/vhost_link.h"
#include "reduce/wire/frame.h"
#include "reduce/wire/message.h"

#define QUEUE_SIZE 256
#define RETAINED_MAX 160 /* the default lanes, and as many more as are usually under way */
#define RX_WANTED_FIRST 16
#define PUBLISH_EVERY 8
/* With this much under way for each rank, all buffers on both sides stay in the caches. */
#define INFLIGHT_BYTES_MAX (NETDEV_BURST_BYTES * 2)
#define CACHE_LINE 64
#define NET_HEADER_BYTES sizeof(struct virtio_net_hdr_v1)
/* Any frame fits one buffer, so a flooded jumbo frame cannot block a rank with a smaller MTU. */
#define BUFFER_BYTES (NET_HEADER_BYTES + WIRE_ETHERNET_BYTES + 4 + WIRE_MTU_MAX)
/* A buffer starts this far into a cache line, so that a chunk's payload starts on one. */
#define BUFFER_SKEW \
	(2 * CACHE_LINE - NET_HEADER_BYTES - NETDEV_HEADER_BYTES - WIRE_CHUNK_HEADER_BYTES)

struct slot {
	_Alignas(CACHE_LINE) uint8_t skew[BUFFER_SKEW];
	uint8_t buffer[BUFFER_BYTES];
};

/* One queue's part of the shared memory. */
struct shared_queue {
	uint8_t rings[QUEUE_SIZE * 32];
	struct slot slots[QUEUE_SIZE];
};

enum use {
	USE_POSTED = 1,
	USE_RETAINED = 2,
};

struct vhost {
	struct netdev base;
	struct vhost_device device;
	struct shared_queue *shared; /* the device's memory */
	struct vhost_link link;
	struct wire_endpoint address;
	/* Idle transmit buffers. A stack, so that the one still in cache is used next. */
	uint16_t idle[QUEUE_SIZE];
	unsigned idle_count;
	uint8_t uses[QUEUE_SIZE]; /* enum use: why a transmit buffer is not idle */
	unsigned retained_count;
	uint16_t spare[QUEUE_SIZE]; /* receive buffers that are not on offer */
	unsigned spare_count;
};

enum {
	POLL_CALL,
	POLL_LINK
};

static struct vhost *vhost_of(struct netdev *netdev)
{
	return CONTAINER_OF(netdev, struct vhost, base);
}

static uint8_t *frame_of(const struct vhost *vhost, unsigned queue, uint16_t id)
{
	return vhost->shared[queue].slots[id].buffer + NET_HEADER_BYTES;
}

static uint8_t *claimed_frame(const struct vhost *vhost)
{
	return frame_of(vhost, VHOST_TX, vhost->idle[vhost->idle_count - 1]);
}

static void end_use(struct vhost *vhost, uint16_t id, enum use use)
{
	if (vhost->uses[id] == use)
		vhost->idle[vhost->idle_count++] = id;
	vhost->uses[id] &= ~use;
}

static void *claim_buffer(struct vhost *vhost)
{
	struct virtqueue *tx = &vhost->device.queues[VHOST_TX];

	/* Once in a batch is enough, since the switch writes the line that tells. */
	if (tx->offered == tx->kicked || vhost->idle_count == 0)
		for (unsigned n = virtqueue_used(tx); n > 0; n--)
			end_use(vhost, virtqueue_take(tx).id, USE_POSTED);
	if (vhost->idle_count == 0)
		return NULL;
	return claimed_frame(vhost) + NETDEV_HEADER_BYTES;
}

static void *vhost_claim(void *netdev)
{
	return netdev_burst_is_over(netdev) ? NULL : claim_buffer(vhost_of(netdev));
}

/* Sends the claimed buffer. Its virtio-net header stays as it began, all zero: no offloads. */
static void post(struct vhost *vhost, size_t frame_bytes)
{
	struct virtqueue *tx = &vhost->device.queues[VHOST_TX];
	uint16_t id;

	/* With no switch it is lost, as on a cable. */
	if (vhost->link.socket < 0)
		return;
	id = vhost->idle[--vhost->idle_count];
	vhost->uses[id] = USE_POSTED;
	if (tx->ring.desc[id].len != NET_HEADER_BYTES + frame_bytes)
		tx->ring.desc[id].len = NET_HEADER_BYTES + frame_bytes;
	virtqueue_offer(tx, id);
	if ((uint16_t)(tx->offered - tx->kicked) % PUBLISH_EVERY == 0)
		virtqueue_publish(tx);
}

static void vhost_send(void *netdev, const struct wire_endpoint *to, size_t length)
{
	struct vhost *vhost = vhost_of(netdev);
	struct wire_endpoint from = vhost->address, untagged = *to;

	netdev_count_sent(netdev, length);
	untagged.vlan = 0;
	if (to->ip == from.ip) /* a kernel drops what comes in from its own address */
		from.ip = wire_alias_ip(from.mac);
	post(vhost, wire_frame_write(claimed_frame(vhost), &from, &untagged, length) + length);
}

static uint16_t id_of(const struct vhost *vhost, const void *within)
{
	return ((const char *)within - (const char *)vhost->shared[VHOST_TX].slots) /
	       sizeof(struct slot);
}

static bool vhost_retain(void *netdev, const void *datagram)
{
	struct vhost *vhost = vhost_of(netdev);
	uint16_t id = id_of(vhost, datagram);

	if (vhost->uses[id] != USE_POSTED || vhost->retained_count == RETAINED_MAX)
		return false;
	vhost->uses[id] |= USE_RETAINED;
	vhost->retained_count++;
	return true;
}

static void vhost_release(void *netdev, const void *within)
{
	struct vhost *vhost = vhost_of(netdev);

	end_use(vhost, id_of(vhost, within), USE_RETAINED);
	vhost->retained_count--;
}

/* The switch fills buffers in turn, so only if few are offered do they stay in the caches. */
static void offer_spares(struct vhost *vhost)
{
	struct virtqueue *rx = &vhost->device.queues[VHOST_RX];

	while (vhost->spare_count && QUEUE_SIZE - vhost->spare_count < vhost->base.rx_wanted)
		virtqueue_offer(rx, vhost->spare[--vhost->spare_count]);
	virtqueue_kick(rx);
}

static void vhost_flush(struct netdev *netdev)
{
	offer_spares(vhost_of(netdev));
	virtqueue_kick(&vhost_of(netdev)->device.queues[VHOST_TX]);
}

/* Floods reach us too: ARP, and frames for addresses that the switch has not learnt. */
static bool find_datagram(const struct vhost *vhost, const uint8_t *frame, size_t bytes,
			  struct wire_datagram *datagram)
{
	enum wire_frame_kind kind = wire_frame_read(frame, bytes, bytes, datagram);

	if (kind == WIRE_FRAME_PEER && datagram->to.ip == wire_alias_ip(vhost->address.mac))
		datagram->to.ip = vhost->address.ip;
	return (kind == WIRE_FRAME_PEER ||
		(kind == WIRE_FRAME_OURS && datagram->from.udp_port == WIRE_UDP_PORT)) &&
	       wire_endpoint_equal(&datagram->to, &vhost->address);
}

static void answer_arp(struct vhost *vhost, const uint8_t *frame, size_t bytes)
{
	uint32_t ip;

	if (!arp_read_request(frame, bytes, &ip) || ip != wire_alias_ip(vhost->address.mac) ||
	    !claim_buffer(vhost))
		return;
	arp_write_reply(claimed_frame(vhost), frame, vhost->address.mac);
	post(vhost, ARP_FRAME_BYTES);
	vhost_flush(&vhost->base);
}

static void prefetch_headers(const struct vhost *vhost, uint16_t id)
{
	const uint8_t *slot = vhost->shared[VHOST_RX].slots[id].skew;

	__builtin_prefetch(slot);
	__builtin_prefetch(slot + CACHE_LINE);
}

static void vhost_receive(struct netdev *netdev, netdev_deliver *deliver, void *context)
{
	struct vhost *vhost = vhost_of(netdev);
	struct virtqueue *rx = &vhost->device.queues[VHOST_RX];

	virtqueue_want_calls(rx, false);
	for (unsigned n = virtqueue_used(rx); n > 0; n--) {
		struct vring_used_elem used = virtqueue_take(rx);
		const uint8_t *frame = frame_of(vhost, VHOST_RX, used.id);
		bool fits = used.len >= NET_HEADER_BYTES && used.len <= BUFFER_BYTES;
		size_t bytes = fits ? used.len - NET_HEADER_BYTES : 0;
		struct wire_datagram datagram;

		if (n > 1)
			prefetch_headers(vhost, virtqueue_peek(rx).id);
		if (find_datagram(vhost, frame, bytes, &datagram))
			deliver(context, frame + datagram.offset, datagram.length, datagram.marks,
				&datagram.from);
		else
			answer_arp(vhost, frame, bytes);
		if (vhost->spare_count < QUEUE_SIZE)
			vhost->spare[vhost->spare_count++] = used.id;
	}
	offer_spares(vhost);
}

static bool vhost_arm(struct netdev *netdev)
{
	struct virtqueue *rx = &vhost_of(netdev)->device.queues[VHOST_RX];

	virtqueue_want_calls(rx, true);
	return virtqueue_used(rx) == 0;
}

static void reset_queue(struct vhost *vhost, unsigned index)
{
	struct virtqueue *queue = &vhost->device.queues[index];
	struct shared_queue *shared = &vhost->shared[index];

	memset(shared->rings, 0, sizeof(shared->rings));
	queue->offered = queue->kicked = queue->taken = 0;
	vring_init(&queue->ring, QUEUE_SIZE, shared->rings, CACHE_LINE);
	virtqueue_want_calls(queue, false);
	for (unsigned id = 0; id < QUEUE_SIZE; id++) {
		queue->ring.desc[id] = (struct vring_desc){
			.addr = shared->slots[id].buffer - vhost->device.memory,
			.len = BUFFER_BYTES,
			.flags = index == VHOST_RX ? VRING_DESC_F_WRITE : 0,
		};
	}
}

static void reset_device(struct vhost *vhost)
{
	reset_queue(vhost, VHOST_RX);
	reset_queue(vhost, VHOST_TX);
	vhost->idle_count = vhost->spare_count = 0;
	for (unsigned id = 0; id < QUEUE_SIZE; id++) {
		vhost->uses[id] &= USE_RETAINED;
		if (!vhost->uses[id])
			vhost->idle[vhost->idle_count++] = id;
		vhost->spare[vhost->spare_count++] = id;
	}
	offer_spares(vhost);
}

static void vhost_polled(struct netdev *netdev, const struct pollfd fds[NETDEV_FDS])
{
	struct vhost *vhost = vhost_of(netdev);
	enum vhost_link_event event = VHOST_LINK_UNCHANGED;

	if (fds[POLL_CALL].revents)
		descriptor_clear(fds[POLL_CALL].fd);
	if (fds[POLL_LINK].revents)
		event = vhost_link_serve(&vhost->link, &vhost->device);
	if (event == VHOST_LINK_LOST)
		reset_device(vhost);
}

static bool vhost_is_unread(void *netdev)
{
	const struct vhost *vhost = vhost_of(netdev);
	const struct virtqueue *tx = &vhost->device.queues[VHOST_TX];

	return vhost->link.socket >= 0 && (uint16_t)(tx->taken + virtqueue_used(tx)) != tx->offered;
}

static bool vhost_diagnose(struct netdev *netdev, uint64_t waited_ns, struct error *why)
{
	const struct vhost_link *link = &vhost_of(netdev)->link;

	if (link->socket >= 0)
		return false;
	error_format(why, "the switch is gone, and was not back within %s: %.400s",
		     units_duration(waited_ns).text, link->cause.text);
	return true;
}

static void vhost_close(struct netdev *netdev)
{
	struct vhost *vhost = vhost_of(netdev);

	vhost_link_close(&vhost->link);
	descriptor_close(&vhost->device.memory_fd);
	for (unsigned i = 0; i < VHOST_QUEUES; i++) {
		descriptor_close(&vhost->device.queues[i].kick_fd);
		descriptor_close(&vhost->device.queues[i].call_fd);
	}
	if (vhost->shared)
		munmap(vhost->shared, vhost->device.memory_bytes);
	free(vhost);
}

static const struct netdev_ops vhost_ops = {
	.name = "vhost",
	.flush = vhost_flush,
	.receive = vhost_receive,
	.arm = vhost_arm,
	.polled = vhost_polled,
	.diagnose = vhost_diagnose,
	.close = vhost_close,
};

/*
 * Sealed, because memory that shrank would raise SIGBUS in the switch. Only the buffers that are
 * used become resident, so thousands of communicators fit a machine.
 */
static bool share_memory(struct vhost *vhost, struct error *err)
{
	size_t bytes = roundup(VHOST_QUEUES * sizeof(struct shared_queue), (size_t)getpagesize());
	int fd = memfd_create("sumwire", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory;

	vhost->device.memory_fd = fd;
	if (fd < 0) {
		descriptor_failed("shared memory", err);
		return false;
	}
	if (ftruncate(fd, bytes) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return error_set(err, "cannot make shared memory: %m%s",
				 errno == EFBIG ? "; raise the limit `ulimit -f`" : "");
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return error_set(err, "cannot map shared memory: %m; raise the limit on address "
				      "space (ulimit -v) or on mappings (vm.max_map_count)");
	vhost->shared = memory;
	vhost->device.memory = memory;
	vhost->device.memory_bytes = bytes;
	return true;
}

static bool start(struct vhost *vhost, const char *path, uint64_t deadline_ns, struct error *err)
{
	struct virtqueue *queues = vhost->device.queues;

	if (!share_memory(vhost, err) || !descriptor_event(&queues[VHOST_RX].call_fd, err) ||
	    !descriptor_event(&queues[VHOST_TX].kick_fd, err))
		return false;
	reset_device(vhost);
	if (!vhost_link_open(&vhost->link, path, &vhost->device, deadline_ns, err))
		return false;
	vhost->base.fds[POLL_CALL] =
		(struct pollfd){.fd = queues[VHOST_RX].call_fd, .events = POLLIN};
	vhost->base.fds[POLL_LINK] = (struct pollfd){.fd = vhost->link.poll_fd, .events = POLLIN};
	return true;
}

struct netdev *vhost_netdev_open(const struct netdev_config *config, uint64_t deadline_ns,
				 struct error *err)
{
	const struct virtqueue unopened = {.kick_fd = -1, .call_fd = -1};
	struct vhost *vhost = malloc(sizeof(*vhost));

	if (!vhost) {
		error_format(err, "out of memory");
		return NULL;
	}
	*vhost = (struct vhost){
		.base =
			{
				.ops = &vhost_ops,
				.io = {vhost_claim, vhost_send, &vhost->base, vhost_retain,
				       vhost_release, vhost_is_unread},
				.mtu = config->mtu,
				.rx_capacity = QUEUE_SIZE,
				.rx_wanted = RX_WANTED_FIRST,
				.inflight_bytes_max = INFLIGHT_BYTES_MAX,
			},
		.device = {.memory_fd = -1, .queues = {unopened, unopened}},
		.link = VHOST_LINK_UNOPENED,
		.address = config->address,
	};
	if (start(vhost, config->vhost_path, deadline_ns, err))
		return &vhost->base;
	error_prepend(err, "vhost socket %.200s", config->vhost_path);
	vhost_close(&vhost->base);
	return NULL;
}
