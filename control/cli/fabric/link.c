#include "control/cli/fabric/link.h"

#include "control/cli/table.h"
#include "control/metrics/snapshot.h"
#include "control/topology/link.h"
#include "control/topology/topology.h"

bool link_check_setting(const char *key, const char *text, struct error *err)
{
	struct link_params params = {0};
	struct error cause;

	return link_params_set(&params, key, text, &cause) || error_set(err, "--%s", cause.text);
}

static void print_links(FILE *out, json_t *result)
{
	json_t *link;
	size_t i;

	json_array_foreach(json_object_get(result, "links"), i, link) {
		json_t *cause = json_object_get(json_object_get(link, "degraded"), "text");

		json_object_set_new(link, "state", json_string(snapshot_link_state(link)));
		json_object_set(link, "cause", cause);
	}
	table_print(
		out, json_object_get(result, "links"),
		COLUMNS({"LINK", "name", COLUMN_TEXT}, {"STATE", "state", COLUMN_TEXT},
			{"RATE", "rate_bps", COLUMN_RATE}, {"DELAY", "delay_ns", COLUMN_DURATION},
			{"JITTER", "jitter_ns", COLUMN_DURATION}, {"LOSS", "loss", COLUMN_FRACTION},
			{"DUPLICATE", "duplicate", COLUMN_FRACTION}, {"MTU", "mtu", COLUMN_COUNT},
			{"CAUSE", "cause", COLUMN_TEXT | COLUMN_IF_SET}));
}

const struct command link_commands[] = {
	{
		.name = "link list",
		.summary = "List the links, their settings and their faults",
		.method = "link.list",
		.print = print_links,
	},
	{
		.name = "link set",
		.summary = "Change a link while traffic runs",
		.details =
			"A setting holds in both directions. Those not given stay as they are.\n",
		.arguments = WORDS({.name = "A:B",
				    .key = "link",
				    .help = "the link's ends in either order, as in h1:s1 or "
					    "leaf1:spine2/2; or all"}),
		.options = WORDS(LINK_SETTING_OPTIONS),
		.needs_option = true,
		.changes = true,
		.method = "link.set",
	},
	{0},
};
