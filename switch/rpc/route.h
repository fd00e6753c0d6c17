/* The route.* and neighbour.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method route_methods[];
