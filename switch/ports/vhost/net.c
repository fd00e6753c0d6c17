/*
 * Each burst takes three passes: read the descriptors and prefetch their buffers, copy, and give
 * the buffers back. The peer's core wrote all of them last, so the misses of a burst then overlap.
 */

#include "switch/ports/vhost/net.h"

#include <sys/socket.h>

#include <rte_memcpy.h>
#include <rte_prefetch.h>

#include "switch/ports/vhost/steer.h"
#include "switch/ports/vnet.h"

/* Enough for a burst of jumbo frames in a Linux guest's buffers of 1.5 KB. */
#define BATCH_BUFFERS 256
#define BATCH_SEGMENTS (BATCH_BUFFERS + VHOST_QUEUE_SEGMENTS_MAX)

/* struct virtio_net_hdr_mrg_rxbuf, whose other fields are for offloads. Legacy ones end earlier. */
struct __attribute__((packed, may_alias)) net_header {
	uint64_t offloads;
	uint16_t more_offloads, buffer_count;
};

/* How much of a batch is filled. Apart from it, so that it stays in registers. */
struct fill {
	unsigned entries, buffers, segments;
};

struct vhost_batch {
	struct vhost_queue_buffer buffers[BATCH_BUFFERS];
	struct iovec segments[BATCH_SEGMENTS];
};

/* A place in a list of segments. */
struct cursor {
	const struct iovec *segment;
	size_t offset;
};

static struct virtio_pair *pair_of(struct device_queue *queue)
{
	return CONTAINER_OF(queue, struct virtio_pair, queue);
}

static struct virtio_net *net_of(const struct virtio_pair *pair)
{
	return CONTAINER_OF(pair->queue.device, struct virtio_net, device);
}

static bool is_full(struct fill fill)
{
	return fill.segments >= BATCH_BUFFERS;
}

/* Adds the ring's next buffer to the batch. NULL if there is none, or no room for it. */
static __rte_always_inline struct vhost_queue_buffer *
add_buffer(struct vhost_queue *vq, enum vhost_queue_layout layout, unsigned readable,
	   struct vhost_batch *batch, struct fill *fill)
{
	struct vhost_queue_buffer *buffer = &batch->buffers[fill->buffers];

	if (fill->entries >= readable || unlikely(is_full(*fill)))
		return NULL;
	buffer->segments = &batch->segments[fill->segments];
	if (!vhost_queue_read(vq, layout, fill->entries, buffer))
		return NULL;
	fill->entries += buffer->entries;
	fill->buffers++;
	fill->segments += buffer->segment_count;
	return buffer;
}

static void finish_burst(struct virtio_net *net, struct vhost_queue *vq,
			 const struct vhost_batch *batch, unsigned count)
{
	if (count)
		vhost_queue_complete(vq, batch->buffers, count);
	if (unlikely(vq->fault))
		shutdown(net->socket, SHUT_RD);
}

/* Moves on by at most `*bytes`, sets that to how far it got in one piece, and returns the piece. */
static void *cursor_take(struct cursor *cursor, size_t *bytes)
{
	while (cursor->offset >= cursor->segment->iov_len)
		cursor->offset -= cursor->segment++->iov_len;

	char *piece = (char *)cursor->segment->iov_base + cursor->offset;

	*bytes = MIN(*bytes, cursor->segment->iov_len - cursor->offset);
	cursor->offset += *bytes;
	return piece;
}

static void cursor_read(struct cursor *cursor, void *to, size_t bytes)
{
	for (size_t done = 0, part; (part = bytes - done); done += part) {
		const void *piece = cursor_take(cursor, &part);

		rte_memcpy((char *)to + done, piece, part);
	}
}

static void cursor_write(struct cursor *cursor, const void *from, size_t bytes)
{
	for (size_t done = 0, part; (part = bytes - done); done += part) {
		void *piece = cursor_take(cursor, &part);

		rte_memcpy(piece, (const char *)from + done, part);
	}
}

/* From the peer. */

/*
 * Frees the frame if it fails. A frame that needs a chain is a TSO frame or too big, but the node
 * drops it, so that captures show it.
 */
