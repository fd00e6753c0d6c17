#include "dataplane/packet/tag.h"

#include "dataplane/packet/snap.h"

#define ADDRESS_BYTES (2 * sizeof(struct mac))
#define TAG_BYTES sizeof(struct vlan_header)

static bool replace_with_copy(struct rte_mbuf **frame, struct rte_mempool *pool)
{
	struct rte_mbuf *copy = frame_copy(*frame, pool);

	if (!copy)
		return false;
	rte_pktmbuf_free(*frame);
	*frame = copy;
	return true;
}

bool frame_unshare(struct rte_mbuf **frame, uint32_t bytes, struct rte_mempool *pool)
{
	return offload_may_write(*frame, bytes) || replace_with_copy(frame, pool);
}

/* What knows the IP header's offset follows it. */
static void count_tags(struct rte_mbuf *frame, int change)
{
	struct frame_meta *meta = frame_meta(frame);

	if (meta->is_ip)
		meta->vlan_tags += change;
	if (offload_wants_checksum(frame) || offload_wants_segments(frame))
		frame->l2_len += change * (int)TAG_BYTES;
}

bool frame_pop_tag(struct rte_mbuf **frame, struct rte_mempool *pool)
{
	if (!frame_unshare(frame, sizeof(struct eth_header) + TAG_BYTES, pool))
		return false;

	uint8_t *data = rte_pktmbuf_mtod(*frame, uint8_t *);

	frame_set_vlan(*frame, be16_read(data + sizeof(struct eth_header)));
	memmove(rte_pktmbuf_adj(*frame, TAG_BYTES), data, ADDRESS_BYTES);
	count_tags(*frame, -1);
	return true;
}

bool frame_push_tag(struct rte_mbuf **frame, struct rte_mempool *pool)
{
	if ((!offload_may_write(*frame, ADDRESS_BYTES) ||
	     rte_pktmbuf_headroom(*frame) < TAG_BYTES) &&
	    !replace_with_copy(frame, pool))
		return false;

	rte_pktmbuf_prepend(*frame, TAG_BYTES);

	uint8_t *data = rte_pktmbuf_mtod(*frame, uint8_t *);

	memmove(data, data + TAG_BYTES, ADDRESS_BYTES);
	be16_write(data + ADDRESS_BYTES, ETH_P_8021Q);
	be16_write(data + sizeof(struct eth_header), (*frame)->vlan_tci);
	frame_meta(*frame)->has_vlan = false;
	count_tags(*frame, 1);
	return true;
}
