#include "switch/fabric/policy.h"

#include "control/pcap/filter.h"
#include "control/topology/link.h"
#include "switch/fabric/rules.h"

struct policy_rule {
	struct running_rule *running;
	struct rule_chain
		chains[RULE_DIRECTION_COUNT]; /* from here to the last rule of its place */
};

struct policy_port {
	struct rule_place place;
	struct link_params params;
};

struct policy {
	uint32_t rule_count, port_count;
	struct policy_rule *rules;
	struct policy_port *ports; /* those with a rate or a fault */
};

static struct running_rule *start_rule(const struct rule *rule, uint64_t seed, struct error *err)
{
	struct running_rule *running = malloc(sizeof(*running));
	double burst = MAX(rule->burst, 1);

	if (!running) {
		error_format(err, "out of memory");
		return NULL;
	}
	*running = (struct running_rule){
		.rule = *rule,
		.skips_tags = !strstr(rule->filter, "vlan"),
		/* A burst follows a mean of (1 - chance) / chance frames that are left alone. */
		.burst_chance = rule->share / (burst * (1 - rule->share) + rule->share),
		.rng = rng_seeded(seed, hash_text(rule->name)),
	};
	if (!*rule->filter || (running->filter = capture_filter_create(rule->filter, err)))
		return running;
	free(running);
	return NULL;
}

static struct running_rule *find_rule(const struct policy *policy, const struct rule *rule)
{
	for (uint32_t i = 0; policy && i < policy->rule_count; i++)
		if (rule_equal(&policy->rules[i].running->rule, rule))
			return policy->rules[i].running;
	return NULL;
}

static const struct rule_chain *find_chain(const struct policy *policy, uint32_t first,
					   uint32_t node, const char *port,
					   enum rule_direction direction)
{
	for (uint32_t i = first; i < policy->rule_count; i++) {
		const struct rule *rule = &policy->rules[i].running->rule;

		if (rule->place.node == node && rule->directions >> direction & 1 &&
		    strcmp(rule->place.port, port) == 0)
			return &policy->rules[i].chains[direction];
	}
	return NULL;
}

static bool add_rules(struct policy *policy, const struct topology *topology,
		      const struct policy *before, struct error *err)
{
	for (; policy->rule_count < topology->rule_count; policy->rule_count++) {
		const struct rule *rule = &topology->rules[policy->rule_count];
		struct running_rule *running = find_rule(before, rule);

		if (!running && !(running = start_rule(rule, topology->seed, err)))
			return error_wrap(err, "rule \"%s\"", rule->name);
		running->users++;
		policy->rules[policy->rule_count].running = running;
	}
	for (uint32_t i = 0; i < policy->rule_count; i++) {
		const struct rule_place *place = &topology->rules[i].place;

		for (unsigned direction = 0; direction < RULE_DIRECTION_COUNT; direction++)
			policy->rules[i].chains[direction] = (struct rule_chain){
				policy->rules[i].running,
				find_chain(policy, i + 1, place->node, place->port, direction)};
	}
	return true;
}

static void add_ports(struct policy *policy, const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct topology_port *port = &topology->ports[i];
		struct policy_port *added = &policy->ports[policy->port_count];

		if (link_params_equal(&port->params, &(struct link_params){0}))
			continue;
		*added = (struct policy_port){.place.node = port->node, .params = port->params};
		name_copy(added->place.port, port->name);
		policy->port_count++;
	}
}

struct policy *policy_create(const struct topology *topology, const struct policy *running,
			     struct error *err)
{
	struct policy *policy = calloc(1, sizeof(*policy));

	error_format(err, "no memory for the rules");
	if (policy && (policy->rules = calloc(topology->rule_count + 1, sizeof(*policy->rules))) &&
	    (policy->ports = calloc(topology->port_count + 1, sizeof(*policy->ports))) &&
	    add_rules(policy, topology, running, err)) {
		add_ports(policy, topology);
		return policy;
	}
	policy_destroy(policy);
	return NULL;
}

void policy_destroy(struct policy *policy)
{
	if (!policy)
		return;
	for (uint32_t i = 0; i < policy->rule_count; i++) {
		struct running_rule *running = policy->rules[i].running;

		if (--running->users)
			continue;
		capture_filter_destroy(running->filter);
		free(running);
	}
	free(policy->rules);
	free(policy->ports);
	free(policy);
}

struct rule_counters policy_rule_counters(const struct policy *policy, uint32_t rule)
{
	const struct running_rule *running = policy->rules[rule].running;

	return (struct rule_counters){atomic_load_explicit(&running->matched, memory_order_relaxed),
				      atomic_load_explicit(&running->hits, memory_order_relaxed)};
}

bool policy_is_empty(const struct policy *policy)
{
	return !policy || !(policy->rule_count + policy->port_count);
}

static void list_chain(const struct policy *policy, const struct port *port, const char *name,
		       enum rule_direction direction, struct rule_list *list)
{
	const struct rule_chain *chain =
		find_chain(policy, 0, port->node->config.index, name, direction);

	if (chain)
		list->chains[list->count++] = chain;
}

void policy_list_rules(const struct policy *policy, const struct port *port,
		       enum rule_direction direction, struct rule_list *list)
{
	if (!policy || !policy->rule_count)
		return;
	list_chain(policy, port, port->status.name, direction, list);
	if (port->is_nic_link)
		list_chain(policy, port, "", direction, list);
	else if (!port->is_link && strcmp(port->host, port->status.name) != 0)
		list_chain(policy, port, port->host, direction, list);
}

struct link_params policy_port_params(const struct policy *policy, const struct port *port)
{
	for (uint32_t i = 0; policy && i < policy->port_count; i++)
		if (policy->ports[i].place.node == port->node->config.index &&
		    strcmp(policy->ports[i].place.port, port->host) == 0)
			return policy->ports[i].params;
	return (struct link_params){0};
}

uint64_t policy_slowest_bps(const struct policy *policy)
{
	uint64_t slowest_bps = UINT64_MAX;

	for (uint32_t i = 0; policy && i < policy->port_count; i++)
		if (policy->ports[i].params.rate_bps)
			slowest_bps = MIN(slowest_bps, policy->ports[i].params.rate_bps);
	return slowest_bps;
}

void policy_find_mirrors(const struct policy *policy, const struct node *node)
{
	for (uint32_t i = 0; policy && i < policy->rule_count; i++) {
		struct running_rule *running = policy->rules[i].running;

		if (running->rule.action == RULE_MIRROR &&
		    running->rule.mirror.node == node->config.index)
			rule_find_mirror(running, node);
	}
}
