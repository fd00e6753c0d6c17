/*
 * A topology's rules, compiled, and the rates and faults of its ports on devices. The control
 * thread builds one, and all shards of a fabric share it. Only a rule's counters and selector
 * change in it, and only on the one worker that serves the rule's port.
 */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/api/rule.h"

struct policy;

/* A rule that `running` has too keeps its counters and its selector's state. That may be NULL. */
struct policy *policy_create(const struct topology *topology, const struct policy *running,
			     struct error *err);
/* Once no shard has it. It may be NULL. */
void policy_destroy(struct policy *policy);

/* Any thread. The total of all shards, for the topology's rule of that index. */
struct rule_counters policy_rule_counters(const struct policy *policy, uint32_t rule);
