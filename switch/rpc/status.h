/* The methods counters and config.show. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method status_methods[];

void status_add(struct node_status *sum, struct node_status part);
struct node_status status_read_node(struct running *running, uint32_t node);
/* A node's counters, without its gauges. */
json_t *status_node_counts(const struct topology_node *node, const struct node_status *status);
/* The same since they were cleared. See cleared.h for `params`. */
json_t *status_counts_json(struct running *running, const json_t *params, uint32_t index,
			   const struct node_status *status);
