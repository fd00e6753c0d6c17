#include "switch/virtual/snug.h"

#include <stdio.h>

#include <rte_errno.h>

#include "switch/lazy_pool.h"

#define CACHE_BUFFERS 256

/* A power of two, and two lines for the headers. */
static uint32_t room_of(unsigned size)
{
	return RTE_PKTMBUF_HEADROOM + (128 << size) + 128;
}

/* SNUG_SIZES if none is worth a copy. */
static unsigned size_for(uint32_t frame_bytes, uint32_t own_room)
{
	unsigned size = 0;

	while (size < SNUG_SIZES && room_of(size) < RTE_PKTMBUF_HEADROOM + frame_bytes)
		size++;
	return 2 * room_of(size) <= own_room ? size : SNUG_SIZES;
}

uint32_t snug_room(uint32_t frame_bytes, uint32_t own_room)
{
	unsigned size = size_for(frame_bytes, own_room);

	return size < SNUG_SIZES ? room_of(size) : 0;
}

bool snug_init(struct snug *snug, struct rte_mempool *frames, uint32_t count, struct error *err)
{
	*snug = (struct snug){0};
	for (unsigned size = 0;
	     size < SNUG_SIZES && 2 * room_of(size) <= rte_pktmbuf_data_room_size(frames); size++) {
		char name[RTE_MEMPOOL_NAMESIZE];

		snprintf(name, sizeof(name), "%.16s/%u", frames->name, size);
		snug->pools[size] =
			lazy_pool_create(name, count, count < 8 * CACHE_BUFFERS ? 0 : CACHE_BUFFERS,
					 rte_pktmbuf_priv_size(frames), room_of(size));
		if (!snug->pools[size])
			return error_set(err,
					 "cannot make %u buffers for short frames: %s; allow more "
					 "address space (ulimit -v, vm.overcommit_memory)",
					 count, rte_strerror(rte_errno));
	}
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
