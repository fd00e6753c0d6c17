#include "switch/rpc/rule.h"

#include "control/topology/fields.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/edit.h"
#include "switch/running/commit.h"

#define RULE_PARAM \
	{ \
		"rule", RPC_TEXT, RPC_REQUIRED \
	}

json_t *rule_read_counters(struct running *running, const json_t *params)
{
	const struct topology *topology = running->topology;
	const struct policy *policy = topology->rule_count ? running_policy(running) : NULL;
	json_t *rules = json_object();

	for (uint32_t i = 0; i < topology->rule_count; i++) {
		const struct rule *rule = &topology->rules[i];

		if (!topology_is_here(topology, rule->place.node))
			continue;

		struct rule_counters counters = policy_rule_counters(policy, i);
		json_t *counts = json_pack("{s:I, s:I}", "matched", (json_int_t)counters.matched,
					   "hits", (json_int_t)counters.hits);

		rules = value_put(rules, rule->name,
				  cleared_subtract(running, params,
						   edit_key("rule %s", rule->name).text, counts));
	}
	return rules;
}

static json_t *list_rules(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const struct topology *topology = running->topology;
	json_t *counters = rule_read_counters(running, params);
	json_t *rules = counters ? json_array() : NULL;

	for (uint32_t i = 0; i < topology->rule_count; i++) {
		const char *name = topology->rules[i].name;
		json_t *rule = json_pack("{s:s}", "name", name);

		json_object_update_new(rule,
				       topology_item(topology, edit_key("rule %s", name).text));
		json_object_update(rule, json_object_get(counters, name));
		rules = value_append(rules, rule);
	}
	json_decref(counters);
	return rpc_result(json_pack("{s:o}", "rules", rules), err);
}

static json_t *add_rule(void *running, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "rule"), *node = rpc_text(params, "switch");
	json_t *value;

	if (!name_check("rule", name, err))
		return NULL;
	value = EDIT_VALUE(params, "rule", "switch");
	if (node && rpc_text(params, "port"))
		value = value_put(value, "port",
				  json_sprintf("%s/%s", node, rpc_text(params, "port")));
	return edit_add(running, edit_key("rule %s", name).text, value, err);
}

static json_t *delete_rule(void *running, json_t *params, struct error *err)
{
	const char *name = rpc_text(params, "rule");

	return name_check("rule", name, err)
		       ? edit_delete(running, edit_key("rule %s", name).text, err)
		       : NULL;
}

const struct rpc_method rule_methods[] = {
	{"rule.list", list_rules, RPC_PARAMS(TOTAL_PARAM)},
	{"rule.add", add_rule,
	 RPC_PARAMS(RULE_PARAM, RPC_OPTION("link", TEXT), RPC_OPTION("from", TEXT),
		    RPC_OPTION("port", TEXT), RPC_OPTION("host", TEXT), SWITCH_PARAM,
		    RPC_OPTION("direction", TEXT), RPC_OPTION("filter", TEXT),
		    RPC_OPTION("nth", QUANTITY), RPC_OPTION("every", QUANTITY),
		    RPC_OPTION("share", QUANTITY), RPC_OPTION("burst", QUANTITY),
		    RPC_OPTION("drop", BOOL), RPC_OPTION("delay", QUANTITY),
		    RPC_OPTION("corrupt", BOOL), RPC_OPTION("mirror", TEXT))},
	{"rule.del", delete_rule, RPC_PARAMS(RULE_PARAM)},
	{0},
};
