/*
 * A batch: consecutive frames that every stage treats alike, so each decision is made once for all.
 * They have the same MAC addresses and VLAN, and the same metadata except for the flow hash. In a
 * batch of more than one, each is an IP packet in one buffer, within the MTU, with no offload
 * request.
 *
 * A batch points into its caller's array. No state.
 */
#pragma once

#include <rte_ether.h>

#include "dataplane/packet/meta.h"

struct batch {
	struct rte_mbuf **frames;
	uint32_t count, bytes;
};

/* `each` points to a frame's entry in the array. */
#define BATCH_FOREACH(each, batch) \
	for (struct rte_mbuf * *(each) = (batch).frames; (each) < (batch).frames + (batch).count; \
	     (each)++)

static inline struct batch batch_of_one(struct rte_mbuf **frame)
{
	return (struct batch){frame, 1, (*frame)->pkt_len};
}

static inline struct frame_meta *batch_meta(struct batch batch)
{
	return frame_meta(batch.frames[0]);
}

static inline uint32_t batch_bytes_before_last(struct batch batch)
{
	return batch.bytes - batch.frames[batch.count - 1]->pkt_len;
}

static inline bool batch_may_hold(const struct rte_mbuf *frame, uint32_t mtu)
{
	return frame->nb_segs == 1 && frame->pkt_len <= mtu + RTE_ETHER_HDR_LEN &&
	       !(frame->ol_flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG));
}

/* `fresh` metadata, just written at one access port, can differ only in what the headers say. */
static __rte_always_inline bool batch_metas_match(const struct frame_meta *a,
						  const struct frame_meta *b, bool fresh)
{
	const size_t flow_at = offsetof(struct frame_meta, flow);
	const size_t rest_at = fresh ? offsetof(struct frame_meta, hops) + sizeof(a->hops)
				     : flow_at + sizeof(a->flow);

	return memcmp((const char *)a + rest_at, (const char *)b + rest_at, sizeof(*a) - rest_at) ==
		       0 &&
	       (fresh || memcmp(a, b, flow_at) == 0);
}

/* The batch that starts at the first of these frames, which have their metadata. */
static __rte_always_inline struct batch batch_find(struct rte_mbuf **frames, unsigned count,
						   uint32_t mtu, bool fresh)
{
	/* The addresses, and what follows as far as a VLAN's number. */
	const size_t head_bytes = RTE_ETHER_HDR_LEN + sizeof(rte_be16_t);
	const void *head = rte_pktmbuf_mtod(frames[0], const void *);
	const struct frame_meta *meta = frame_meta(frames[0]);
	struct batch batch = batch_of_one(frames);

	if (!meta->is_ip || meta->target == TARGET_FLOOD || !batch_may_hold(frames[0], mtu))
		return batch;
	for (; batch.count < count; batch.count++) {
		const struct rte_mbuf *next = frames[batch.count];

		if (!batch_metas_match(frame_meta(next), meta, fresh) ||
		    !batch_may_hold(next, mtu) ||
		    (!fresh && meta->has_vlan && next->vlan_tci != frames[0]->vlan_tci) ||
		    memcmp(rte_pktmbuf_mtod(next, const void *), head, head_bytes) != 0)
			break;
		batch.bytes += next->pkt_len;
	}
	return batch;
}