static __rte_noinline bool gather(const struct virtio_pair *pair,
				  const struct vhost_queue_buffer *buffer, struct rte_mbuf *frame)
{
	const struct virtio_net *net = net_of(pair);
	struct cursor cursor = {buffer->segments, net->header_bytes};
	uint32_t left = buffer->bytes - MIN(buffer->bytes, net->header_bytes);
	bool fits = left <= VNET_FRAME_BYTES_MAX;

	frame->pkt_len = left;
	for (struct rte_mbuf *piece = frame; fits && piece; piece = piece->next) {
		piece->data_len = MIN(left, rte_pktmbuf_tailroom(piece));
		cursor_read(&cursor, rte_pktmbuf_mtod(piece, void *), piece->data_len);
		left -= piece->data_len;
		if (!left)
			return true;
		piece->next = rte_pktmbuf_alloc(frame->pool);
		frame->nb_segs += piece->next != NULL;
	}
	access_port_count_drop(pair->queue.rx_access, fits ? DROP_NO_BUFFER : DROP_TOO_BIG, 1);
	rte_pktmbuf_free(frame);
	return false;
}

/* Frees the frame if it fails. The header is read once, since the peer could change it. */
static bool read_request(const struct virtio_pair *pair, const struct vhost_queue_buffer *buffer,
			 struct rte_mbuf *frame)
{
	struct virtio_net_hdr header = {0};

	if (likely(buffer->segments->iov_len >= sizeof(header)))
		memcpy(&header, buffer->segments->iov_base, sizeof(header));
	else if (buffer->bytes >= sizeof(header))
		cursor_read(&(struct cursor){buffer->segments, 0}, &header, sizeof(header));
	atomic_signal_fence(memory_order_seq_cst);
	if (!header.flags && !header.gso_type)
		return true;
	/* UDP GSO is not offered. */
	if (vnet_read(&header, frame) ? !(frame->ol_flags & RTE_MBUF_F_TX_UDP_SEG)
				      : vnet_finish_checksum(&header, frame))
		return true;
	access_port_count_drop(pair->queue.rx_access, DROP_BAD_OFFLOAD, 1);
	rte_pktmbuf_free(frame);
	return false;
}

static __rte_always_inline unsigned copy_in(const struct virtio_pair *pair, bool has_requests,
					    const struct vhost_queue_buffer *buffers,
					    struct rte_mbuf **frames, unsigned count)
{
	const struct virtio_net *net = net_of(pair);
	const uint32_t header_bytes = net->header_bytes;
	unsigned kept = 0;

	if (unlikely(rte_pktmbuf_alloc_bulk(net->device.port->pool, frames, count) != 0)) {
		access_port_count_drop(pair->queue.rx_access, DROP_NO_BUFFER, count);
		return 0;
	}

	const uint32_t room = rte_pktmbuf_tailroom(frames[0]);

	for (unsigned i = 0; i < count; i++) {
		const struct vhost_queue_buffer *buffer = &buffers[i];
		uint32_t bytes = buffer->bytes - header_bytes; /* beyond the room if it wraps */
		struct rte_mbuf *frame = frames[i];

		if (likely(buffer->segment_count == 1 && bytes <= room)) {
			frame->pkt_len = frame->data_len = bytes;
			rte_memcpy(rte_pktmbuf_mtod(frame, void *),
				   (char *)buffer->segments->iov_base + header_bytes, bytes);
		} else if (!gather(pair, buffer, frame)) {
			continue;
		}
		if (!has_requests || read_request(pair, buffer, frame))
			frames[kept++] = frame;
	}
	return kept;
}

/* A burst is counted in mbufs, so that TSO frames do not keep other devices waiting. */
static unsigned limit_burst(const struct virtio_net *net, const struct vhost_queue_buffer *buffers,
			    unsigned count)
{
	uint64_t limit = (uint64_t)FRAME_BURST * net->device.port->mtu, bytes = 0;
	unsigned taken = 0;

	while (taken < count && bytes < limit)
		bytes += buffers[taken++].bytes;
	return taken;
}

static __rte_noinline unsigned copy_in_plain(const struct virtio_pair *pair,
					     const struct vhost_queue_buffer *buffers,
					     struct rte_mbuf **frames, unsigned count)
{
	return copy_in(pair, false, buffers, frames, count);
}

