/*
 * Snapped frames, which only a timing-only simulation makes. As in a capture with a snap length,
 * `pkt_len` is the frame's length on the wire, but it holds only its headers. A rank's
 * holds SNAP_BYTES, which is what trimming leaves. No state; any thread.
 */
#pragma once

#include "dataplane/packet/meta.h"

#define SNAP_BYTES 128

/* As if a segment were chained on. Budgets and bursts count it, but it is not there. */
static inline void snap_append_segment(struct rte_mbuf *frame, uint32_t bytes)
{
	frame->pkt_len += bytes;
	frame->nb_segs++;
}

/* A deep copy of any frame, or NULL. rte_pktmbuf_copy would run off the end of a snapped one. */
static inline struct rte_mbuf *frame_copy(const struct rte_mbuf *frame, struct rte_mempool *pool)
{
	uint32_t held_bytes = frame->data_len;

	for (const struct rte_mbuf *segment = frame->next; segment; segment = segment->next)
		held_bytes += segment->data_len;

	struct rte_mbuf *copy = rte_pktmbuf_copy(frame, pool, 0, held_bytes);

	if (copy)
		copy->pkt_len = frame->pkt_len;
	return copy;
}
