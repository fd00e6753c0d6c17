/*
 * How late the chunks of each of a tree's nodes have come to its parent, summed over the switches
 * and daemons that hold that parent. Both take their last argument and return it, or NULL without
 * memory. The control thread only.
 */
#pragma once

#include "switch/rpc/common.h"

/* Puts this daemon's part among the `statuses` that it sends to the manager's. */
json_t *tree_lateness_pack(struct running *running, uint64_t epoch, size_t vertices,
			   json_t *statuses);
/* Gives each of the `nodes` its "late_ns". `remote` has the other daemons' statuses, or is NULL. */
json_t *tree_lateness_add(struct running *running, uint64_t epoch, const json_t *remote,
			  json_t *nodes);
