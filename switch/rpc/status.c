#include "switch/rpc/status.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/json.h"
#include "control/topology/write.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/port_status.h"
#include "switch/rpc/rule.h"

struct node_query {
	uint32_t node;
	struct node_status status;
};

/* Taken in one call, so that each worker's numbers are of one instant. */
struct snapshot {
	const struct pools *pools;
	unsigned frames_free, small_free;
	uint32_t first, count;
	struct node_status nodes[];
};

void status_add(struct node_status *sum, struct node_status part)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		sum->drops[reason] += part.drops[reason];
#define ADD_COUNTER(name, text) sum->name += part.name;
	NODE_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
	sum->chunks_reduced += part.chunks_reduced;
	sum->elements_saturated += part.elements_saturated;
	sum->results_resent += part.results_resent;
	sum->ports += part.ports;
	sum->addresses += part.addresses;
	sum->trees += part.trees;
	sum->tree_buffers_reserved += part.tree_buffers_reserved;
	sum->tree_buffers_held += part.tree_buffers_held;
	for (enum egress_class class = 0; class < CLASS_COUNT; class ++) {
		sum->class_buffers_used[class] += part.class_buffers_used[class];
		sum->class_buffers_budget[class] += part.class_buffers_budget[class];
	}
	for (unsigned i = 0; i < PFC_PRIORITIES; i++) {
		sum->traffic_classes[i].tx_frames += part.traffic_classes[i].tx_frames;
		sum->traffic_classes[i].tx_bytes += part.traffic_classes[i].tx_bytes;
		sum->traffic_classes[i].drops += part.traffic_classes[i].drops;
		sum->traffic_classes[i].ecn_marked += part.traffic_classes[i].ecn_marked;
	}
}

static void copy_node(struct fabric *fabric, void *argument, uint64_t now_ns UNUSED)
{
	struct node_query *query = argument;

	status_add(&query->status, fabric_node_status(fabric, query->node));
}

struct node_status status_read_node(struct running *running, uint32_t node)
{
	struct node_query query = {.node = node};

	running_call(running, copy_node, &query);
	return query.status;
}

static json_t *buffers_json(const struct topology_node *node, const struct node_status *status)
{
	json_t *buffers = json_object();

	for (enum egress_class class = 0; class < CLASS_COUNT; class ++)
		if (qos_class_is_used(&node->settings.qos, class))
			buffers = value_put(
				buffers, egress_class_name(class),
				json_pack("{s:I, s:I}", "used",
					  (json_int_t)status->class_buffers_used[class], "budget",
					  (json_int_t)status->class_buffers_budget[class]));
	if (node->kind == NODE_HOST)
		return buffers;
	return value_put(buffers, "trees",
			 json_pack("{s:I, s:I, s:I}", "used", (json_int_t)status->tree_buffers_held,
				   "reserved", (json_int_t)status->tree_buffers_reserved, "budget",
				   (json_int_t)node->tree_buffers));
}

/* A class that has lost its DSCPs keeps its counters. */
static json_t *classes_json(const struct topology_node *node, const struct node_status *status)
{
	json_t *classes = json_object();

	for (unsigned i = 0; i < PFC_PRIORITIES; i++) {
		const struct class_counters *class = &status->traffic_classes[i];

		if (qos_class_is_used(&node->settings.qos, CLASS_TC0 + i) || class->tx_frames ||
		    class->drops)
			classes = value_put(classes, egress_class_name(CLASS_TC0 + i),
					    json_pack("{s:I, s:I, s:I, s:I}", "tx_frames",
						      (json_int_t) class->tx_frames, "tx_bytes",
						      (json_int_t) class->tx_bytes, "drops",
						      (json_int_t) class->drops, "ecn_marked",
						      (json_int_t) class->ecn_marked));
	}
	return classes;
}

json_t *status_node_counts(const struct topology_node *node, const struct node_status *status)
{
	json_t *object =
		node->kind == NODE_HOST
			? json_object()
			: json_pack("{s:I, s:I, s:I}", "chunks_reduced",
				    (json_int_t)status->chunks_reduced, "elements_saturated",
				    (json_int_t)status->elements_saturated, "results_resent",
				    (json_int_t)status->results_resent);

#define PUT_COUNTER(name, text) object = value_put(object, #name, json_integer(status->name));
	NODE_COUNTERS(PUT_COUNTER)
#undef PUT_COUNTER
	object = value_put(object, "drops", counts_of_drops(status->drops));
	return value_put(object, "classes", classes_json(node, status));
}

