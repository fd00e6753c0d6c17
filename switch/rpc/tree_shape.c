#include "switch/rpc/tree_shape.h"

#include <inttypes.h>

#include "control/topology/fields.h"
#include "dataplane/aggregate/trees.h"
#include "dataplane/node.h"
#include "switch/rpc/tree_lateness.h"

struct shape_view {
	const struct topology *topology;
	const struct tree_view *tree;
	const struct plan *plan;
	struct engine_status *engines; /* as the plan's sites */
	const json_t *remote;          /* what other daemons have said of theirs */
	uint64_t now_ns;
};

struct engine_key {
	char text[48];
};

struct engine_query {
	uint32_t node;
	uint64_t epoch, now_ns;
	int vertex, stripe;
	struct engine_status status;
};

static struct engine_status *status_of(const struct shape_view *view, unsigned stripe,
				       uint16_t vertex)
{
	return &view->engines[plan_site(view->plan, stripe, vertex) - view->plan->sites];
}

/* An engine that is not installed keeps its zeros. */
static void copy_statuses(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct shape_view *view = argument;
	const struct plan *plan = view->plan;

	view->now_ns = now_ns;
	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		for (uint16_t vertex = plan->ranks; vertex < plan->vertex_count; vertex++) {
			const struct plan_site *site = plan_site(plan, stripe, vertex);

			if (site->stripe == stripe)
				trees_engine_status(fabric_node(fabric, site->node, now_ns),
						    view->tree->epoch, vertex, stripe,
						    status_of(view, stripe, vertex));
		}
}

static struct engine_key engine_key(uint64_t epoch, unsigned vertex, unsigned stripe)
{
	struct engine_key key;

	snprintf(key.text, sizeof(key.text), "%" PRIx64 "/%u/%u", epoch, vertex, stripe);
	return key;
}

static void copy_status(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct engine_query *query = argument;

	query->now_ns = now_ns;
	trees_engine_status(fabric_node(fabric, query->node, now_ns), query->epoch, query->vertex,
			    query->stripe, &query->status);
}

/* Clocks differ between machines, so a stall crosses as its age. */
static json_t *pack_status(const struct engine_status *status, uint64_t now_ns)
{
	const struct engine_stats *stats = &status->stats;
	const struct engine_stall *stall = &status->stall;

	return json_pack("[IIIIIIi IIiii]", (json_int_t)stats->chunks_reduced,
			 (json_int_t)stats->elements_saturated, (json_int_t)stats->results_resent,
			 (json_int_t)stats->partials_resent, (json_int_t)stats->bytes_from_children,
			 (json_int_t)stats->bytes_to_children, (int)stats->lanes_waiting,
			 (json_int_t)stall->chunk, (json_int_t)(now_ns - stall->since_ns),
			 stall->stripe, stall->child, stall->children);
}

static struct engine_status unpack_status(const json_t *packed, uint64_t now_ns)
{
	uint64_t n[12];

	for (size_t i = 0; i < ARRAY_SIZE(n); i++)
		n[i] = json_integer_value(json_array_get(packed, i));
	return (struct engine_status){
		.stats = {.chunks_reduced = n[0],
			  .elements_saturated = n[1],
			  .results_resent = n[2],
			  .partials_resent = n[3],
			  .bytes_from_children = n[4],
			  .bytes_to_children = n[5],
			  .lanes_waiting = n[6]},
		.stall = {.chunk = n[7],
			  .since_ns = now_ns - n[8],
			  .stripe = n[9],
			  .child = n[10],
			  .children = n[11]},
	};
}

