/*
 * Drivers' dynamic mbuf fields overlap the packet metadata, since DPDK probes devices before a
 * program can reserve its own. They are never in use at once: the metadata is written after
 * reception, and cleared here before transmission, and no dynamic flag passes either way.
 */

#include "switch/ports/ethdev/queue.h"

#include <rte_ethdev.h>

#include "dataplane/packet/meta.h"

static struct ethdev_queue *ethdev_queue_of(struct device_queue *queue)
{
	return CONTAINER_OF(queue, struct ethdev_queue, queue);
}

static unsigned unstage(struct device_queue *queue, struct rte_mbuf **frames, unsigned count)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *copy =
			rte_pktmbuf_copy(frames[i], queue->device->port->pool, 0, UINT32_MAX);

		rte_pktmbuf_free(frames[i]);
		if (copy)
			frames[kept++] = copy;
		else
			access_port_count_drop(queue->rx_access, DROP_NO_BUFFER, 1);
	}
	return kept;
}

static unsigned receive(struct device_queue *queue, struct rte_mbuf *frames[DEVICE_RECEIVE_MAX])
{
	const struct ethdev_queue *own = ethdev_queue_of(queue);
	unsigned count = rte_eth_rx_burst(own->id, queue->index, frames, FRAME_BURST);

	for (unsigned i = 0; i < count; i++) {
		/*
		 * Some NICs fill only a part of each buffer. Any frame of the MTU fits one, and the
		 * node drops a longer one.
		 */
		if (unlikely(frames[i]->nb_segs > 1))
			rte_pktmbuf_linearize(frames[i]);
		/* Some drivers strip tags unasked. A fresh mbuf has the room to put one back. */
		if (unlikely(frames[i]->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED))
			rte_vlan_insert(&frames[i]);
		frames[i]->ol_flags &= RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL;
	}
	return own->pool == queue->device->port->pool ? count : unstage(queue, frames, count);
}

static void clear_metadata(struct rte_mbuf *frame)
{
	memset(frame_meta(frame), 0, sizeof(struct frame_meta));
}

static void free_pieces(struct ethdev_queue *own)
{
	rte_pktmbuf_free_bulk(own->pieces + own->pieces_sent, own->piece_count - own->pieces_sent);
	own->piece_count = own->pieces_sent = 0;
}

void ethdev_queue_clear(struct ethdev_queue *queue)
{
	free_pieces(queue);
	rte_pktmbuf_free(queue->whole);
	queue->whole = NULL;
}

/* Returns why the frame cannot be sent, or DROP_REASON_COUNT. */
static enum drop_reason make_pieces(struct ethdev_queue *own, struct rte_mbuf *frame)
{
	ethdev_queue_clear(own); /* an earlier frame, which the port has dropped since */
	if (offload_wire_bytes(frame) > own->limits.frame_bytes_max)
		return DROP_TOO_BIG;
	clear_metadata(frame);
	own->piece_count = ethdev_tx_make_pieces(frame, own->pool, own->pieces);
	if (!own->piece_count)
		return DROP_NO_BUFFER;
	if (rte_eth_tx_prepare(own->id, own->queue.index, own->pieces, own->piece_count) <
	    own->piece_count)
		return DROP_DEVICE_ERROR;
	rte_pktmbuf_refcnt_update(frame, 1);
	own->whole = frame;
	return DROP_REASON_COUNT;
}

/* Returns whether it took the frame: only with its last piece, so that the port tries again. */
static __rte_noinline bool transmit_pieces(struct ethdev_queue *own, struct rte_mbuf *frame)
{
	enum drop_reason fault = own->whole == frame ? DROP_REASON_COUNT : make_pieces(own, frame);

	if (fault != DROP_REASON_COUNT) {
		access_port_count_unsent(own->queue.tx_access, frame, fault);
	} else {
		own->pieces_sent +=
			rte_eth_tx_burst(own->id, own->queue.index, own->pieces + own->pieces_sent,
					 own->piece_count - own->pieces_sent);
		if (own->pieces_sent < own->piece_count)
			return false;
	}
	ethdev_queue_clear(own);
	rte_pktmbuf_free(frame);
	return true;
}

static unsigned count_accepted(const struct ethdev_queue *own, struct rte_mbuf **frames,
			       unsigned count)
{
	const struct ethdev_tx_limits limits = own->limits;
	unsigned accepted = 0;

	if (unlikely(frames[0] == own->whole))
		return 0;
	while (accepted < count && ethdev_tx_accept(&limits, frames[accepted]))
		clear_metadata(frames[accepted++]);
	return accepted;
}

static unsigned transmit(void *queue, struct rte_mbuf **frames, unsigned count)
{
	struct ethdev_queue *own = ethdev_queue_of(queue);
	const uint16_t id = own->id, index = own->queue.index;
	unsigned taken = 0;

	while (likely(own->queue.is_started) && taken < count) {
		unsigned accepted = count_accepted(own, frames + taken, count - taken);
		unsigned prepared =
			accepted ? rte_eth_tx_prepare(id, index, frames + taken, accepted) : 0;
		unsigned sent =
			prepared ? rte_eth_tx_burst(id, index, frames + taken, prepared) : 0;

		taken += sent;
		if (sent < prepared || taken == count)
			break;
		if (prepared < accepted)
			ethdev_tx_restore(frames[taken]);
		if (!transmit_pieces(own, frames[taken]))
			break;
		taken++;
	}
	return taken;
}

const struct queue_ops ethdev_busy_ops = {
	.wake = WAKE_BUSY,
	.receive = receive,
	.transmit = transmit,
};

const struct queue_ops ethdev_timer_ops = {
	.wake = WAKE_TIMER,
	.receive = receive,
	.transmit = transmit,
};
