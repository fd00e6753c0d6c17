/* The port.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method port_methods[];
