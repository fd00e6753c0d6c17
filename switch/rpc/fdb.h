/* The fdb.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method fdb_methods[];

/* A new array of a switch's or a NIC's addresses. It takes no parameter from `params`. */
json_t *fdb_list_node(struct running *running, const json_t *params, uint32_t node);
