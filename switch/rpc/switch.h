/* The switch.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method switch_methods[];

struct node_range {
	uint32_t first, end;
};

/* Gives the switch `name`, or with "all" every node, the `settings` by key. */
bool switch_change(struct running *running, const char *name, json_t *settings,
		   struct node_range *range, struct error *err);
