/* The commands that read a topology and need no daemon. */
#include <stdlib.h>

#include "base/fileset.h"
#include "base/units.h"
#include "control/cli/command.h"
#include "control/cli/script.h"
#include "control/cli/table.h"
#include "control/places/places.h"
#include "control/report/draw/dot.h"
#include "control/routes/summary.h"
#include "control/rpc/method.h"

#define TOPOLOGY_ARGUMENT \
	{ \
		.name = "TOPOLOGY", .key = "topology", \
		.help = "a YAML file, or a preset such as fat-tree:k=4" \
	}

static struct topology *load(const struct invocation *invocation, struct error *err)
{
	const char *name = rpc_text(invocation->params, "topology");
	struct fileset files = {0};
	bool distinct = fileset_add_input(&files, "the topology", name, err) &&
			fileset_add_streams(&files, err);

	fileset_free(&files);
	return distinct ? script_load_topology(name, invocation->fabric, err) : NULL;
}

static json_t *counts_json(const struct topology *topology)
{
	return json_pack("{si si si si si si si si}", "hosts",
			 topology->node_count - topology->switch_count, "switches",
			 topology->switch_count, "links", topology->link_count, "ports",
			 topology->port_count, "vlans", topology->vlan_count, "routes",
			 topology->route_count, "rules", topology->rule_count, "steps",
			 topology->step_count);
}

static json_t *check(struct invocation *invocation, struct error *err)
{
	struct topology *topology = load(invocation, err);
	json_t *result = topology ? rpc_result(counts_json(topology), err) : NULL;

	topology_free(topology);
	return result;
}

static void print_count(FILE *out, json_t *result, const char *plural, const char *singular,
			const char *after)
{
	json_int_t count = rpc_integer(result, plural);

	fprintf(out, "%" JSON_INTEGER_FORMAT " %s%s", count, count == 1 ? singular : plural, after);
}

static void print_check(FILE *out, json_t *result)
{
	fputs("The topology is valid: ", out);
	print_count(out, result, "hosts", "host", ", ");
	print_count(out, result, "switches", "switch", ", ");
	print_count(out, result, "links", "link", " and ");
	print_count(out, result, "ports", "port", ".\n");
}

/* As everywhere, a rate of 0 is unlimited. */
static json_t *rate_json(const struct link_totals *side)
{
	return side->links ? json_integer(side->unlimited ? 0 : (json_int_t)side->rate_bps) : NULL;
}

static json_t *ratio_json(double ratio)
{
	return ratio > 0 ? json_real((double)(uint64_t)(ratio * 1000 + 0.5) / 1000) : NULL;
}

static json_t *tier_json(const struct topology *topology, const struct fabric_summary *summary,
			 uint32_t index)
{
	const struct summary_tier *tier = &summary->tiers[index];

	return json_pack("{si si ss ss si si si so? so? so?}", "tier", index + 1, "switches",
			 tier->switches, "first", topology->nodes[tier->first].name, "last",
			 topology->nodes[tier->last].name, "links_down", tier->down.links,
			 "links_across", tier->across.links, "links_up", tier->up.links, "down_bps",
			 rate_json(&tier->down), "up_bps", rate_json(&tier->up), "oversubscription",
			 ratio_json(summary_oversubscription(tier)));
}

static json_t *summary_json(const struct topology *topology, const struct fabric_summary *summary)
{
	json_t *result = counts_json(topology), *tiers = json_array();

	for (uint32_t i = 0; i < summary->tier_count; i++)
		json_array_append_new(tiers, tier_json(topology, summary, i));
	json_object_update_new(
		result, json_pack("{si si si so? so? si so}", "mtu", topology->mtu, "planes",
				  summary->planes, "diameter", summary->diameter,
				  "oversubscription", ratio_json(summary->oversubscription),
				  "bisection_bps", rate_json(&summary->bisection),
				  "bisection_links", summary->bisection.links, "tiers", tiers));
	return result;
}

static const char *const wirings[] = {"switched", "mesh", "torus", "irregular"};

