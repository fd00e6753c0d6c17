#include "control/plan/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

bool survey_open(struct survey *survey, const struct topology *topology, const bool *usable)
{
	*survey = (struct survey){
		.topology = topology,
		.spans = calloc(topology->node_count, sizeof(*survey->spans)),
	};
	return graph_open(&survey->graph, topology, usable) && survey->spans;
}

void survey_close(struct survey *survey)
{
	graph_close(&survey->graph);
	free(survey->spans);
}

static const struct link_params *params_of(const struct survey *survey, uint32_t arc)
{
	return &survey->topology->links[survey->graph.arcs[arc].link].params;
}

static double rate_of(const struct link_params *params)
{
	return params->rate_bps ? (double)params->rate_bps : SURVEY_UNLIMITED_BPS;
}

static struct span span_to(const struct survey *survey, uint32_t node)
{
	const struct graph *graph = &survey->graph;
	struct span span = {0};

	for (uint32_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++) {
		if (!graph_leads_back(graph, node, &graph->arcs[arc]))
			continue;

		const struct link_params *params = params_of(survey, arc);
		const struct span *rest = &survey->spans[graph->arcs[arc].peer];

		span.delay_ns = fmax(span.delay_ns, rest->delay_ns + (double)(params->delay_ns +
									      params->jitter_ns));
		span.ns_per_byte = fmax(span.ns_per_byte,
					rest->ns_per_byte + 8.0 * NS_PER_S / rate_of(params));
		span.rate_bps += fmin(rest->rate_bps, rate_of(params));
	}
	return span;
}

void survey_search(struct survey *survey, uint32_t from)
{
	graph_search(&survey->graph, from, false);
	survey->spans[from] = (struct span){.rate_bps = INFINITY};
	for (uint32_t i = 1; i < survey->graph.reached; i++)
		survey->spans[survey->graph.order[i]] = span_to(survey, survey->graph.order[i]);
}

/* Of a host's links together, or 0 if it has no limit. */
static double host_rate(const struct survey *survey, uint32_t node)
{
	double sum_bps = 0;

	if (node < survey->graph.switch_count)
		return 0;
	for (uint32_t arc = survey->graph.first[node]; arc < survey->graph.first[node + 1]; arc++) {
		if (!params_of(survey, arc)->rate_bps)
			return 0;
		sum_bps += rate_of(params_of(survey, arc));
	}
	return sum_bps;
}

/* Returns the member that is farthest from `from`. */
static uint32_t farthest(struct survey *survey, uint32_t from, const uint16_t *nodes,
			 uint32_t count, uint16_t mtu)
{
	uint32_t found = from;

	survey_search(survey, from);
	for (uint32_t i = 0; i < count; i++)
		if (survey->graph.distance[nodes[i]] != GRAPH_FAR &&
		    span_round_trip_ns(&survey->spans[nodes[i]], mtu) >
			    span_round_trip_ns(&survey->spans[found], mtu))
			found = nodes[i];
	return found;
}

bool survey_peers(const struct topology *topology, const uint16_t *nodes, uint32_t count,
		  uint16_t mtu, struct wire_path *path)
{
	struct survey survey;
	bool opened = survey_open(&survey, topology, NULL);

	*path = (struct wire_path){0};
	for (uint32_t i = 0; opened && i < count; i++) {
		uint64_t rate_bps = (uint64_t)host_rate(&survey, nodes[i]);

		if (rate_bps && (!path->rate_bps || rate_bps < path->rate_bps))
			path->rate_bps = rate_bps;
	}
	if (opened) {
		/* The farthest from the farthest: exact on a tree, and close on any fabric. */
		uint32_t end = farthest(&survey, nodes[0], nodes, count, mtu);

		end = farthest(&survey, end, nodes, count, mtu);
		path->round_trip_ns = (uint64_t)span_round_trip_ns(&survey.spans[end], mtu);
	}
	survey_close(&survey);
	return opened;
}
