/* An ethdev's bursts. The control thread changes a queue only while its device is stopped. */
#pragma once

#include "switch/ports/device.h"
#include "switch/ports/ethdev/tx.h"

struct ethdev_queue {
	alignas(RTE_CACHE_LINE_SIZE) struct device_queue queue;
	uint16_t id;
	struct ethdev_tx_limits limits;
	struct rte_mempool *pool; /* the port's, or else the device's own, with a copy each way */
	/* A frame that is being sent in pieces. The reference keeps its address from being reused.
	 */
	struct rte_mbuf *whole;
	unsigned piece_count, pieces_sent;
	struct rte_mbuf *pieces[OFFLOAD_SEGMENTS_MAX];
};

/* For a device that loses frames while its ring is full, and for one that does not. */
extern const struct queue_ops ethdev_busy_ops, ethdev_timer_ops;

/* Frees the frames that it holds. */
void ethdev_queue_clear(struct ethdev_queue *queue);
