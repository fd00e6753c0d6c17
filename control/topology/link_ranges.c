#include "control/topology/link_ranges.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/range.h"
#include "control/topology/fields.h"
#include "control/topology/link.h"

#define BLOCKS_MIN 3 /* fewer are easier to read as items of their own */

/* A link, in one of the orders that load as the topology's own. */
struct listed_link {
	const struct topology_link *link;
	uint32_t network; /* how many switches its host has links to before this one */
};

/* In each block, `parallels` links from each of `lefts` nodes to each of `rights`, in that order.
 */
struct link_run {
	const struct topology *topology;
	const struct listed_link *first, *end;
	uint32_t blocks, lefts, rights, parallels;
};

/* The parameters that more than half have, if any do (Boyer and Moore's vote). */
static struct link_params common_params(const struct topology *topology)
{
	struct link_params common = {0};
	uint32_t lead = 0;

	for (uint32_t i = 0; i < topology->link_count; i++) {
		if (!lead)
			common = topology->links[i].params;
		lead += link_params_equal(&common, &topology->links[i].params) ? 1 : -1;
	}
	common.down = false;
	return common;
}

static const char *end_name(const struct link_run *run, uint32_t index, unsigned end)
{
	return run->topology->nodes[run->first[index].link->ends[end]].name;
}

static uint32_t run_length(const struct link_run *run)
{
	return run->blocks * run->lefts * run->rights * run->parallels;
}

/* Whether the links from number `from` of the run on are as it says. */
static bool run_holds(const struct link_run *run, uint32_t from)
{
	const struct topology_link *first = run->first->link;

	if (run_length(run) > run->end - run->first || first->tunnel)
		return false;
	for (uint32_t i = from; i < run_length(run); i++) {
		const struct topology_link *link = run->first[i].link;
		uint32_t pair = i / run->parallels, left = pair / run->rights;
		uint32_t right = left / run->lefts * run->rights + pair % run->rights;

		if (link->tunnel || link->parallel != first->parallel + i % run->parallels ||
		    !link_params_equal(&link->params, &first->params) ||
		    !range_continues(end_name(run, 0, 0), left, end_name(run, i, 0)) ||
		    !range_continues(end_name(run, 0, 1), right, end_name(run, i, 1)))
			return false;
	}
	return true;
}

static void run_extend(struct link_run *run)
{
	uint32_t *const counts[] = {&run->parallels, &run->rights, &run->lefts, &run->blocks};

	run->blocks = run->lefts = run->rights = run->parallels = 1;
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		uint32_t known;

		do {
			known = run_length(run);
			++*counts[i];
		} while (run_holds(run, known));
		--*counts[i];
	}
	if (run->blocks < BLOCKS_MIN)
		run->blocks = 1;
}

static json_t *run_ends(const struct link_run *run)
{
	unsigned number = run->first->link->parallel + 1;
	char suffix[32] = "";

	if (run->parallels > 1)
		snprintf(suffix, sizeof(suffix), "/[%u-%u]", number, number + run->parallels - 1);
	else if (number > 1)
		snprintf(suffix, sizeof(suffix), "/%u", number);
	return json_sprintf(
		"%s:%s%s", range_from_run(end_name(run, 0, 0), run->blocks * run->lefts).text,
		range_from_run(end_name(run, 0, 1), run->blocks * run->rights).text, suffix);
}

static json_t *run_to_json(const struct link_run *run, const struct link_params *common)
{
	const struct topology_link *link = run->first->link;
	json_t *more = link_params_to_json(&link->params, common);

	if (run->blocks > 1)
		more = value_put(more, "blocks", json_integer(run->blocks));
	if (link->tunnel) {
		const struct topology_port *ends = run->topology->tunnels[link->tunnel - 1].ends;

		more = value_put(more, "devices", json_pack("[ss]", ends[0].spec, ends[1].spec));
	}
	if (!more || json_object_size(more))
		return value_merge(json_pack("{so}", "ends", run_ends(run)), more);
	json_decref(more);
	return run_ends(run);
}

/* With one switch, a host that no link names is linked to it. */
static bool is_implied(const struct link_run *run, const struct link_params *common)
{
	const struct listed_link *next = run->first + run_length(run);

	return run->topology->switch_count == 1 && run->parallels == 1 &&
	       !run->first->link->parallel &&
	       link_params_equal(&run->first->link->params, common) &&
	       (next == run->end || !next->link->parallel);
}

static json_t *runs_to_json(const struct topology *topology, const struct listed_link *listed,
			    const struct link_params *common)
{
	struct link_run run = {.topology = topology, .end = listed + topology->link_count};
	json_t *items = json_array();

	for (run.first = listed; run.first < run.end; run.first += run_length(&run)) {
		run_extend(&run);
		if (!is_implied(&run, common))
			items = value_append(items, run_to_json(&run, common));
	}
	return items;
}

static int compare_networks(const void *a, const void *b)
{
	const struct listed_link *left = a, *right = b;

	return (int)left->network - (int)right->network ?: (int)(left->link - right->link);
}

static void list_links(const struct topology *topology, struct listed_link *listed)
{
	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];

		listed[i].link = link;
		if (link->ends[0] < topology->switch_count)
			listed[i].network = NODE_PORTS_MAX;
		else if (i && link[-1].ends[0] == link->ends[0])
			listed[i].network =
				listed[i - 1].network + (link[-1].ends[1] != link->ends[1]);
	}
}

/* The loader sorts hosts' links by host, so they may be listed by host or by network. */
json_t *topology_links_to_ranges(const struct topology *topology)
{
	struct listed_link *listed = calloc(topology->link_count + 1, sizeof(*listed));
	const struct link_params common = common_params(topology);
	json_t *by_host, *by_network, *result;

	if (!listed)
		return NULL;
	list_links(topology, listed);
	by_host = runs_to_json(topology, listed, &common);
	qsort(listed, topology->link_count, sizeof(*listed), compare_networks);
	by_network = runs_to_json(topology, listed, &common);
	result = json_pack("{sO so}", "links",
			   json_array_size(by_network) < json_array_size(by_host) ? by_network
										  : by_host,
			   "link_defaults", link_params_to_json(&common, &(struct link_params){0}));
	json_decref(by_network);
	json_decref(by_host);
	free(listed);
	return result;
}
