/*
 * Runs rules (docs/rules.md) on the frames that enter a cable. Every rule of the cable sees every
 * frame, so no rule shifts another's count. The worker only. Private to the fabric.
 */
#pragma once

#include "dataplane/api/rule.h"
#include "switch/fabric/backend.h"

/* A port's own name and the name that stands for several, at each of a cable's two ends. */
#define RULE_CHAINS_MAX 4

/* One for all shards. Only the worker that serves the rule's port writes the selector's state. */
struct running_rule {
	struct rule rule;
	unsigned users;                /* policies; the control thread's */
	struct capture_filter *filter; /* or NULL */
	bool skips_tags;
	double burst_chance; /* that a frame outside a burst starts one */

	struct rng rng;
	uint32_t burst_left;
	_Atomic uint64_t matched, hits;
	_Atomic uint64_t mirror; /* the port's worker above its id, or 0 */
};

/* The rules of one place and direction. */
struct rule_chain {
	struct running_rule *running;
	const struct rule_chain *next;
};

/* Zeroed, it is empty. It points into a policy. */
struct rule_list {
	unsigned count;
	const struct rule_chain *chains[RULE_CHAINS_MAX];
};

#define RULE_LIST_FOREACH(chain, list) \
	for (unsigned chain##_index = 0; chain##_index < (list)->count; chain##_index++) \
		for (const struct rule_chain *(chain) = (list)->chains[chain##_index]; (chain); \
		     (chain) = (chain)->next)

struct rule_verdict {
	const struct rule *loses; /* the first that drops or corrupts the frame, or NULL */
	uint64_t delay_ns;
};

/* Sends the mirrors' copies itself. Trace lines are told of `port`'s node. */
struct rule_verdict rules_run(const struct rule_list *list, struct port *port,
			      const struct port *receiver, const struct rte_mbuf *frame);

/* Finds the mirror's port on `node`, which is the rule's mirror.node. */
void rule_find_mirror(struct running_rule *running, const struct node *node);
