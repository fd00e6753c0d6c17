/* The route.* and neighbour.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method route_methods[];

/* A new array of a node's neighbours. It takes no parameter from `params`. */
json_t *neighbour_list_node(struct running *running, const json_t *params, uint32_t node);