/* As a job on all hosts is told. False if memory ran out. */
static bool add_networks(const struct topology *topology, json_t *result)
{
	uint32_t hosts = topology->node_count - topology->switch_count;
	uint16_t nodes[TOPOLOGY_HOSTS_MAX];
	struct wire_place places[TOPOLOGY_HOSTS_MAX];
	struct wire_networks networks;

	for (uint32_t rank = 0; rank < hosts; rank++)
		nodes[rank] = topology->switch_count + rank;
	if (!places_find(topology, nodes, topology->scale_up ? hosts : 0, topology->mtu, &networks,
			 places))
		return false;

	json_t *axes = json_array();
	bool has_rails = topology->domain_count > 1;

	for (unsigned i = 0; i < networks.axis_count; i++)
		json_array_append_new(axes, json_pack("{si sb}", "size", networks.axes[i].size,
						      "wraps", networks.axes[i].wraps));
	return json_object_update_new(
		       result,
		       json_pack("{si ss? so so? si so?}", "domains", topology->domain_count,
				 "wiring", topology->scale_up ? wirings[networks.wiring] : NULL,
				 "axes", axes, "scale_up_bps",
				 topology->scale_up
					 ? json_integer((json_int_t)networks.scale_up.rate_bps)
					 : NULL,
				 "rails", has_rails ? topology->rail_count : 0, "rail_bps",
				 has_rails ? json_integer((json_int_t)networks.scale_out.rate_bps)
					   : NULL)) == 0;
}

static json_t *show(struct invocation *invocation, struct error *err)
{
	struct topology *topology = load(invocation, err);
	struct fabric_summary *summary = topology ? summary_create(topology, err) : NULL;
	json_t *result = summary ? rpc_result(summary_json(topology, summary), err) : NULL;

	if (result && !add_networks(topology, result)) {
		json_decref(result);
		result = rpc_result(NULL, err);
	}
	free(summary);
	topology_free(topology);
	return result;
}

/* In bytes too, as the makers of these machines give it. */
static json_t *bisection_text(const json_t *result)
{
	json_int_t links = rpc_integer(result, "bisection_links");
	uint64_t rate_bps = rpc_integer(result, "bisection_bps");
	double bytes = (double)rate_bps / 8 / 1000;
	const char *unit = "kMGTP";
	char in_bytes[32] = "";

	for (; bytes >= 1000; unit++)
		bytes /= 1000;
	if (rate_bps)
		snprintf(in_bytes, sizeof(in_bytes), " (%.6g %cB/s)", bytes, *unit);
	return links ? json_sprintf("%s%s each way, on %" JSON_INTEGER_FORMAT " link%s",
				    units_rate(rate_bps).text, in_bytes, links,
				    links == 1 ? "" : "s")
		     : json_null();
}

/* As in "4, switched at 3.6T" or "1, a torus of 8 x 4 at 360G". */
static json_t *domains_text(const json_t *result)
{
	const char *wiring = json_string_value(json_object_get(result, "wiring"));
	char sizes[32] = "", *end = sizes;
	const json_t *axis;
	size_t i;

	if (!wiring)
		return json_null();
	json_array_foreach(json_object_get(result, "axes"), i, axis)
		end += sprintf(end, " %s %d", i ? "x" : "of", (int)rpc_integer(axis, "size"));
	return json_sprintf("%d, %s%s%s at %s", (int)rpc_integer(result, "domains"),
			    *sizes || strcmp(wiring, wirings[WIRE_WIRING_MESH]) == 0 ? "a " : "",
			    wiring, sizes, units_rate(rpc_integer(result, "scale_up_bps")).text);
}

static json_t *rails_text(const json_t *result)
{
	int rails = (int)rpc_integer(result, "rails");

	return rails ? json_sprintf("%d, of %s", rails,
				    units_rate(rpc_integer(result, "rail_bps")).text)
		     : json_null();
}

