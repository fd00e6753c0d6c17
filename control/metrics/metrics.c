#include "control/metrics/metrics.h"

#include "control/metrics/snapshot.h"
#include "control/rpc/method.h"
#include "dataplane/api/status.h"

#define METRICS(...) ((const struct metric[]){__VA_ARGS__, {0}})
#define COUNTER(name, key, unit, help) \
	{ \
		name, key, METRIC_COUNTER, UNIT_##unit, help \
	}
#define GAUGE(name, key, unit, help) \
	{ \
		name, key, METRIC_GAUGE, UNIT_##unit, help \
	}
#define INFO(name, help) \
	{ \
		name, NULL, METRIC_INFO, UNIT_NONE, help \
	}
#define NODE_COUNTER(name, text) COUNTER(#name, #name, NONE, text),

/* Metrics that share their labels, and what makes their rows from each item of a list. */
struct metric_group {
	const char *list; /* an array or an object of the snapshot */
	void (*add_rows)(json_t *rows, const char *name, json_t *item);
	const struct metric *metrics;
};

/* Takes `values`. */
static void add_new_row(json_t *rows, const char *const *labels, json_t *values)
{
	exposition_add_row(rows, labels, values);
	json_decref(values);
}

static void add_node_info(json_t *rows, const char *name, json_t *node)
{
	exposition_add_row(rows, LABELS("node", name, "kind", rpc_text(node, "kind")), NULL);
}

static void add_node(json_t *rows, const char *name, json_t *node)
{
	exposition_add_row(rows, LABELS("node", name), node);
}

static void add_drops(json_t *rows, const char *name, json_t *node)
{
	const char *reason;
	json_t *count;

	json_object_foreach(json_object_get(node, "drops"), reason, count)
		add_new_row(rows, LABELS("node", name, "reason", reason),
			    json_pack("{s:O}", "count", count));
}

static void add_buffers(json_t *rows, const char *name, json_t *node)
{
	const char *class;
	json_t *buffers;

	json_object_foreach(json_object_get(node, "buffers"), class, buffers)
		exposition_add_row(rows, LABELS("node", name, "class", class), buffers);
}

static void add_pool(json_t *rows, const char *name, json_t *pool)
{
	exposition_add_row(rows, LABELS("pool", name), pool);
}

static void add_port_info(json_t *rows, const char *name, json_t *port)
{
	exposition_add_row(rows,
			   LABELS("node", rpc_text(port, "node"), "port", name, "spec",
				  rpc_text(port, "spec"), "link", rpc_text(port, "link")),
			   NULL);
}

/* A vhost socket's numbers repeat those of its connections, and fall when one closes. */
static void add_port(json_t *rows, const char *name, json_t *port)
{
	json_t *connections = json_object_get(port, "connections");

	add_new_row(rows, LABELS("node", rpc_text(port, "node"), "port", name),
		    connections ? json_pack("{s:O, s:O}", "up", json_object_get(port, "up"),
					    "connections", connections)
				: json_incref(port));
}

static void add_queues(json_t *rows, const char *name, json_t *port)
{
	const char *class;
	json_t *frames;

	if (json_object_get(port, "connections"))
		return;
	json_object_foreach(json_object_get(port, "queued_frames"), class, frames)
		add_new_row(rows,
			    LABELS("node", rpc_text(port, "node"), "port", name, "class", class),
			    json_pack("{s:O}", "frames", frames));
}

static void add_port_drops(json_t *rows, const char *name, json_t *port)
{
	const char *reason;
	json_t *count;

	if (json_object_get(port, "connections"))
		return;
	json_object_foreach(json_object_get(port, "drops_by_reason"), reason, count)
		add_new_row(rows,
			    LABELS("node", rpc_text(port, "node"), "port", name, "reason", reason),
			    json_pack("{s:O}", "count", count));
}

/* Only for a port that has sent or received a PFC frame. */
static void add_port_pfc(json_t *rows, const char *name, json_t *port)
{
	json_t *pfc = json_object_get(port, "pfc");

	if (!json_object_get(port, "connections") &&
	    (rpc_integer(pfc, "sent") || rpc_integer(pfc, "received")))
		exposition_add_row(rows, LABELS("node", rpc_text(port, "node"), "port", name), pfc);
}

static void add_classes(json_t *rows, const char *name, json_t *classes)
{
	const char *class;
	json_t *counters;

	json_object_foreach(classes, class, counters)
		exposition_add_row(rows, LABELS("node", name, "class", class), counters);
}

static void add_rule(json_t *rows, const char *name, json_t *rule)
{
	exposition_add_row(rows, LABELS("rule", name), rule);
}

