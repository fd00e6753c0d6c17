/* How far the fabric reaches, in time. Private to the fabric; it allocates nothing. */
#pragma once

#include "switch/outlet.h"

/*
 * There and back by the slowest of the shortest paths, for a frame of the MTU and with no queues.
 */
uint64_t span_round_trip_ns(struct fabric_node *nodes, uint32_t count);