static void print_show(FILE *out, json_t *result)
{
	json_t *fields = json_copy(result);

	json_object_set_new(fields, "bisection", bisection_text(result));
	json_object_set_new(fields, "domains", domains_text(result));
	json_object_set_new(fields, "rails", rails_text(result));
	table_print_fields(
		out, fields,
		COLUMNS({"Hosts", "hosts", COLUMN_TEXT}, {"Switches", "switches", COLUMN_TEXT},
			{"Links", "links", COLUMN_TEXT}, {"Ports", "ports", COLUMN_TEXT},
			{"Planes", "planes", COLUMN_TEXT}, {"Domains", "domains", COLUMN_TEXT},
			{"Rails", "rails", COLUMN_TEXT}, {"Diameter", "diameter", COLUMN_TEXT},
			{"Oversubscription", "oversubscription", COLUMN_TEXT},
			{"Bisection", "bisection", COLUMN_TEXT}, {"MTU", "mtu", COLUMN_TEXT},
			{"VLANs", "vlans", COLUMN_TEXT | COLUMN_IF_SET},
			{"Routes", "routes", COLUMN_TEXT | COLUMN_IF_SET},
			{"Rules", "rules", COLUMN_TEXT | COLUMN_IF_SET},
			{"Script steps", "steps", COLUMN_TEXT | COLUMN_IF_SET}));
	json_decref(fields);
	fputc('\n', out);
	table_print(out, json_object_get(result, "tiers"),
		    COLUMNS({"TIER", "tier", COLUMN_TEXT}, {"SWITCHES", "switches", COLUMN_COUNT},
			    {"FIRST", "first", COLUMN_TEXT}, {"LAST", "last", COLUMN_TEXT},
			    {"DOWN", "links_down", COLUMN_COUNT}, {"RATE", "down_bps", COLUMN_RATE},
			    {"ACROSS", "links_across", COLUMN_COUNT},
			    {"UP", "links_up", COLUMN_COUNT}, {"RATE", "up_bps", COLUMN_RATE},
			    {"OVERSUBSCRIPTION", "oversubscription", COLUMN_COUNT}));
}

static json_t *draw(struct invocation *invocation, struct error *err)
{
	struct topology *topology = load(invocation, err);
	bool whole = json_is_true(json_object_get(invocation->params, "whole"));
	char *dot = topology ? dot_draw(topology, whole, err) : NULL;
	json_t *result = dot ? rpc_result(json_pack("{ss}", "dot", dot), err) : NULL;

	free(dot);
	topology_free(topology);
	return result;
}

static void print_draw(FILE *out, json_t *result)
{
	fputs(rpc_text(result, "dot"), out);
}

const struct command topo_commands[] = {
	{
		.name = "topo check",
		.summary = "Check a topology, and name the line of its first fault",
		.arguments = WORDS(TOPOLOGY_ARGUMENT),
		.fabric_options = true,
		.run = check,
		.print = print_check,
	},
	{
		.name = "topo show",
		.summary = "Show a topology's size, domains, bisection and tiers",
		.details = "A tier is the switches that are equally far from the nearest host or "
			   "port. DOWN,\n"
			   "ACROSS and UP count its links, and each RATE is their sum. The "
			   "diameter is the\n"
			   "longest path between hosts, in links. The bisection is the bandwidth "
			   "between the\n"
			   "two halves of the hosts.\n",
		.arguments = WORDS(TOPOLOGY_ARGUMENT),
		.fabric_options = true,
		.run = show,
		.print = print_show,
	},
	{
		.name = "topo draw",
		.summary = "Draw a topology for Graphviz",
		.details = "Pipe it to `dot -Tsvg`. In a large topology, nodes that are wired "
			   "alike share a\n"
			   "box, and their links a line.\n",
		.arguments = WORDS(TOPOLOGY_ARGUMENT),
		.options = WORDS({.name = "whole",
				  .kind = WORD_SET,
				  .help = "draw every node and every link, however many"}),
		.fabric_options = true,
		.run = draw,
		.print = print_draw,
	},
	{0},
};
