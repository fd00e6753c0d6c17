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

/* The rest is private to the fabric, and for its worker. `policy` may be NULL, which is empty. */

struct node;
struct port;
struct rule_list;

bool policy_is_empty(const struct policy *policy);
/* Adds the rules for what passes the port in that direction. */
void policy_list_rules(const struct policy *policy, const struct port *port,
		       enum rule_direction direction, struct rule_list *list);
/* Those of the port on a device that an access port belongs to. Zeroed if it has none. */
struct link_params policy_port_params(const struct policy *policy, const struct port *port);
/* The lowest rate of those ports, or UINT64_MAX. */
uint64_t policy_slowest_bps(const struct policy *policy);
/* After a change of the node's access ports. */
void policy_find_mirrors(const struct policy *policy, const struct node *node);
