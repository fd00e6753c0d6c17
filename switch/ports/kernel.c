#include "switch/ports/kernel.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <rte_ether.h>

#include "control/topology/port.h"
#include "switch/ports/vnet.h"
#include "switch/workers/worker.h"

#define SEGMENTS_PER_FRAME_MAX (VNET_FRAME_BYTES_MAX / WIRE_MTU_MIN + 2)

/* Buffers for the longest frame and one byte more, since a tap truncates silently. */
struct rx_buffers {
	struct virtio_net_hdr header;
	struct tpacket_auxdata aux;
	struct rte_mbuf *segments[SEGMENTS_PER_FRAME_MAX];
	uint32_t segment_bytes;
	unsigned segment_count, missing; /* the first `missing` have gone into a frame */
};

static enum drop_reason note_failure(struct kernel_device *kernel, int error)
{
	bool gone = error == EBADFD || error == ENXIO || error == ENODEV;

	/* Netlink covers only our namespace, and a tap may be in any. */
	if (gone && kernel->kind == KERNEL_TAP) {
		if (!kernel->is_gone)
			port_warn(kernel->device.port,
				  "its interface has gone; delete the port and add it again");
		kernel->is_gone = true;
		worker_device_removed(&kernel->queue);
	}
	if (gone || error == ENETDOWN || error == EIO)
		return DROP_PORT_DOWN;
	return error == EMSGSIZE ? DROP_TOO_BIG : DROP_DEVICE_ERROR;
}

static ssize_t read_socket(int fd, struct iovec *vector, unsigned count,
			   struct tpacket_auxdata *aux)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*aux))];
	struct msghdr message = {
		.msg_iov = vector,
		.msg_iovlen = count,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(fd, &message, 0);

	if (length >= 0 && CMSG_FIRSTHDR(&message))
		memcpy(aux, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(*aux));
	return length;
}

/* Returns the frame's length, or -1. With segments missing, it reads the frame only to drop it. */
static ssize_t read_segments(struct kernel_device *kernel, struct rx_buffers *rx)
{
	struct iovec vector[1 + SEGMENTS_PER_FRAME_MAX] = {{&rx->header, sizeof(rx->header)}};
	unsigned count = rx->missing ? 0 : rx->segment_count;
	ssize_t length;

	for (unsigned i = 0; i < count; i++)
		vector[1 + i] = (struct iovec){rte_pktmbuf_mtod(rx->segments[i], void *),
					       rx->segment_bytes};
	length = kernel->kind == KERNEL_TAP ? readv(kernel->fd, vector, 1 + count)
					    : read_socket(kernel->fd, vector, 1 + count, &rx->aux);
	return length < 0 ? -1 : length - (ssize_t)sizeof(rx->header);
}

static struct rte_mbuf *chain_segments(struct rx_buffers *rx, uint32_t length)
{
	struct rte_mbuf *frame = rx->segments[0];

	frame->pkt_len = length;
	for (struct rte_mbuf *segment = frame; segment; segment = segment->next) {
		segment->data_len = MIN(length, rx->segment_bytes);
		length -= segment->data_len;
		rx->missing++;
		segment->next = length > 0 ? rx->segments[rx->missing] : NULL;
	}
	frame->nb_segs = rx->missing;
	return frame;
}

/* The kernel takes the outer tag off before a packet socket sees the frame. */
static void restore_tag(struct rte_mbuf *frame, struct rx_buffers *rx)
{
	const size_t address_bytes = 2 * (size_t)ETH_ALEN;
	const rte_be16_t tag[] = {rte_cpu_to_be_16(rx->aux.tp_vlan_tpid),
				  rte_cpu_to_be_16(rx->aux.tp_vlan_tci)};
	char *head = rte_pktmbuf_prepend(frame, sizeof(tag));

	RTE_VERIFY(head); /* a fresh mbuf has headroom */
	memmove(head, head + sizeof(tag), address_bytes);
	memcpy(head + address_bytes, tag, sizeof(tag));
	rx->header.csum_start += sizeof(tag);
}

static unsigned drop(struct device_queue *queue, struct rte_mbuf *frame, enum drop_reason reason)
{
	access_port_count_drop(queue->rx_access, reason, 1);
	rte_pktmbuf_free(frame);
	return 0;
}

/* Makes frames of what was read, and returns how many: several for a UDP GSO frame. */
static unsigned take_frames(struct device_queue *queue, struct rx_buffers *rx, uint32_t length,
			    struct rte_mbuf **frames)
{
	struct rte_mbuf *frame;
	unsigned count;

	if (rx->missing)
		return drop(queue, NULL, DROP_NO_BUFFER);
	if (length > VNET_FRAME_BYTES_MAX)
		return drop(queue, NULL, DROP_TOO_BIG);
	frame = chain_segments(rx, length);
	if (rx->aux.tp_status & TP_STATUS_VLAN_VALID)
		restore_tag(frame, rx);
	if (!vnet_read(&rx->header, frame))
		return drop(queue, frame, DROP_BAD_OFFLOAD);
	if (likely(!(frame->ol_flags & RTE_MBUF_F_TX_UDP_SEG))) {
		frames[0] = frame;
		return 1;
	}
	if (frame->l3_len + frame->l4_len + frame->tso_segsz > queue->device->port->mtu)
		return drop(queue, frame, DROP_TOO_BIG);
	count = offload_segment(frame, queue->device->port->pool, frames);
	return count > 0 ? count : drop(queue, NULL, DROP_NO_BUFFER);
}