static void add_degraded_link(json_t *rows, const char *name, json_t *link)
{
	json_t *degraded = json_object_get(link, "degraded");

	if (degraded)
		exposition_add_row(rows, LABELS("link", name, "cause", rpc_text(degraded, "cause")),
				   degraded);
}

static void add_link(json_t *rows, const char *name, json_t *link)
{
	const char *state = snapshot_link_state(link);

	json_object_set_new(
		link, "works",
		json_boolean(strcmp(state, "up") == 0 || strcmp(state, "degraded") == 0));
	exposition_add_row(rows, LABELS("link", name), link);
}

static void add_tree_info(json_t *rows, const char *name, json_t *tree)
{
	exposition_add_row(rows,
			   LABELS("tree", name, "state", rpc_text(tree, "state"), "algo",
				  rpc_text(tree, "algo")),
			   NULL);
}

static void add_tree(json_t *rows, const char *name, json_t *tree)
{
	exposition_add_row(rows, LABELS("tree", name), tree);
}

static json_int_t awaited_ns(const json_t *parent, size_t vertex)
{
	json_int_t longest_ns = 0;
	json_t *engine;
	size_t i;

	json_array_foreach(json_object_get(parent, "engines"), i, engine) {
		const json_t *stall = json_object_get(engine, "stall");

		if (rpc_integer(stall, "for_node") == (json_int_t)vertex)
			longest_ns = MAX(longest_ns, rpc_integer(stall, "waited_ns"));
	}
	return longest_ns;
}

/* A row for each rank and each switch below the root, as its parent sees it. */
static void add_children(json_t *rows, const char *name, json_t *tree)
{
	json_t *nodes = json_object_get(tree, "nodes"), *node;
	size_t vertex;

	json_array_foreach(nodes, vertex, node) {
		const json_t *parent = json_array_get(nodes, rpc_integer(node, "parent"));
		const json_t *engine = json_array_get(json_object_get(node, "engines"), 0);
		json_int_t chunks = snapshot_sum_engines(parent, "chunks");
		char id[24];

		if (json_is_null(json_object_get(node, "parent")) || chunks < 0)
			continue;
		snprintf(id, sizeof(id), "%zu", vertex);
		add_new_row(rows,
			    LABELS("tree", name, "id", id, "rank", engine ? NULL : id, "node",
				   engine ? rpc_text(engine, "switch") : rpc_text(node, "host")),
			    json_pack("{s:I, s:O*, s:I}", "chunks", chunks, "late_ns",
				      json_object_get(node, "late_ns"), "awaited_ns",
				      awaited_ns(parent, vertex)));
	}
}