static __rte_noinline unsigned copy_in_requests(const struct virtio_pair *pair,
						const struct vhost_queue_buffer *buffers,
						struct rte_mbuf **frames, unsigned count)
{
	return copy_in(pair, true, buffers, frames, count);
}

static __rte_always_inline unsigned
dequeue(struct virtio_pair *pair, enum vhost_queue_layout layout, struct rte_mbuf **frames)
{
	struct virtio_net *net = net_of(pair);
	struct vhost_queue *vq = &pair->rings[VHOST_TX];
	unsigned readable = vhost_queue_readable(vq, layout), count = 0;
	const uint32_t header_bytes = net->header_bytes;
	const struct vhost_queue_buffer *buffer;
	struct fill fill = {0};
	struct vhost_batch batch;

	while (fill.buffers < FRAME_BURST &&
	       (buffer = add_buffer(vq, layout, readable, &batch, &fill)))
		rte_prefetch0((char *)buffer->segments->iov_base + header_bytes);
	if (fill.buffers && net->sends_requests) {
		fill.buffers = limit_burst(net, batch.buffers, fill.buffers);
		count = copy_in_requests(pair, batch.buffers, frames, fill.buffers);
	} else if (fill.buffers) {
		count = copy_in_plain(pair, batch.buffers, frames, fill.buffers);
	}
	for (unsigned i = 0; i < fill.buffers; i++)
		batch.buffers[i].bytes = 0;
	finish_burst(net, vq, &batch, fill.buffers);
	return count;
}

static unsigned receive(struct device_queue *queue, struct rte_mbuf *frames[DEVICE_RECEIVE_MAX])
{
	struct virtio_pair *pair = pair_of(queue);
	const struct vhost_queue *vq = &pair->rings[VHOST_TX];

	if (unlikely(vq->fault))
		return 0;
	return vq->layout == VHOST_QUEUE_PACKED ? dequeue(pair, VHOST_QUEUE_PACKED, frames)
						: dequeue(pair, VHOST_QUEUE_SPLIT, frames);
}

/* To the peer. */

static __rte_noinline void scatter(const struct virtio_net *net, const struct rte_mbuf *frame,
				   const struct vhost_queue_buffer *first, unsigned buffer_count)
{
	const struct virtio_net_hdr_mrg_rxbuf header = {vnet_write(frame), buffer_count};
	struct cursor cursor = {first->segments, 0};

	cursor_write(&cursor, &header, net->header_bytes);
	for (const struct rte_mbuf *piece = frame; piece; piece = piece->next)
		cursor_write(&cursor, rte_pktmbuf_mtod(piece, const void *), piece->data_len);
}

static __rte_always_inline void copy_out(const struct virtio_net *net, const struct rte_mbuf *frame,
					 const struct vhost_queue_buffer *first,
					 unsigned buffer_count)
{
	struct net_header *header = first->segments->iov_base;

	if (unlikely(frame->nb_segs > 1 || offload_wants_checksum(frame) ||
		     first->segments->iov_len < sizeof(*header) + frame->pkt_len)) {
		scatter(net, frame, first, buffer_count);
		return;
	}
	/* It is usually right already, in a cache line that a store would take from the peer. */
	if (header->offloads || header->more_offloads || header->buffer_count != 1)
		*header = (struct net_header){.buffer_count = 1};
	rte_memcpy(header + 1, rte_pktmbuf_mtod(frame, const void *), frame->pkt_len);
}

/* Whether a frame that did not fit the buffers from `before` to `after` never will. */
static bool can_never_fit(const struct virtio_net *net, const struct vhost_queue *vq,
			  struct fill before, struct fill after)
{
	if (!net->merges_buffers)
		return after.buffers > before.buffers;
	return after.entries - before.entries >= vq->size ||
	       (before.buffers == 0 && is_full(after));
}

static __rte_always_inline unsigned enqueue(struct virtio_pair *pair,
					    enum vhost_queue_layout layout,
					    struct rte_mbuf **frames, unsigned count)
{
	struct virtio_net *net = net_of(pair);
	struct vhost_queue *vq = &pair->rings[VHOST_RX];
	unsigned readable = vhost_queue_readable(vq, layout), taken;
	const uint32_t header_bytes = net->header_bytes;
	uint16_t buffer_counts[FRAME_BURST];
	struct fill fill = {0};
	struct vhost_batch batch;

