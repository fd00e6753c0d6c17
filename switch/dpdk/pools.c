#include "switch/dpdk/pools.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <rte_errno.h>

#include "dataplane/packet/meta.h"
#include "switch/dpdk/eal.h"
#include "switch/dpdk/lazy_pool.h"

#define CACHE_BUFFERS 256
#define PRIVATE_BYTES RTE_ALIGN(sizeof(struct queue_entry), RTE_CACHE_LINE_SIZE)

enum backing {
	BACKING_EAL,
	BACKING_RESERVED,
	BACKING_GROWING,
};

uint32_t pools_buffer_bytes(uint16_t room)
{
	return RTE_CACHE_LINE_SIZE + sizeof(struct rte_mbuf) + PRIVATE_BYTES + room;
}

#define STAGING "staging"

/* Both kinds are LIFO, so that the few buffers in use stay in the CPU cache. */
static struct rte_mempool *create_pool(const char *kind, uint32_t count, uint16_t room,
				       enum backing backing, struct error *err)
{
	static atomic_uint serial;
	uint64_t bytes = (uint64_t)count * pools_buffer_bytes(room);
	bool lazy = backing != BACKING_EAL;
	unsigned cache = count >= 8 * CACHE_BUFFERS ? CACHE_BUFFERS : 0;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "%s%u", kind, serial++);
	pool = lazy ? lazy_pool_create(name, count, cache, PRIVATE_BYTES, room,
				       backing == BACKING_GROWING ? LAZY_GROWING : LAZY_RESERVED)
		    : rte_pktmbuf_pool_create_by_ops(name, count, cache, PRIVATE_BYTES, room,
						     eal_numa_node(), "stack");
	if (!pool)
		error_format(err, "cannot make %u packet buffers (%" PRIu64 " MB): %s; %s, or %s",
			     count, bytes >> 20, rte_strerror(rte_errno),
			     lazy ? "allow more address space (ulimit -v, vm.overcommit_memory)"
				  : "give DPDK more memory, on the NUMA node of its first NIC",
			     strcmp(kind, STAGING) == 0
				     ? "lower the port's rx_ring, tx_ring or max_queues"
				     : "give the switch fewer tree buffers");
	return pool;
}

static bool create_pools(struct pools *pools, const struct pool_sizes *sizes, enum backing backing,
			 struct error *err)
{
	pools->frames =
		create_pool("frames", sizes->frames, POOLS_FRAME_ROOM(sizes->mtu), backing, err);
	pools->small = pools->frames
			       ? create_pool("small", sizes->small, POOLS_SMALL_ROOM, backing, err)
			       : NULL;
	if (!pools->small)
		pools_destroy(pools);
	return pools->small != NULL;
}

bool pools_create(struct pools *pools, const struct pool_sizes *sizes, struct error *err)
{
	return create_pools(pools, sizes, eal_has_user_arguments() ? BACKING_EAL : BACKING_RESERVED,
			    err);
}

static bool enlarge_pool(struct rte_mempool *pool, uint32_t count, struct error *err)
{
	if (count <= pool->size)
		return true;
	if (eal_has_user_arguments())
		return error_set(
			err,
			"that needs %u packet buffers, and a daemon with EAL arguments keeps "
			"the %u that it started with; put the change in its topology",
			count, pool->size);
	return lazy_pool_enlarge(pool, count) ||
	       error_set(err,
			 "cannot make the %u packet buffers that it needs: %s; allow more address "
			 "space (ulimit -v, vm.overcommit_memory)",
			 count, rte_strerror(rte_errno));
}

bool pools_enlarge(const struct pools *pools, const struct pool_sizes *sizes, struct error *err)
{
	return enlarge_pool(pools->frames, sizes->frames, err) &&
	       enlarge_pool(pools->small, sizes->small, err);
}

bool pools_create_growing(struct pools *pools, uint16_t mtu, struct error *err)
{
	return create_pools(pools, &(struct pool_sizes){INT32_MAX, INT32_MAX, mtu}, BACKING_GROWING,
			    err);
}

bool pools_are_starved(const struct pools *pools)
{
	return lazy_pool_is_starved(pools->frames) || lazy_pool_is_starved(pools->small);
}

struct rte_mempool *pools_create_size_class(uint16_t room, struct error *err)
{
	return create_pool("short", INT32_MAX, room, BACKING_GROWING, err);
}

struct rte_mempool *pools_create_staging(struct rte_mempool *like, uint32_t count,
					 struct error *err)
{
	return create_pool(STAGING, count, rte_pktmbuf_data_room_size(like), BACKING_EAL, err);
}

void pools_destroy(struct pools *pools)
{
	rte_mempool_free(pools->frames);
	rte_mempool_free(pools->small);
	*pools = (struct pools){0};
}
