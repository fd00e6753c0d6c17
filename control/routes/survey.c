#include "control/routes/survey.h"

#include <stdlib.h>

#include "control/routes/halves.h"

/* The ends that count are the hosts, or without any, the switches. */
static uint32_t find_diameter(struct graph *graph)
{
	uint32_t first = graph->switch_count % graph->node_count, diameter = 0;

	for (uint32_t from = first; from < graph->node_count; from++) {
		graph_search(graph, from, true);
		for (uint32_t i = 0; i < graph->reached; i++)
			if (graph->order[i] >= first)
				diameter = MAX(diameter, graph->distance[graph->order[i]]);
	}
	return diameter;
}

/* A plane with no host and no port is all of level 1. */
uint32_t survey_levels(struct graph *graph, uint16_t *levels, uint16_t *planes)
{
	uint32_t count = 0;

	for (uint32_t from = 0; from < graph->switch_count; from++) {
		uint16_t nearest = GRAPH_FAR;

		planes[from] = from;
		graph_search(graph, from, true);
		for (uint32_t i = 0; i < graph->reached; i++) {
			planes[from] = MIN(planes[from], graph->order[i]);
			if (graph->is_edge[graph->order[i]])
				nearest = MIN(nearest, graph->distance[graph->order[i]]);
		}
		levels[from] = nearest == GRAPH_FAR ? 1 : nearest + 1;
		count += planes[from] == from;
	}
	return count;
}

static void side_add(struct survey_side *side, const struct topology_link *link)
{
	side->links++;
	side->unlimited += !link->params.rate_bps;
	side->rate_bps += link->params.rate_bps;
}

static void fill_tiers(const struct topology *topology, const uint16_t *levels,
		       struct survey *survey)
{
	for (uint32_t node = 0; node < topology->switch_count; node++) {
		struct survey_tier *tier = &survey->tiers[levels[node] - 1];

		if (!tier->switches++)
			tier->first = node;
		tier->last = node;
		survey->tier_count = MAX(survey->tier_count, levels[node]);
	}
	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++) {
		uint16_t low = MIN(levels[link->ends[0]], levels[link->ends[1]]);
		uint16_t high = MAX(levels[link->ends[0]], levels[link->ends[1]]);
		struct survey_tier *upper = &survey->tiers[high - 1];

		side_add(low == high ? &upper->across : &upper->down, link);
		if (low && low < high)
			side_add(&survey->tiers[low - 1].up, link);
	}
}

static double ratio_of(const struct survey_side *down, const struct survey_side *up)
{
	if (!up->links || (down->unlimited + up->unlimited) % (down->links + up->links))
		return 0;
	return up->unlimited ? (double)down->links / up->links
			     : (double)down->rate_bps / up->rate_bps;
}

double survey_oversubscription(const struct survey_tier *tier)
{
	return ratio_of(&tier->down, &tier->up);
}

/* `sides` is by node. */
static void fill_bisection(const struct topology *topology, const uint16_t *sides,
			   struct survey *survey)
{
	struct survey_side halves[2] = {0};

	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++) {
		if (sides[link->ends[0]] != sides[link->ends[1]])
			side_add(&survey->bisection, link);
		if (link->ends[0] >= topology->switch_count)
			side_add(&halves[sides[link->ends[0]]], link);
	}
	survey->oversubscription = MIN(ratio_of(&halves[0], &survey->bisection),
				       ratio_of(&halves[1], &survey->bisection));
	for (uint32_t i = 0; i < survey->tier_count; i++)
		survey->oversubscription =
			MAX(survey->oversubscription,
			    ratio_of(&survey->tiers[0].down, &survey->tiers[i].up));
}

struct survey *survey_take(const struct topology *topology, struct error *err)
{
	struct survey *survey =
		calloc(1, sizeof(*survey) + topology->switch_count * sizeof(struct survey_tier));
	uint16_t *levels = calloc(topology->node_count, sizeof(*levels));
	uint16_t *planes = calloc(topology->node_count, sizeof(*planes));
	uint16_t *sides = calloc(topology->node_count, sizeof(*sides));
	struct graph graph;

	if (graph_open(&graph, topology, NULL) && survey && levels && planes && sides &&
	    halves_find(&graph, sides)) {
		survey->diameter = find_diameter(&graph);
		survey->planes = survey_levels(&graph, levels, planes);
		fill_tiers(topology, levels, survey);
		fill_bisection(topology, sides, survey);
	} else {
		error_format(err, "surveying the topology: out of memory");
		free(survey);
		survey = NULL;
	}
	graph_close(&graph);
	free(levels);
	free(planes);
	free(sides);
	return survey;
}
