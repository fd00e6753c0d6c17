/* The rule.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method rule_methods[];

/* By name, "matched" and "hits" of each rule that this daemon runs. See cleared.h for `params`. */
json_t *rule_read_counters(struct running *running, const json_t *params);