json_t *tree_shape_read_engines(struct running *running, const json_t *tree)
{
	const struct topology *topology = running->topology;
	uint64_t epoch = strtoull(rpc_text(tree, "epoch") ?: "", NULL, 16);
	json_t *statuses = json_object(), *node, *engine;
	size_t vertex, i;

	json_array_foreach(json_object_get(tree, "nodes"), vertex, node)
		json_array_foreach(json_object_get(node, "engines"), i, engine) {
			struct engine_query query = {.epoch = epoch, .vertex = (int)vertex};
			const char *name;

			if (json_unpack(engine, "{s:s, s:i}", "switch", &name, "stripe",
					&query.stripe) != 0 ||
			    !topology_find_node(topology, name, &query.node, &(struct error){0}) ||
			    !topology_is_here(topology, query.node))
				continue;
			running_call(running, copy_status, &query);
			statuses = value_put(statuses, engine_key(epoch, vertex, query.stripe).text,
					     pack_status(&query.status, query.now_ns));
		}
	return tree_lateness_pack(running, epoch, json_array_size(json_object_get(tree, "nodes")),
				  statuses);
}

/* Fills in an engine's status if it is in another daemon. False if that has not told it. */
static bool fetch_remote_status(const struct shape_view *view, unsigned stripe, uint16_t vertex)
{
	const struct plan_site *site = plan_site(view->plan, stripe, vertex);
	uint64_t epoch = view->tree->epoch;
	const json_t *packed;

	if (view->tree->state == TREE_FAILED)
		return false; /* its engines are gone, with their counters */
	if (!epoch || site->stripe != stripe || topology_is_here(view->topology, site->node))
		return true;
	packed = json_object_get(view->remote, engine_key(epoch, vertex, stripe).text);
	if (packed)
		*status_of(view, stripe, vertex) = unpack_status(packed, view->now_ns);
	return packed;
}

static json_t *set_null(json_t *object, const char *const *keys)
{
	for (; *keys; keys++)
		object = value_put(object, *keys, json_null());
	return object;
}

static const char *switch_name(const struct shape_view *view, unsigned stripe, uint16_t vertex)
{
	return view->topology->nodes[plan_site(view->plan, stripe, vertex)->node].name;
}

/* A plan that was made for a job has all its members. */
static const char *name_of(const struct shape_view *view, unsigned stripe, uint16_t vertex)
{
	const struct tree_view *tree = view->tree;

	if (vertex >= view->plan->ranks)
		return switch_name(view, stripe, vertex);
	return tree->member_count == view->plan->ranks ? tree->members[vertex].host
						       : tree->hosts[vertex];
}

static json_t *stall_json(const struct shape_view *view, unsigned stripe, uint16_t vertex)
{
	const struct plan *plan = view->plan;
	const struct engine_status *status = status_of(view, stripe, vertex);
	const struct engine_stall *stall = &status->stall;

	if (!status->stats.lanes_waiting)
		return json_null();

	uint16_t awaited = stall->children ? stall->child : plan->shape[vertex].parent;

	return json_pack("{s:I, s:i, s:I, s:s, s:i, s:i}", "chunk", (json_int_t)stall->chunk,
			 "lane", (int)(stall->chunk % plan->lanes), "waited_ns",
			 (json_int_t)(view->now_ns - stall->since_ns), "for",
			 name_of(view, stall->stripe, awaited), "for_node", awaited,
			 "children_missing", stall->children);
}

static json_t *engine_json(const struct shape_view *view, unsigned stripe, uint16_t vertex)
{
	const struct plan *plan = view->plan;
	const struct engine_stats *stats = &status_of(view, stripe, vertex)->stats;
	unsigned lanes = plan_engine_lanes(plan, stripe, vertex);
	json_int_t buffers = tree_buffer_count(lanes, plan->shape[vertex].children);
	bool is_known = fetch_remote_status(view, stripe, vertex);
	json_t *engine =
		json_pack("{s:s, s:i, s:i, s:I, s:I, s:I, s:I, s:I, s:I, s:i, s:o}", "switch",
			  switch_name(view, stripe, vertex), "stripe", stripe, "lanes", lanes,
			  "buffers", buffers, "memory_bytes", buffers * plan->mtu, "chunks",
			  (json_int_t)stats->chunks_reduced, "bytes_in",
			  (json_int_t)stats->bytes_from_children, "bytes_out",
			  (json_int_t)stats->bytes_to_children, "resent",
			  (json_int_t)stats->results_resent + (json_int_t)stats->partials_resent,
			  "lanes_waiting", (int)stats->lanes_waiting, "stall",
			  stall_json(view, stripe, vertex));

	return is_known ? engine
			: set_null(engine, (const char *[]){"chunks", "bytes_in", "bytes_out",
							    "resent", "lanes_waiting", NULL});
}

