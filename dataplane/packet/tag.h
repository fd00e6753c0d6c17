/*
 * In a fabric with VLANs, a frame has no 802.1Q tag between the port where it enters and the port
 * where it leaves. Its metadata has `has_vlan`, and the tag is in the mbuf's `vlan_tci`, where a
 * NIC puts one that it strips. No state; any thread.
 */
#pragma once

#include "dataplane/packet/parse.h"

static inline void frame_set_vlan(struct rte_mbuf *frame, uint16_t tag)
{
	frame_meta(frame)->has_vlan = true;
	frame->vlan_tci = tag;
}

/* Whether a tag follows its addresses. The frame is no runt. */
static inline bool frame_is_tagged(const struct rte_mbuf *frame)
{
	return is_vlan_type(rte_pktmbuf_mtod(frame, const struct eth_header *)->type);
}

/*
 * Makes the first `bytes` writable and contiguous, by replacing the frame with a copy from `pool`
 * if they are not. False, with the frame as it was, if there is no buffer.
 */
bool frame_unshare(struct rte_mbuf **frame, uint32_t bytes, struct rte_mempool *pool);

/* These move the outer tag to the metadata, and back. They unshare the frame, and fail likewise. */
bool frame_pop_tag(struct rte_mbuf **frame, struct rte_mempool *pool);
bool frame_push_tag(struct rte_mbuf **frame, struct rte_mempool *pool);
