/*
 * Prefetches what nodes will read to forward frames that are about to arrive. Among thousands of
 * nodes, each step of a frame's way misses the cache, and needs the step before it. So each step is
 * taken for a whole group of frames at once, and their misses overlap. It changes nothing, and a
 * wrong guess costs only time. The nodes' worker only.
 */
#pragma once

#include <rte_prefetch.h>

#include "dataplane/fabric/fib.h"

struct arrival {
	const struct port *in;
	const struct rte_mbuf *frame;
	const struct port *out; /* the result: where it will probably leave, or NULL */

	const struct node *node; /* NULL once nothing more is to be fetched */
	const struct fib *fib;
	struct next_hops hops;
	uint16_t target;
};

/* Only `in` and `frame` are set, and the caller has prefetched both. */
void prefetch_arrivals(struct arrival *arrivals, unsigned count);

/* Unrolled, for a size that is constant. */
static __rte_always_inline void prefetch_bytes(const void *from, size_t bytes)
{
#pragma GCC unroll 16
	for (size_t at = 0; at < bytes; at += RTE_CACHE_LINE_SIZE)
		rte_prefetch0((const char *)from + at);
	rte_prefetch0((const char *)from + bytes - 1);
}

/* The members of a struct from `first` up to, and without, `end`. */
#define PREFETCH_MEMBERS(object, first, end) \
	prefetch_bytes(&(object)->first, \
		       offsetof(typeof(*(object)), end) - offsetof(typeof(*(object)), first))

/* What every frame reads of a node. */
static __rte_always_inline void prefetch_node(const struct node *node)
{
	PREFETCH_MEMBERS(node, config, config.settings.qos);
	PREFETCH_MEMBERS(node, pools, status);
}

/* What is read of a port to choose it, and what receiving writes. */
static __rte_always_inline void prefetch_port_status(const struct port *port)
{
	PREFETCH_MEMBERS(port, status.rx_frames, host);
}

/* Its mbuf, its queue entry, and its headers if they follow those. */
static __rte_always_inline void prefetch_frame(const struct rte_mbuf *frame)
{
	const char *buffer = (const char *)(frame + 1) + RTE_CACHE_LINE_SIZE;

	rte_prefetch0(frame);
	rte_prefetch0(&frame->next);
	rte_prefetch0(frame + 1);
	rte_prefetch0(buffer + RTE_PKTMBUF_HEADROOM);
	rte_prefetch0(buffer + RTE_PKTMBUF_HEADROOM + RTE_CACHE_LINE_SIZE);
}
