#include "control/manager/link_health.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "control/topology/link.h"
#include "control/topology/rtt.h"

/* By these factors a link is worse than another. At half of them it no longer is. */
#define LOSS_FACTOR 3
#define RTT_FACTOR 4
/* A lossy link keeps 1 - LOSS_COST * loss of its share: other frames wait for each repair. */
#define LOSS_COST 8
#define LOSSY_SHARE_MIN (1.0 / 16)

static void find_tiers(struct link_health *health)
{
	const struct graph *graph = &health->graph;
	uint16_t *queue = graph->order, *tiers = health->tiers;
	uint32_t count = 0;

	for (uint32_t node = 0; node < graph->switch_count; node++) {
		tiers[node] = graph->is_leaf[node] ? 1 : GRAPH_FAR;
		if (graph->is_leaf[node])
			queue[count++] = node;
	}
	for (uint32_t i = 0; i < count; i++)
		for (const struct arc *arc = graph_arcs(graph, queue[i]);
		     arc < graph_arcs(graph, queue[i] + 1); arc++)
			if (tiers[arc->peer] == GRAPH_FAR) {
				tiers[arc->peer] = tiers[queue[i]] + 1;
				queue[count++] = arc->peer;
			}
}

bool link_health_init(struct link_health *health, const struct topology *topology)
{
	*health = (struct link_health){
		.topology = topology,
		.tiers = calloc(topology->node_count, sizeof(*health->tiers)),
		.verdicts = calloc(topology->link_count + 1, sizeof(*health->verdicts)),
		.shares = calloc(topology->link_count + 1, sizeof(*health->shares)),
	};
	if (!graph_open(&health->graph, topology, NULL) || !health->tiers || !health->verdicts ||
	    !health->shares)
		return false;
	for (uint32_t i = 0; i < topology->link_count; i++)
		health->shares[i] = 1;
	find_tiers(health);
	return true;
}

void link_health_free(struct link_health *health)
{
	graph_close(&health->graph);
	free(health->tiers);
	free(health->verdicts);
	free(health->shares);
}

static double loss_of(const struct link_health *health, uint32_t link)
{
	return health->verdicts[link].quality.loss;
}

/* An alternative may be idle and not measured yet. It is then expected to be as it was planned. */
static double expected_rtt_ns(const struct link_health *health, uint32_t link)
{
	const struct link_params *params = &health->topology->links[link].params;

	return (double)MAX(health->verdicts[link].quality.rtt_ns,
			   2 * (params->delay_ns + params->jitter_ns));
}

struct comparison {
	double (*measure)(const struct link_health *health, uint32_t link);
	double limit; /* an alternative is better if its measure is below this */
};

/* Whether at least half of the link's alternatives at one end are better. */
static bool is_worse_at(const struct link_health *health, uint32_t link, unsigned end,
			const bool *usable, struct comparison comparison)
{
	const uint32_t *ends = health->topology->links[link].ends;
	uint16_t far_tier = health->tiers[ends[!end]];
	unsigned count = 0, better = 0;

	if (health->tiers[ends[end]] > far_tier)
		return false;
	for (const struct arc *arc = graph_arcs(&health->graph, ends[end]);
	     arc < graph_arcs(&health->graph, ends[end] + 1); arc++)
		if (arc->link != link && usable[arc->link] &&
		    health->tiers[arc->peer] == far_tier) {
			count++;
			better += comparison.measure(health, arc->link) < comparison.limit;
		}
	return better && 2 * better >= count;
}

static bool is_worse(const struct link_health *health, uint32_t link, const bool *usable,
		     struct comparison comparison)
{
	return comparison.limit > 0 && (is_worse_at(health, link, 0, usable, comparison) ||
					is_worse_at(health, link, 1, usable, comparison));
}

static bool is_slower(const struct link_health *health, uint32_t link, const bool *usable,
		      uint64_t margin_ns, bool was_slower)
{
	double rtt_ns = (double)health->verdicts[link].quality.rtt_ns * (1 + was_slower);

	return is_worse(
		health, link, usable,
		(struct comparison){expected_rtt_ns, (rtt_ns - (double)margin_ns) / RTT_FACTOR});
}

static void compare(struct link_health *health, uint32_t link, const bool *usable)
{
	struct link_verdict *verdict = &health->verdicts[link];
	const struct link_quality *quality = &verdict->quality;
	double rate_bps = link_nominal_bps(&health->topology->links[link].params);
	double loss = quality->is_lossy ? loss_of(health, link) * (1 + verdict->loses_more) : 0;

	verdict->loses_more =
		is_worse(health, link, usable, (struct comparison){loss_of, loss / LOSS_FACTOR});
	verdict->is_slow =
		is_slower(health, link, usable, link_slow_ns(rate_bps), verdict->is_slow);
	verdict->is_too_slow =
		is_slower(health, link, usable, link_too_slow_ns(rate_bps), verdict->is_too_slow);
	verdict->fault = quality->mtu        ? LINK_SMALL_MTU
			 : quality->is_lossy ? LINK_LOSSY
			 : verdict->is_slow  ? LINK_SLOW
					     : LINK_HEALTHY;
}