static json_t *node_json(const struct shape_view *view, uint16_t vertex)
{
	const struct plan *plan = view->plan;
	const struct vertex *own = &plan->shape[vertex];
	json_t *node =
		json_pack("{s:i, s:o, s:i, s:i}", "id", vertex, "parent",
			  own->parent == VERTEX_NONE ? json_null() : json_integer(own->parent),
			  "place", own->place, "level", own->level);

	if (vertex < plan->ranks)
		return value_put(value_put(node, "rank", json_integer(vertex)), "host",
				 json_string(name_of(view, 0, vertex)));

	json_t *engines = json_array();

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		if (plan_site(plan, stripe, vertex)->stripe == stripe)
			engines = value_append(engines, engine_json(view, stripe, vertex));
	return value_put(node, "engines", engines);
}

/* Chunks and saturations are counted at the roots, so each once. */
static json_t *add_totals(const struct shape_view *view, json_t *object)
{
	const struct plan *plan = view->plan;
	struct engine_stats sum = {0};
	bool is_known = true;

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		for (uint16_t vertex = plan->ranks; vertex < plan->vertex_count; vertex++) {
			const struct engine_stats *stats = &status_of(view, stripe, vertex)->stats;

			is_known &= fetch_remote_status(view, stripe, vertex);
			sum.chunks_reduced += vertex == plan_root(plan) ? stats->chunks_reduced : 0;
			sum.elements_saturated += stats->elements_saturated;
			sum.results_resent += stats->results_resent;
			sum.lanes_waiting += stats->lanes_waiting;
		}
	if (!is_known)
		return set_null(object, (const char *[]){"chunks_reduced", "elements_saturated",
							 "results_resent", "lanes_waiting", NULL});
	object = value_put(object, "chunks_reduced", json_integer(sum.chunks_reduced));
	object = value_put(object, "elements_saturated", json_integer(sum.elements_saturated));
	object = value_put(object, "results_resent", json_integer(sum.results_resent));
	return value_put(object, "lanes_waiting", json_integer(sum.lanes_waiting));
}

json_t *tree_shape_add(struct running *running, const struct tree_view *tree, const json_t *remote,
		       json_t *object)
{
	static const struct plan none;
	const struct plan *plan = tree->plan ? tree->plan : &none;
	struct shape_view view = {
		.topology = running->topology,
		.tree = tree,
		.plan = plan,
		.remote = remote,
		.engines = calloc(plan->stripe_count * (plan->vertex_count - plan->ranks) + 1,
				  sizeof(struct engine_status)),
	};

	if (!view.engines) {
		json_decref(object);
		return NULL;
	}
	running_call(running, copy_statuses, &view);

	json_t *stripes = json_array(), *nodes = json_array();

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		stripes =
			value_append(stripes, json_pack("{s:s, s:i}", "root",
							switch_name(&view, stripe, plan_root(plan)),
							"lanes", plan->stripe_lanes[stripe]));
	for (uint16_t vertex = 0; vertex < plan->vertex_count; vertex++)
		nodes = value_append(nodes, node_json(&view, vertex));
	nodes = tree_lateness_add(running, tree->epoch, remote, nodes);
	object =
		value_put(value_put(add_totals(&view, object), "stripes", stripes), "nodes", nodes);
	free(view.engines);
	return object;
}
