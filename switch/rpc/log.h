/* The method log.list. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method log_methods[];