	count = MIN(count, FRAME_BURST);
	for (taken = 0; taken < count; taken++) {
		uint32_t left = header_bytes + frames[taken]->pkt_len;
		const struct fill before = fill;
		struct vhost_queue_buffer *buffer;

		while ((buffer = add_buffer(vq, layout, readable, &batch, &fill))) {
			rte_prefetch0(buffer->segments->iov_base);
			__builtin_prefetch((char *)buffer->segments->iov_base + header_bytes, 1);
			buffer->bytes = MIN(buffer->bytes, left);
			left -= buffer->bytes;
			if (likely(!left) || !net->merges_buffers)
				break;
		}
		if (unlikely(left)) {
			bool is_too_big = can_never_fit(net, vq, before, fill);

			fill = before;
			if (!is_too_big)
				break;
			access_port_count_unsent(pair->queue.tx_access, frames[taken],
						 DROP_TOO_BIG);
		}
		buffer_counts[taken] = fill.buffers - before.buffers;
	}
	if (likely(header_bytes == sizeof(struct net_header))) {
		for (unsigned i = 0, first = 0; i < taken; first += buffer_counts[i++])
			if (likely(buffer_counts[i]))
				copy_out(net, frames[i], &batch.buffers[first], buffer_counts[i]);
	} else { /* a legacy driver's, which merges none */
		for (unsigned i = 0, first = 0; i < taken; first += buffer_counts[i++])
			if (buffer_counts[i])
				scatter(net, frames[i], &batch.buffers[first], 1);
	}
	finish_burst(net, vq, &batch, fill.buffers);
	rte_pktmbuf_free_bulk(frames, taken);
	return taken;
}

static unsigned transmit_on(struct virtio_pair *pair, struct rte_mbuf **frames, unsigned count)
{
	const struct vhost_queue *vq = &pair->rings[VHOST_RX];

	if (unlikely(vq->fault))
		return 0;
	return vq->layout == VHOST_QUEUE_PACKED ? enqueue(pair, VHOST_QUEUE_PACKED, frames, count)
						: enqueue(pair, VHOST_QUEUE_SPLIT, frames, count);
}

/* Each of the worker's rings gets its flows in one burst. What is left moves to the end. */
static __rte_noinline unsigned transmit_by_flow(struct virtio_pair *first, struct rte_mbuf **frames,
						unsigned count)
{
	const struct device *device = first->queue.device;
	unsigned pair_count = (device->queue_count - first->queue.index - 1) / device->stride + 1;
	struct rte_mbuf *burst[FRAME_BURST], *left[FRAME_BURST];
	unsigned pairs[FRAME_BURST], left_count = 0;

	for (unsigned i = 0; i < count; i++)
		pairs[i] = steer_frame(frames[i], pair_count);
	for (size_t pair = 0; pair < pair_count; pair++) {
		unsigned size = 0;

		for (unsigned i = 0; i < count; i++)
			if (pairs[i] == pair)
				burst[size++] = frames[i];

		unsigned sent = size ? transmit_on(first + pair * device->stride, burst, size) : 0;

		while (sent < size)
			left[left_count++] = burst[sent++];
	}

	unsigned taken = count - left_count;

	memcpy(frames + taken, left, left_count * sizeof(struct rte_mbuf *));
	return taken;
}

static unsigned transmit(void *argument, struct rte_mbuf **frames, unsigned count)
{
	struct device_queue *queue = argument;

	if (unlikely(!queue->is_started))
		return 0;
	if (queue->index + queue->device->stride < queue->device->queue_count)
		return transmit_by_flow(pair_of(queue), frames, MIN(count, FRAME_BURST));
	return transmit_on(pair_of(queue), frames, count);
}

static void ask_for_kicks(struct device_queue *queue, bool wanted)
{
	struct vhost_queue *vq = &pair_of(queue)->rings[VHOST_TX];

	if (!vq->fault)
		vhost_queue_want_kicks(vq, wanted);
}

const struct queue_ops virtio_net_ops = {
	.wake = WAKE_KICK,
	.receive = receive,
	.transmit = transmit,
	.ask_for_kicks = ask_for_kicks,
};
