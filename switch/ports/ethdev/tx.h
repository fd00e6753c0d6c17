/*
 * Makes frames what an ethdev takes. Most go as they are, some with a request for the device's
 * checksum or TSO. For any other, software makes pieces that every device takes. No state.
 */
#pragma once

#include "dataplane/packet/offload.h"

/* Ethernet's minimum. A frame of under 17 bytes hangs a queue of Intel's 700 and 800 series. */
#define ETHDEV_FRAME_BYTES_MIN 60

struct ethdev_tx_limits {
	uint32_t frame_bytes_max;
	/* Of one frame, and of a TSO frame. With 0, every frame is copied. */
	uint16_t buffers_max, tso_buffers_max;
	bool computes_ip_checksums;
};

/* For ethdev_tx_accept. */
bool ethdev_tx_accept_request(const struct ethdev_tx_limits *limits, struct rte_mbuf *frame);

/* Whether the frame may go to rte_eth_tx_prepare. It may be asked again after that. */
static inline bool ethdev_tx_accept(const struct ethdev_tx_limits *limits, struct rte_mbuf *frame)
{
	if (unlikely(frame->pkt_len < ETHDEV_FRAME_BYTES_MIN))
		return false;
	if (offload_wants_checksum(frame))
		return ethdev_tx_accept_request(limits, frame);
	return frame->pkt_len <= limits->frame_bytes_max && frame->nb_segs <= limits->buffers_max;
}

/* Makes an accepted frame's request as it was, after rte_eth_tx_prepare has refused it. */
void ethdev_tx_restore(struct rte_mbuf *frame);

/*
 * Copies the frame into pieces from `pool`: segmented, with whole checksums, padded, and each in
 * one buffer. Returns how many, or 0 without buffers. The frame stays the caller's.
 */
unsigned ethdev_tx_make_pieces(struct rte_mbuf *frame, struct rte_mempool *pool,
			       struct rte_mbuf *pieces[OFFLOAD_SEGMENTS_MAX]);