static void read_failed(struct kernel_device *kernel, int error)
{
	/* A packet socket tells once that its interface went down, and may still hold frames. */
	if (error == ENETDOWN)
		return;
	/* It has also thrown away a frame whose offload the header cannot express. */
	if (error == EINVAL) {
		drop(&kernel->queue, NULL, DROP_BAD_OFFLOAD);
		return;
	}
	note_failure(kernel, error);
	kernel->queue.drained = true;
}

/* A burst is counted in buffers, so that long frames do not keep other devices waiting. */
static unsigned receive(struct device_queue *queue, struct rte_mbuf *frames[DEVICE_RECEIVE_MAX])
{
	struct kernel_device *kernel = CONTAINER_OF(queue, struct kernel_device, queue);
	struct rte_mempool *pool = queue->device->port->pool;
	struct rx_buffers rx = {.segment_bytes =
					rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM};
	unsigned count = 0;

	rx.missing = rx.segment_count = VNET_FRAME_BYTES_MAX / rx.segment_bytes + 1;
	for (unsigned spent = 0; spent < FRAME_BURST && count < FRAME_BURST;
	     spent += MAX(rx.missing, 1)) {
		ssize_t length;

		if (rx.missing && rte_pktmbuf_alloc_bulk(pool, rx.segments, rx.missing) == 0)
			rx.missing = 0;
		length = read_segments(kernel, &rx);
		if (length < 0) {
			read_failed(kernel, errno);
			break;
		}
		count += take_frames(queue, &rx, length, frames + count);
	}
	atomic_store_explicit(&kernel->was_read, true, memory_order_relaxed);
	rte_pktmbuf_free_bulk(rx.segments + rx.missing, rx.segment_count - rx.missing);
	return count;
}

/* Returns 0 or the error. */
static int write_frame(int fd, const struct rte_mbuf *frame)
{
	struct virtio_net_hdr header = vnet_write(frame);
	struct iovec vector[1 + SEGMENTS_PER_FRAME_MAX];
	unsigned count = 0;

	if (frame->nb_segs > SEGMENTS_PER_FRAME_MAX)
		return EMSGSIZE;
	vector[count++] = (struct iovec){&header, sizeof(header)};
	for (const struct rte_mbuf *segment = frame; segment; segment = segment->next)
		vector[count++] =
			(struct iovec){rte_pktmbuf_mtod(segment, void *), segment->data_len};
	return writev(fd, vector, count) < 0 ? errno : 0;
}

static unsigned transmit(void *queue, struct rte_mbuf **frames, unsigned count)
{
	struct kernel_device *kernel = CONTAINER_OF(queue, struct kernel_device, queue);
	unsigned taken;

	if (unlikely(!kernel->queue.is_started))
		return 0;
	for (taken = 0; taken < count; taken++) {
		int error = write_frame(kernel->fd, frames[taken]);

		if (error == EAGAIN)
			break;
		if (error)
			access_port_count_unsent(kernel->queue.tx_access, frames[taken],
						 note_failure(kernel, error));
	}
	rte_pktmbuf_free_bulk(frames, taken);
	return taken;
}

static const struct queue_ops kernel_ops = {
	.wake = WAKE_READABLE,
	.receive = receive,
	.transmit = transmit,
};

bool kernel_port_open(struct live_port *port, enum kernel_kind kind, int fd, uint64_t lost,
		      struct error *err)
{
	struct kernel_device *kernel = malloc(sizeof(*kernel));

	if (!kernel) {
		close(fd);
		return error_set(err, "out of memory");
	}
	*kernel = (struct kernel_device){
		.device = {.port = port, .queue_count = 1, .offloads = {true, true}},
		.kind = kind,
		.fd = fd,
		.lost = lost,
	};
	name_copy(kernel->device.name, port->config.name);
	device_add_queue(&kernel->device, &kernel->queue, 0, &kernel_ops);
	kernel->queue.fd = fd;
	if (!device_open(&kernel->device, err)) {
		close(fd);
		free(kernel);
		return false;
	}
	port->driver = kernel;
	return true;
}

bool kernel_port_check_mtu(const struct live_port *port, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	bool exists;

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s",
		 topology_port_target(&port->config));
	exists = ioctl(fd, SIOCGIFMTU, &request) == 0;
	close(fd);
	if (!exists || request.ifr_mtu >= port->mtu)
		return true;
	error_format(err, "`ip link set %s mtu %u`", request.ifr_name, port->mtu);
	return port_refuse_mtu(port, request.ifr_mtu, err);
}

void kernel_port_close(struct live_port *port)
{
	struct kernel_device *kernel = port->driver;

	device_detach(&kernel->device);
	close(kernel->fd);
	free(kernel);
}
