/* The method config.patch. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method patch_methods[];
