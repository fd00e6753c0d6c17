/* The link.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method link_methods[];

/* A port on a device takes them too. */
#define LINK_SETTING_PARAMS \
	RPC_OPTION("rate", QUANTITY), RPC_OPTION("delay", QUANTITY), \
		RPC_OPTION("jitter", QUANTITY), RPC_OPTION("loss", QUANTITY), \
		RPC_OPTION("duplicate", QUANTITY), RPC_OPTION("mtu", QUANTITY), \
		RPC_OPTION("up", BOOL)

/* Gives `count` links from `first` those of the parameters. */
bool link_change(struct running *running, const json_t *params, uint32_t first, uint32_t count,
		 struct error *err);