/* One late frame holds up a whole collective, so a link that is too slow keeps nothing. */
static double share_of(const struct link_verdict *verdict)
{
	if (verdict->quality.mtu)
		return GRAPH_LAST_RESORT * GRAPH_LAST_RESORT;
	if (verdict->is_too_slow)
		return GRAPH_LAST_RESORT;
	return verdict->loses_more ? fmax(1 - LOSS_COST * verdict->quality.loss, LOSSY_SHARE_MIN)
				   : 1;
}

static void log_verdict(const struct link_health *health, uint32_t link,
			const struct manager_io *io)
{
	struct link_text name = topology_link_name(health->topology, link);

	if (health->verdicts[link].fault)
		manager_log(io, LOG_KIND_LINK, name.text, "link %s is degraded: it %s", name.text,
			    link_health_describe(health, link).text);
	else
		manager_log(io, LOG_KIND_LINK, name.text, "link %s is no longer degraded",
			    name.text);
}

/* Returns whether its share has changed. */
static bool judge(struct link_health *health, uint32_t link, const bool *usable,
		  const struct manager_io *io)
{
	const struct link_verdict *verdict = &health->verdicts[link];
	enum link_fault fault_before = verdict->fault;
	double share_before = health->shares[link];

	compare(health, link, usable);
	health->shares[link] = share_of(verdict);
	if (verdict->fault != fault_before)
		log_verdict(health, link, io);
	return health->shares[link] != share_before;
}

static struct link_quality worse_of(const struct link_quality ends[2])
{
	uint16_t low_mtu = MIN(ends[0].mtu, ends[1].mtu);

	return (struct link_quality){
		.rtt_ns = MAX(ends[0].rtt_ns, ends[1].rtt_ns),
		.loss = MAX(ends[0].loss, ends[1].loss),
		.mtu = low_mtu ? low_mtu : MAX(ends[0].mtu, ends[1].mtu),
		.is_lossy = ends[0].is_lossy || ends[1].is_lossy,
	};
}

bool link_health_report(struct link_health *health, uint32_t link, unsigned end,
			const struct link_quality *quality, const bool *usable,
			const struct manager_io *io)
{
	struct link_verdict *verdict = &health->verdicts[link];
	const uint32_t *ends = health->topology->links[link].ends;
	bool changed = false;

	verdict->ends[end] = *quality;
	verdict->quality = worse_of(verdict->ends);
	for (const uint32_t *node = ends; node < ends + 2; node++)
		for (const struct arc *arc = graph_arcs(&health->graph, *node);
		     arc < graph_arcs(&health->graph, *node + 1); arc++)
			changed |= judge(health, arc->link, usable, io);
	return changed;
}

static void set_usable(struct graph *graph, const bool *usable)
{
	for (struct arc *arc = graph->arcs; arc < graph_arcs(graph, graph->node_count); arc++)
		arc->usable = usable[arc->link];
}

/* A host needs no switch for its own sake. */
static uint32_t count_reached(struct graph *graph, uint32_t from, const bool *usable)
{
	uint32_t count = 0;

	set_usable(graph, usable);
	graph_search(graph, from, false);
	for (uint32_t i = 0; i < graph->reached; i++)
		count += from < graph->switch_count || graph->is_endpoint[graph->order[i]];
	return count;
}

void link_health_avoid_small_mtus(struct link_health *health, bool *usable)
{
	health->small_mtu_count = 0;
	for (uint32_t link = 0; link < health->topology->link_count; link++) {
		if (!usable[link] || !health->verdicts[link].quality.mtu)
			continue;

		uint32_t from = health->topology->links[link].ends[0];
		uint32_t reached = count_reached(&health->graph, from, usable);

		usable[link] = false;
		usable[link] = count_reached(&health->graph, from, usable) < reached;
		health->small_mtu_count += usable[link];
	}
}

struct link_fault_text link_health_describe(const struct link_health *health, uint32_t link)
{
	const struct link_verdict *verdict = &health->verdicts[link];
	const struct link_quality *quality = &verdict->quality;
	struct link_fault_text fault;

	if (verdict->fault == LINK_SMALL_MTU)
		snprintf(fault.text, sizeof(fault.text), "has an MTU of %u, not the fabric's %u",
			 quality->mtu, health->topology->mtu);
	else if (verdict->fault == LINK_LOSSY)
		snprintf(fault.text, sizeof(fault.text), "has a loss of %.1f%%",
			 100 * quality->loss);
	else
		snprintf(fault.text, sizeof(fault.text), "has a delay of %s",
			 units_duration((quality->rtt_ns / 2 + 500) / NS_PER_US * NS_PER_US).text);
	return fault;
}
