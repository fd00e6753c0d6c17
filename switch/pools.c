#include "switch/pools.h"

#include <stdatomic.h>
#include <stdio.h>

#include <rte_errno.h>

#include "switch/eal.h"
#include "switch/lazy_pool.h"

#define CACHE_BUFFERS 256
#define PRIVATE_BYTES RTE_ALIGN(sizeof(struct frame_place), RTE_CACHE_LINE_SIZE)
/* NICs count their receive buffers in whole kilobytes. */
#define FRAME_ROOM(mtu) (RTE_PKTMBUF_HEADROOM + RTE_ALIGN((mtu) + FRAME_OVERHEAD_BYTES + 64, 1024))
#define SMALL_ROOM (RTE_PKTMBUF_HEADROOM + SMALL_BUFFER_BYTES)

/* Either kind is a stack, so that the buffers in use are the few that are in the cache. */
static struct rte_mempool *create_pool(const char *kind, uint32_t count, uint16_t room, bool lazy,
				       struct error *err)
{
	static atomic_uint serial;
	uint64_t bytes = (uint64_t)count * (sizeof(struct rte_mbuf) + PRIVATE_BYTES + room);
	unsigned cache = count >= 8 * CACHE_BUFFERS ? CACHE_BUFFERS : 0;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "%s%u", kind, serial++);
	pool = lazy ? lazy_pool_create(name, count, cache, PRIVATE_BYTES, room)
		    : rte_pktmbuf_pool_create_by_ops(name, count, cache, PRIVATE_BYTES, room,
						     SOCKET_ID_ANY, "stack");
	if (!pool)
		error_format(err,
			     "cannot make %u packet buffers (%" PRIu64
			     " MB): %s; %s, or give the switch fewer tree buffers",
			     count, bytes >> 20, rte_strerror(rte_errno),
			     lazy ? "allow more address space (ulimit -v, vm.overcommit_memory)"
				  : "give DPDK more memory");
	return pool;
}

bool pools_create(struct pools *pools, const struct pool_sizes *sizes, struct error *err)
{
	bool lazy = !eal_has_user_arguments();

	pools->frames = create_pool("frames", sizes->frames, FRAME_ROOM(sizes->mtu), lazy, err);
	pools->small =
		pools->frames ? create_pool("small", sizes->small, SMALL_ROOM, lazy, err) : NULL;
	if (!pools->small)
		pools_destroy(pools);
	return pools->small != NULL;
}

struct rte_mempool *pools_create_staging(struct rte_mempool *like, uint32_t count,
					 struct error *err)
{
	return create_pool("staging", count, rte_pktmbuf_data_room_size(like), false, err);
}

void pools_destroy(struct pools *pools)
{
	rte_mempool_free(pools->frames);
	rte_mempool_free(pools->small);
	*pools = (struct pools){0};
}
