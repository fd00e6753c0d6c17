/*
 * Gives a node's ports what PFC needs to know of their cables, and derives the watchdog's time from
 * the whole fabric. The worker only. Private to the fabric.
 */
#pragma once

#include "switch/fabric/backend.h"

/*
 * After a change of the node's settings, ports, rules or links. Then call node_set_path.
 * Returns how many bytes the node may queue before every port is paused.
 */
uint64_t lossless_set_node(struct node *node, uint64_t now_ns);

/* Longer than any pause that congestion alone can cause, given the sum of those bytes. */
uint64_t lossless_watchdog_ns(uint64_t queued_bytes, uint64_t slowest_bps);