/* clang-format off */
static const struct metric_group groups[] = {
	{"nodes", add_node_info, METRICS(INFO("node", "a switch or a host's NIC"))},
	{"nodes", add_node, METRICS(
		NODE_COUNTERS(NODE_COUNTER)
		COUNTER("chunks_reduced", "chunks_reduced", NONE, "chunks that the switch has folded"),
		COUNTER("elements_saturated", "elements_saturated", NONE, "FP8 sums that saturated"),
		COUNTER("results_resent", "results_resent", NONE, "results that were sent again"))},
	{"nodes", add_drops, METRICS(COUNTER("drops", "count", NONE, "frames dropped, by reason"))},
	{"nodes", add_buffers, METRICS(
		GAUGE("buffers_used", "used", NONE, "buffers that an egress class or the trees hold"),
		GAUGE("buffers_reserved", "reserved", NONE, "buffers promised to installed trees"),
		GAUGE("buffers_budget", "budget", NONE, "buffers that a class or the trees may hold"))},
	{"classes", add_classes, METRICS(
		COUNTER("class_transmit", "tx_bytes", BYTES, "bytes sent in a traffic class"),
		COUNTER("class_transmit_frames", "tx_frames", NONE, "frames sent in a traffic class"),
		COUNTER("class_drops", "drops", NONE, "frames that a traffic class had no room for"),
		COUNTER("class_ecn_marked", "ecn_marked", NONE, "frames marked in a traffic class"))},
	{"rules", add_rule, METRICS(
		COUNTER("rule_matched", "matched", NONE, "frames that have passed the rule's filter"),
		COUNTER("rule_hits", "hits", NONE, "frames that the rule has acted on"))},
	{"pools", add_pool, METRICS(
		GAUGE("pool_buffers", "size", NONE, "buffers of the pool"),
		GAUGE("pool_free_buffers", "free", NONE, "buffers of the pool that are free"))},
	{"ports", add_port_info, METRICS(INFO("port", "a port's device or link"))},
	{"ports", add_port, METRICS(
		GAUGE("port_up", "up", NONE, "1 if the port is up"),
		GAUGE("port_looped", "looped", NONE, "1 if the port is blocked because of a loop"),
		GAUGE("port_connections", "connections", NONE, "peers of a vhost socket"),
		GAUGE("port_rate", "rate_bps", RATE, "the rate of the port or its link"),
		COUNTER("port_receive", "rx_bytes", BYTES, "bytes received"),
		COUNTER("port_receive_frames", "rx_frames", NONE, "frames received"),
		COUNTER("port_transmit", "tx_bytes", BYTES, "bytes sent"),
		COUNTER("port_transmit_frames", "tx_frames", NONE, "frames sent"),
		COUNTER("port_drops", "drops", NONE, "frames dropped at the port"))},
	{"ports", add_port_drops, METRICS(
		COUNTER("port_drops_by_reason", "count", NONE, "frames dropped at the port, by reason"))},
	{"ports", add_port_pfc, METRICS(
		COUNTER("port_pfc_sent", "sent", NONE, "PFC frames sent"),
		COUNTER("port_pfc_received", "received", NONE, "PFC frames received"),
		COUNTER("port_pfc_paused", "paused_ns", SECONDS, "time for which a class was paused"),
		COUNTER("port_pfc_storms", "storms", NONE, "times that the watchdog has ended a pause"))},
	{"ports", add_queues, METRICS(
		GAUGE("port_queued_frames", "frames", NONE, "frames in the queue of an egress class"))},
	{"links", add_link, METRICS(
		GAUGE("link_up", "works", NONE, "1 if the link is set up and answers"),
		GAUGE("link_enabled", "up", NONE, "1 if the link is set up"),
		GAUGE("link_rate", "rate_bps", RATE, "the link's rate in each direction"),
		GAUGE("link_delay", "delay_ns", SECONDS, "the delay that the link is set to"),
		GAUGE("link_jitter", "jitter_ns", SECONDS, "the jitter that the link is set to"),
		GAUGE("link_loss", "loss", RATIO, "the share of frames that it is set to lose"),
		GAUGE("link_duplicate", "duplicate", RATIO, "the share that it is set to repeat"),
		GAUGE("link_mtu", "mtu", BYTES, "the link's MTU"))},
	{"links", add_degraded_link, METRICS(
		GAUGE("link_degraded_share", "share", RATIO, "the part of its load that it keeps"))},
	{"trees", add_tree_info, METRICS(INFO("tree", "a tree's state and algorithm"))},
	{"trees", add_tree, METRICS(
		GAUGE("tree_ranks", "size", NONE, "ranks that the tree is for"),
		GAUGE("tree_joined_ranks", "joined", NONE, "ranks that have joined"),
		GAUGE("tree_lanes", "lanes", NONE, "lanes of the tree"),
		GAUGE("tree_waiting_lanes", "lanes_waiting", NONE, "lanes that wait, on all its switches"),
		GAUGE("tree_buffers", "buffers", NONE, "buffers that it reserves, on all its switches"),
		COUNTER("tree_chunks_reduced", "chunks_reduced", NONE, "chunks that its roots have folded"),
		COUNTER("tree_elements_saturated", "elements_saturated", NONE, "its FP8 sums that saturated"),
		COUNTER("tree_results_resent", "results_resent", NONE, "its results that were sent again"))},
	{"trees", add_children, METRICS(
		COUNTER("tree_child_chunks", "chunks", NONE, "chunks that the child's parent has folded"),
		COUNTER("tree_child_late", "late_ns", SECONDS,
			"how long after the first child's its chunks have come, in all"),
		GAUGE("tree_child_awaited", "awaited_ns", SECONDS,
		      "how long its parent's oldest lane has waited, if that is for this child"))},
};
/* clang-format on */

static void print_constants(FILE *out, enum exposition_format format)
{
	json_t *rows = json_array();

	exposition_add_row(rows, LABELS("version", SUMWIRE_VERSION), NULL);
	exposition_print(out, format, METRICS(INFO("build", "the version of sumwired")), rows);
	json_array_clear(rows);
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		exposition_add_row(rows,
				   LABELS("reason", drop_label(reason)->name, "meaning",
					  drop_label(reason)->text),
				   NULL);
	exposition_print(out, format, METRICS(INFO("drop_reason", "what a reason means")), rows);
	json_decref(rows);
}

void metrics_print(FILE *out, enum exposition_format format, json_t *snapshot)
{
	print_constants(out, format);
	for (const struct metric_group *group = groups; group < groups + ARRAY_SIZE(groups);
	     group++) {
		json_t *list = json_object_get(snapshot, group->list), *rows = json_array(), *item;
		const char *name;
		size_t i;

		json_object_foreach(list, name, item)
			group->add_rows(rows, name, item);
		json_array_foreach(list, i, item)
			group->add_rows(rows, rpc_text(item, "name"), item);
		exposition_print(out, format, group->metrics, rows);
		json_decref(rows);
	}
	exposition_end(out, format);
}
