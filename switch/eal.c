#include "switch/eal.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#define MIB (UINT64_C(1) << 20)
#define CACHE_BUFFERS 256
#define PRIVATE_BYTES RTE_ALIGN(sizeof(struct frame_place), RTE_CACHE_LINE_SIZE)
/* NICs count their receive buffers in whole kilobytes. */
#define FRAME_ROOM(mtu) (RTE_PKTMBUF_HEADROOM + RTE_ALIGN((mtu) + FRAME_OVERHEAD_BYTES + 64, 1024))
#define SMALL_ROOM (RTE_PKTMBUF_HEADROOM + SMALL_BUFFER_BYTES)

static uint64_t pool_bytes(uint32_t count, size_t room)
{
	/* The pool pads each object, and keeps a pointer to it. */
	uint64_t each = sizeof(struct rte_mbuf) + PRIVATE_BYTES + room + 6 * RTE_CACHE_LINE_SIZE;
	uint64_t per_page = getpagesize() / each;

	/* An object that fits a page is never laid across two. */
	return count * (per_page ? getpagesize() / per_page : each);
}

bool eal_start(const struct pool_sizes *sizes, int argument_count, char **arguments,
	       struct error *err)
{
	/* It cannot grow later, and what is never touched costs nothing. */
	uint64_t bytes = pool_bytes(sizes->frames, FRAME_ROOM(sizes->mtu)) +
			 pool_bytes(sizes->small, SMALL_ROOM) + 256 * MIB;
	char megabytes[24], lcores[24];
	const char *defaults[] = {"--no-huge",      "--no-pci", "--no-shconf", "--no-telemetry",
				  "--iova-mode=va", "-m",       megabytes,     lcores};
	int count = argument_count ? argument_count : (int)ARRAY_SIZE(defaults);
	const char **argv = calloc(count + 3, sizeof(*argv));
	cpu_set_t affinity;

	if (!argv || sched_getaffinity(0, sizeof(affinity), &affinity) != 0) {
		free(argv);
		return error_set(err, "cannot start DPDK: %m");
	}
	snprintf(megabytes, sizeof(megabytes), "%" PRIu64, bytes / MIB);
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
	argv[0] = "sumwired";
	argv[1] = "--log-level=*:error";
	memcpy(argv + 2, argument_count ? (void *)arguments : defaults, count * sizeof(*argv));

	int parsed = rte_eal_init(count + 2, (char **)argv);

	free(argv);
	if (parsed < 0)
		return error_set(err, "cannot start DPDK: %s%s", rte_strerror(rte_errno),
				 argument_count ? "; check the EAL arguments" : "");
	if (sched_setaffinity(0, sizeof(affinity), &affinity) != 0)
		return error_set(err, "cannot undo DPDK's pinning: %m");
	return true;
}

void eal_stop(void)
{
	rte_eal_cleanup();
}

/* Without such an argument the EAL takes every CPU, which is no wish for any one of them. */
static bool names_lcores(const char *argument)
{
	return strncmp(argument, "-l", 2) == 0 || strncmp(argument, "-c", 2) == 0 ||
	       strncmp(argument, "--lcores", strlen("--lcores")) == 0;
}

bool eal_worker_cpus(int argument_count, char **arguments, cpu_set_t *cpus)
{
	bool named = false;
	unsigned lcore;

	for (int i = 0; i < argument_count; i++)
		named |= names_lcores(arguments[i]);
	RTE_LCORE_FOREACH(lcore)
		*cpus = rte_lcore_cpuset(lcore);
	return named;
}

/* A stack, so that the buffers in use are the few that are in the cache. */
static struct rte_mempool *create_pool(const char *kind, uint32_t count, size_t room)
{
	static atomic_uint serial;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "%s%u", kind, serial++);
	return rte_pktmbuf_pool_create_by_ops(name, count, CACHE_BUFFERS, PRIVATE_BYTES, room,
					      SOCKET_ID_ANY, "stack");
}

bool pools_create(struct pools *pools, const struct pool_sizes *sizes, struct error *err)
{
	pools->frames = create_pool("frames", sizes->frames, FRAME_ROOM(sizes->mtu));
	pools->small = pools->frames ? create_pool("small", sizes->small, SMALL_ROOM) : NULL;
	if (pools->small)
		return true;
	error_format(err,
		     "cannot make %u packet buffers (%" PRIu64 " MB): %s; give DPDK more memory or "
		     "the switch fewer tree buffers",
		     sizes->frames, pool_bytes(sizes->frames, FRAME_ROOM(sizes->mtu)) / MIB,
		     rte_strerror(rte_errno));
	pools_destroy(pools);
	return false;
}

void pools_destroy(struct pools *pools)
{
	rte_mempool_free(pools->frames);
	rte_mempool_free(pools->small);
	*pools = (struct pools){0};
}
