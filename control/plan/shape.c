/*
 * The shape: a tree of shortest paths from the members to the most central switch, which joins
 * them as early as it can. A switch on it that only passes one child on does not fold.
 */
#include <stdlib.h>

#include "control/plan/draft.h"

#define NO_NODE UINT16_MAX

/* A switch on the way from some member to the root. */
struct joint {
	bool used;
	bool is_chip;  /* with ranks, which may be folded on any switch */
	uint16_t next; /* towards the root */
	uint16_t members, children, vertex;
};

bool draft_measure(struct draft *draft, bool as_built)
{
	struct graph *graph = &draft->survey.graph;
	bool *measured = calloc(graph->node_count, sizeof(*measured));
	bool done = measured;

	for (unsigned rank = 0; done && rank < draft->plan->ranks; rank++) {
		uint16_t anchor = draft->anchors[rank];
		uint16_t **row = &draft->distances[anchor];

		if (measured[anchor])
			continue;
		measured[anchor] = true;
		done = *row || (*row = calloc(graph->switch_count, sizeof(**row)));
		graph_search(graph, anchor, as_built);
		for (uint32_t node = 0; done && node < graph->switch_count; node++)
			(*row)[node] =
				graph->distance[node] - (graph->distance[node] != GRAPH_FAR &&
							 anchor >= graph->switch_count);
	}
	free(measured);
	return done;
}

/* The switch whose farthest member is nearest, and of those the one nearest to all. */
static uint16_t find_centre(const struct draft *draft)
{
	uint64_t least = (uint64_t)GRAPH_FAR << 32;
	uint16_t centre = NO_NODE;

	for (uint32_t node = 0; node < draft->survey.graph.switch_count; node++) {
		uint64_t farthest = 0, sum = 0;

		for (unsigned rank = 0; rank < draft->plan->ranks; rank++) {
			farthest = MAX(farthest, draft_distance(draft, rank, node));
			sum += draft_distance(draft, rank, node);
		}
		if ((farthest << 32 | sum) < least) {
			least = farthest << 32 | sum;
			centre = node;
		}
	}
	return centre;
}

/* A neighbour one link nearer to the centre, and if it can, one that is on the tree already. */
static uint16_t step_inward(const struct graph *graph, struct joint *joints, uint16_t node)
{
	const struct arc *arcs = graph_arcs(graph, node);
	uint16_t found = NO_NODE;

	for (const struct arc *arc = arcs; arc < arcs + graph_degree(graph, node); arc++)
		if (arc->peer < graph->switch_count &&
		    graph->distance[arc->peer] + 1 == graph->distance[node] &&
		    (found == NO_NODE || (joints[arc->peer].used && !joints[found].used)))
			found = arc->peer;
	joints[found].used = true;
	return found;
}

/* A switch's links, by where they lead. */
struct wiring {
	unsigned hosts, across, up;
};

static struct wiring wiring_of(const struct graph *graph, uint16_t node)
{
	struct wiring wiring = {0};

	for (const struct arc *arc = graph_arcs(graph, node); arc < graph_arcs(graph, node + 1);
	     arc++) {
		wiring.hosts += arc->peer >= graph->switch_count;
		wiring.across += graph->is_edge[arc->peer];
		wiring.up += arc->peer < graph->switch_count && !graph->is_edge[arc->peer];
	}
	return wiring;
}

/* A host's own switch, which is wired to other hosts' switches and to one that has no hosts. */
static bool is_chip(const struct graph *graph, uint16_t node)
{
	struct wiring wiring = wiring_of(graph, node);

	return wiring.hosts == 1 && wiring.across && wiring.up && !graph->is_endpoint[node];
}

/* Where a mesh has more links than lead out of it, its ranks are folded before they leave it. */
static uint16_t gathering_chip(const struct graph *graph, const struct joint *joints, uint16_t chip)
{
	struct wiring wiring = wiring_of(graph, chip);

	for (const struct arc *arc = graph_arcs(graph, chip);
	     wiring.across > wiring.up && arc < graph_arcs(graph, chip + 1); arc++)
		if (arc->peer < graph->switch_count && joints[arc->peer].is_chip)
			return arc->peer;
	return chip;
}