json_t *status_counts_json(struct running *running, const json_t *params, uint32_t index,
			   const struct node_status *status)
{
	const struct topology_node *node = &running->topology->nodes[index];

	return cleared_subtract(running, params, edit_key("node %s", node->name).text,
				status_node_counts(node, status));
}

/* Takes `counts`, and leaves it out if it is empty. */
static void put_if_any(json_t *by_node, const char *name, json_t *counts)
{
	if (json_object_size(counts))
		json_object_set(by_node, name, counts);
	json_decref(counts);
}

/* Its ports are read only if they have dropped something, or are to be cleared too. */
static bool add_node(struct running *running, const json_t *params, uint32_t index,
		     const struct node_status *status, json_t *result)
{
	const struct topology_node *node = &running->topology->nodes[index];
	json_t *object = status_counts_json(running, params, index, status);
	bool reads_ports = rpc_flag(params, "clear");

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		reads_ports |= status->drops[reason] != 0;
	if (reads_ports)
		put_if_any(json_object_get(result, "port_drops"), node->name,
			   port_status_drops(running, params, index));
	put_if_any(json_object_get(result, "classes"), node->name,
		   json_incref(json_object_get(object, "classes")));
	json_object_del(object, "classes");
	return json_object_set_new(
		       json_object_get(result, node->kind == NODE_HOST ? "hosts" : "switches"),
		       node->name, value_put(object, "buffers", buffers_json(node, status))) == 0;
}

static json_t *pool_json(const struct rte_mempool *pool, unsigned free_count)
{
	return json_pack("{s:I, s:I}", "size", (json_int_t)pool->size, "free",
			 (json_int_t)free_count);
}

static json_t *snapshot_json(struct running *running, const json_t *params,
			     const struct snapshot *snapshot)
{
	json_t *result =
		json_pack("{s:{}, s:{}, s:{}, s:{}, s:{s:o, s:o}}", "switches", "hosts",
			  "port_drops", "classes", "pools", "frames",
			  pool_json(snapshot->pools->frames, snapshot->frames_free), "small",
			  pool_json(snapshot->pools->small, snapshot->small_free));

	for (uint32_t i = 0; i < snapshot->count; i++) {
		if (topology_is_here(running->topology, snapshot->first + i) &&
		    !add_node(running, params, snapshot->first + i, &snapshot->nodes[i], result)) {
			json_decref(result);
			return NULL;
		}
	}
	return result;
}

static void take_snapshot(struct fabric *fabric, void *argument, uint64_t now_ns UNUSED)
{
	struct snapshot *snapshot = argument;

	for (uint32_t i = 0; i < snapshot->count; i++)
		status_add(&snapshot->nodes[i], fabric_node_status(fabric, snapshot->first + i));
	snapshot->frames_free = rte_mempool_avail_count(snapshot->pools->frames);
	snapshot->small_free = rte_mempool_avail_count(snapshot->pools->small);
}

static json_t *read_counters(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const struct topology *topology = running->topology;
	bool all = !rpc_text(params, "switch");
	uint32_t first = 0, count = all ? topology->node_count : 1;
	struct snapshot *snapshot;
	json_t *result;

	if (!all && !methods_find_node(running, params, &first, err))
		return NULL;
	snapshot = calloc(1, sizeof(*snapshot) + count * sizeof(snapshot->nodes[0]));
	if (!snapshot)
		return rpc_result(NULL, err);
	*snapshot = (struct snapshot){.pools = running->pools, .first = first, .count = count};
	running_count_drops(running);
	running_call(running, take_snapshot, snapshot);
	result = snapshot_json(running, params, snapshot);
	free(snapshot);
	if (all)
		result = value_put(result, "rules", rule_read_counters(running, params));
	if (rpc_flag(params, "clear")) {
		result = value_put(result, "cleared", json_true());
		running_log(running, LOG_KIND_CONFIG, "counters", "the counters of %s are cleared",
			    all ? "every node" : topology->nodes[first].name);
	}
	return rpc_result(result, err);
}

static json_t *show_config(void *context, json_t *params, struct error *err)
{
	const struct topology *topology = ((struct running *)context)->topology;
	json_t *result;
	char *text;

	if (!rpc_flag(params, "yaml"))
		return rpc_result(topology_to_json(topology), err);
	text = topology_to_yaml(topology);
	result = json_pack("{s:s}", "yaml", text);
	free(text);
	return rpc_result(result, err);
}

const struct rpc_method status_methods[] = {
	{"counters", read_counters,
	 RPC_PARAMS(SWITCH_PARAM, TOTAL_PARAM, RPC_OPTION("clear", BOOL))},
	{"config.show", show_config, RPC_PARAMS(RPC_OPTION("yaml", BOOL))},
	{0},
};
