#include "switch/virtual/snug.h"

#include "switch/pools.h"

/* Half of a whole buffer's room, a quarter and so on, and two lines more for the headers. */
static uint32_t room_of(unsigned size, uint32_t whole_room)
{
	uint32_t share = (whole_room - RTE_PKTMBUF_HEADROOM) >> (SNUG_SIZES - size);

	return RTE_PKTMBUF_HEADROOM + RTE_ALIGN(share, RTE_CACHE_LINE_SIZE) +
	       2 * RTE_CACHE_LINE_SIZE;
}

/* SNUG_SIZES if none holds it. */
static unsigned size_for(uint32_t frame_bytes, uint32_t whole_room)
{
	unsigned size = 0;

	while (size < SNUG_SIZES && room_of(size, whole_room) < RTE_PKTMBUF_HEADROOM + frame_bytes)
		size++;
	return size;
}

uint32_t snug_room(uint32_t frame_bytes, uint32_t whole_room)
{
	unsigned size = size_for(frame_bytes, whole_room);

	return size < SNUG_SIZES ? room_of(size, whole_room) : whole_room;
}

bool snug_init(struct snug *snug, uint32_t whole_room, struct error *err)
{
	*snug = (struct snug){0};
	for (unsigned size = 0; size < SNUG_SIZES; size++)
		if (!(snug->pools[size] = pools_create_short(room_of(size, whole_room), err)))
			return false;
	return true;
}

void snug_free(struct snug *snug)
{
	for (unsigned size = 0; size < SNUG_SIZES; size++)
		rte_mempool_free(snug->pools[size]);
}

struct rte_mbuf *snug_fit(const struct snug *snug, struct rte_mbuf *frame)
{
	unsigned size = size_for(frame->data_len, frame->buf_len);
	struct rte_mbuf *copy = size < SNUG_SIZES && snug->pools[size]
					? rte_pktmbuf_alloc(snug->pools[size])
					: NULL;

	if (!copy)
		return frame;
	memcpy(rte_pktmbuf_append(copy, frame->data_len), rte_pktmbuf_mtod(frame, void *),
	       frame->data_len);
	rte_pktmbuf_free(frame);
	return copy;
}
