#include "switch/rpc/qos.h"

#include "control/topology/fields.h"
#include "control/topology/settings.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/status.h"
#include "switch/rpc/switch.h"

static json_t *dscp_json(uint64_t set)
{
	json_t *list = json_array();

	for (unsigned dscp = 0; dscp < DSCP_COUNT; dscp++)
		if (set >> dscp & 1)
			list = value_append(list, json_integer(dscp));
	return list;
}

/* Null stands for the default, which follows the links. */
static json_t *bytes_json(uint32_t bytes)
{
	return bytes ? json_integer(bytes) : json_null();
}

static json_t *class_json(const struct qos_settings *qos, enum egress_class class)
{
	const struct class_settings *own = &qos->classes[class];

	return json_pack("{s:s, s:o, s:i, s:b, s:b, s:o, s:o, s:o, s:o}", "class",
			 egress_class_name(class), "dscp", dscp_json(qos_class_dscp(qos, class)),
			 "weight", own->weight ?: (int)class_default_weight(class), "strict",
			 own->strict, "lossless", qos_class_is_lossless(qos, class), "buffer_bytes",
			 bytes_json(own->buffer_bytes), "ecn_min_bytes",
			 bytes_json(own->ecn_min_bytes), "ecn_max_bytes",
			 bytes_json(own->ecn_max_bytes), "ecn_probability",
			 own->ecn_percent ? json_real(own->ecn_percent / 100.0) : json_null());
}

static json_t *node_classes(struct running *running, const json_t *params, uint32_t node)
{
	const struct qos_settings *qos = &running->topology->nodes[node].settings.qos;
	struct node_status status = status_read_node(running, node);
	json_t *counts = status_counts_json(running, params, node, &status);
	json_t *classes = counts ? json_array() : NULL;

	for (enum egress_class class = 0; class < CLASS_PAUSE; class ++) {
		if (!qos_class_is_used(qos, class))
			continue;

		json_t *object = class_json(qos, class);

		json_object_update(object, json_object_get(json_object_get(counts, "classes"),
							   egress_class_name(class)));
		classes = value_append(classes, object);
	}
	json_decref(counts);
	return classes;
}

static json_t *show_classes(void *running, json_t *params, struct error *err)
{
	return methods_list(running, params, "classes", node_classes, err);
}

static json_t *set_class(void *running, json_t *params, struct error *err)
{
	const char *class = rpc_text(params, "class"), *name = rpc_text(params, "switch") ?: "all";
	json_t *given = EDIT_VALUE(params, "class", "switch"), *settings = json_object(), *value;
	struct node_range range = {0};
	const char *key;
	bool is_set;

	json_object_foreach(given, key, value)
		settings =
			value_put(settings, edit_key("%s.%s", class, key).text, json_incref(value));
	is_set = rpc_result(given ? settings : NULL, err) &&
		 switch_change(running, name, settings, &range, err);
	json_decref(settings);
	json_decref(given);
	return is_set ? rpc_result(json_pack("{s:s, s:s}", "class", class, "switch", name), err)
		      : NULL;
}

const struct rpc_method qos_methods[] = {
	{"qos.show", show_classes, RPC_PARAMS(SWITCH_PARAM, TOTAL_PARAM)},
	{"qos.set", set_class,
	 RPC_PARAMS({"class", RPC_TEXT, RPC_REQUIRED}, SWITCH_PARAM, RPC_OPTION("dscp", QUANTITY),
		    RPC_OPTION("weight", QUANTITY), RPC_OPTION("strict", QUANTITY),
		    RPC_OPTION("buffer", QUANTITY), RPC_OPTION("ecn_min", QUANTITY),
		    RPC_OPTION("ecn_max", QUANTITY), RPC_OPTION("ecn_probability", QUANTITY))},
	{0},
};
