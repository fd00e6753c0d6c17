#include "switch/methods/tree_shape.h"

#include "dataplane/node.h"

struct drawing {
	const struct topology *topology;
	const struct tree_view *tree;
	const struct plan *plan;
	struct engine_status *engines; /* as the plan's sites */
	uint64_t now_ns;
};

static struct engine_status *status_of(const struct drawing *drawing, unsigned stripe,
				       uint16_t vertex)
{
	return &drawing->engines[plan_site(drawing->plan, stripe, vertex) - drawing->plan->sites];
}

/* An engine that is not installed keeps its zeros. */
static void copy_statuses(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct drawing *drawing = argument;
	const struct plan *plan = drawing->plan;

	drawing->now_ns = now_ns;
	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		for (uint16_t vertex = plan->ranks; vertex < plan->vertex_count; vertex++) {
			const struct plan_site *site = plan_site(plan, stripe, vertex);

			if (site->stripe == stripe)
				trees_engine_status(fabric_node(fabric, site->node, now_ns),
						    drawing->tree->epoch, vertex, stripe,
						    status_of(drawing, stripe, vertex));
		}
}

static const char *switch_name(const struct drawing *drawing, unsigned stripe, uint16_t vertex)
{
	return drawing->topology->nodes[plan_site(drawing->plan, stripe, vertex)->node].name;
}

/* A plan that was made for a job has all its members. */
static const char *name_of(const struct drawing *drawing, unsigned stripe, uint16_t vertex)
{
	const struct tree_view *tree = drawing->tree;

	if (vertex >= drawing->plan->ranks)
		return switch_name(drawing, stripe, vertex);
	return tree->member_count == drawing->plan->ranks ? tree->members[vertex].host
							  : tree->hosts[vertex];
}

static json_t *stall_json(const struct drawing *drawing, unsigned stripe, uint16_t vertex)
{
	const struct plan *plan = drawing->plan;
	const struct engine_status *status = status_of(drawing, stripe, vertex);
	const struct engine_stall *stall = &status->stall;

	if (!status->stats.lanes_waiting)
		return json_null();

	uint16_t awaited = stall->children ? stall->child : plan->shape[vertex].parent;

	return json_pack("{s:I, s:i, s:I, s:s, s:i, s:i}", "chunk", (json_int_t)stall->chunk,
			 "lane", (int)(stall->chunk % plan->lanes), "waited_ns",
			 (json_int_t)(drawing->now_ns - stall->since_ns), "for",
			 name_of(drawing, stall->stripe, awaited), "for_node", awaited,
			 "children_missing", stall->children);
}

static json_t *engine_json(const struct drawing *drawing, unsigned stripe, uint16_t vertex)
{
	const struct plan *plan = drawing->plan;
	const struct engine_stats *stats = &status_of(drawing, stripe, vertex)->stats;
	unsigned lanes = plan_engine_lanes(plan, stripe, vertex);
	json_int_t buffers = tree_buffer_count(lanes, plan->shape[vertex].children);

	return json_pack(
		"{s:s, s:i, s:i, s:I, s:I, s:I, s:I, s:I, s:I, s:i, s:o}", "switch",
		switch_name(drawing, stripe, vertex), "stripe", stripe, "lanes", lanes, "buffers",
		buffers, "memory_bytes", buffers * plan->mtu, "chunks",
		(json_int_t)stats->chunks_reduced, "bytes_in", (json_int_t)stats->bytes_taken,
		"bytes_out", (json_int_t)stats->bytes_answered, "resent",
		(json_int_t)(stats->results_resent + stats->partials_resent), "lanes_waiting",
		(int)stats->lanes_waiting, "stall", stall_json(drawing, stripe, vertex));
}

static json_t *node_json(const struct drawing *drawing, uint16_t vertex)
{
	const struct plan *plan = drawing->plan;
	const struct vertex *own = &plan->shape[vertex];
	json_t *node =
		json_pack("{s:i, s:o, s:i, s:i}", "id", vertex, "parent",
			  own->parent == VERTEX_NONE ? json_null() : json_integer(own->parent),
			  "place", own->place, "level", own->level);

	if (vertex < plan->ranks)
		return methods_put(methods_put(node, "rank", json_integer(vertex)), "host",
				   json_string(name_of(drawing, 0, vertex)));

	json_t *engines = json_array();

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		if (plan_site(plan, stripe, vertex)->stripe == stripe)
			engines = methods_append(engines, engine_json(drawing, stripe, vertex));
	return methods_put(node, "engines", engines);
}

/* Chunks and saturations are counted at the roots, so each once. */
static json_t *add_totals(const struct drawing *drawing, json_t *object)
{
	const struct plan *plan = drawing->plan;
	struct engine_stats sum = {0};

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		for (uint16_t vertex = plan->ranks; vertex < plan->vertex_count; vertex++) {
			const struct engine_stats *stats =
				&status_of(drawing, stripe, vertex)->stats;

			sum.chunks_reduced += vertex == plan_root(plan) ? stats->chunks_reduced : 0;
			sum.elements_saturated += stats->elements_saturated;
			sum.results_resent += stats->results_resent;
			sum.lanes_waiting += stats->lanes_waiting;
		}
	object = methods_put(object, "chunks_reduced", json_integer(sum.chunks_reduced));
	object = methods_put(object, "elements_saturated", json_integer(sum.elements_saturated));
	object = methods_put(object, "results_resent", json_integer(sum.results_resent));
	return methods_put(object, "lanes_waiting", json_integer(sum.lanes_waiting));
}

json_t *tree_shape_add(struct live *live, const struct tree_view *tree, json_t *object)
{
	static const struct plan none;
	const struct plan *plan = tree->plan ? tree->plan : &none;
	struct drawing drawing = {
		.topology = live_topology(live),
		.tree = tree,
		.plan = plan,
		.engines = calloc(plan->stripe_count * (plan->vertex_count - plan->ranks) + 1,
				  sizeof(struct engine_status)),
	};

	if (!drawing.engines) {
		json_decref(object);
		return NULL;
	}
	live_call(live, copy_statuses, &drawing);

	json_t *stripes = json_array(), *nodes = json_array();

	for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
		stripes = methods_append(stripes,
					 json_pack("{s:s, s:i}", "root",
						   switch_name(&drawing, stripe, plan_root(plan)),
						   "lanes", plan->stripe_lanes[stripe]));
	for (uint16_t vertex = 0; vertex < plan->vertex_count; vertex++)
		nodes = methods_append(nodes, node_json(&drawing, vertex));
	object = methods_put(methods_put(add_totals(&drawing, object), "stripes", stripes), "nodes",
			     nodes);
	free(drawing.engines);
	return object;
}