static uint16_t first_switch(struct draft *draft, struct joint *joints, uint16_t rank)
{
	const struct graph *graph = &draft->survey.graph;
	uint16_t anchor = draft->anchors[rank], chip;

	if (!draft->plan->is_anchored[rank])
		return step_inward(graph, joints, anchor);
	if (!is_chip(graph, anchor))
		return anchor;
	chip = gathering_chip(graph, joints, anchor);
	joints[chip].is_chip = true;
	draft->plan->is_anchored[rank] = false;
	draft->turns = MAX(draft->turns, joints[chip].members + 1U);
	return chip;
}

/* Sets each rank's `parent` to its first switch, for now, and joins those to the centre. */
static void join_paths(struct draft *draft, struct joint *joints)
{
	const struct graph *graph = &draft->survey.graph;
	struct plan *plan = draft->plan;

	for (uint16_t rank = 0; rank < plan->ranks; rank++) {
		uint16_t first = first_switch(draft, joints, rank);

		plan->shape[rank] =
			(struct vertex){.parent = first, .lowest_rank = rank, .ranks = 1};
		joints[first].used = true;
		joints[first].members++;
	}
	for (uint32_t i = graph->reached - 1; i > 0; i--) {
		uint16_t node = graph->order[i];

		if (node < graph->switch_count && joints[node].used) {
			joints[node].next = step_inward(graph, joints, node);
			joints[joints[node].next].children++;
		}
	}
	joints[graph->order[0]].next = NO_NODE;
}

/* A chip that folded its own rank alone would only widen it. */
static bool folds(const struct joint *joint)
{
	if (joint->members + joint->children > 1)
		return true;
	return joint->members && (!joint->is_chip || joint->next == NO_NODE);
}

/* Numbers the switches that fold, farthest first, and gives every vertex its parent. */
static void number_vertices(struct draft *draft, struct joint *joints)
{
	const struct graph *graph = &draft->survey.graph;
	struct plan *plan = draft->plan;

	plan->vertex_count = plan->ranks;
	for (uint32_t i = graph->reached; i-- > 0;) {
		uint16_t node = graph->order[i];

		if (node >= graph->switch_count || !folds(&joints[node]))
			continue;
		joints[node].vertex = plan->vertex_count;
		plan->shape[plan->vertex_count++] =
			(struct vertex){.parent = joints[node].next, .lowest_rank = UINT16_MAX};
	}
	for (struct vertex *vertex = plan->shape; vertex < plan->shape + plan->vertex_count;
	     vertex++) {
		uint16_t node = vertex->parent;

		while (node != NO_NODE && !folds(&joints[node]))
			node = joints[node].next;
		vertex->parent = node == NO_NODE ? VERTEX_NONE : joints[node].vertex;
	}
}

/* Going up from each rank in turn meets every vertex first from its lowest rank. */
static void order_children(struct plan *plan)
{
	struct vertex *shape = plan->shape;

	for (uint16_t rank = 0; rank < plan->ranks; rank++)
		for (struct vertex *child = &shape[rank]; child->parent != VERTEX_NONE;
		     child = &shape[child->parent]) {
			struct vertex *parent = &shape[child->parent];

			if (child->lowest_rank == rank)
				child->place = parent->children++;
			parent->lowest_rank = MIN(parent->lowest_rank, rank);
			parent->level = MAX(parent->level, MIN(child->level + 1, UINT8_MAX));
			parent->ranks++;
		}
}

bool draft_shape(struct draft *draft)
{
	struct graph *graph = &draft->survey.graph;
	struct plan *plan = draft->plan;
	uint16_t centre = find_centre(draft);

	if (centre == NO_NODE)
		return true;

	struct joint *joints = calloc(graph->switch_count, sizeof(*joints));

	plan->shape = calloc(plan->ranks + graph->switch_count, sizeof(*plan->shape));
	if (joints && plan->shape) {
		graph_search(graph, centre, true);
		join_paths(draft, joints);
		number_vertices(draft, joints);
		order_children(plan);
	}
	free(joints);
	return plan->vertex_count;
}
