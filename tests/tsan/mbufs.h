/*
 * Included first under ThreadSanitizer, to show it how a shared mbuf passes to its last holder.
 * Otherwise each reuse of that buffer counts as a race.
 */
#pragma once

#if __has_include(<rte_mbuf.h>)
/* Our own atomics keep their orders, which this fixes. */
#include <stdatomic.h>

/* DPDK reads the count of references with no order. */
#undef __ATOMIC_RELAXED
#define __ATOMIC_RELAXED __ATOMIC_SEQ_CST
#include <rte_mbuf.h>

/* The library's is not instrumented. */
static inline void free_each_mbuf(struct rte_mbuf **mbufs, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		rte_pktmbuf_free(mbufs[i]);
}
#define rte_pktmbuf_free_bulk free_each_mbuf
#endif
