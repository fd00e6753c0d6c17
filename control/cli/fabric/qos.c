#include <string.h>

#include "base/name.h"
#include "control/cli/fabric/port.h"
#include "control/rpc/method.h"
#include "control/topology/settings.h"

static bool check_class(const json_t *params, struct error *err)
{
	struct settings settings = settings_default();
	const char *field;
	json_t *value;

	json_object_foreach((json_t *)params, field, value) {
		char key[2 * NAME_SIZE];

		text_format(key, sizeof(key), "%s.%s", rpc_text(params, "class"), field);
		if (strcmp(field, "class") != 0 && strcmp(field, "switch") != 0 &&
		    !settings_set(&settings, key, json_string_value(value), err))
			return false;
	}
	return true;
}

static void print_classes(FILE *out, json_t *result)
{
	port_print_listing(
		out, result, "classes",
		COLUMNS({"SWITCH", "switch", COLUMN_TEXT}, {"CLASS", "class", COLUMN_TEXT},
			{"DSCP", "dscp", COLUMN_TEXT}, {"WEIGHT", "weight", COLUMN_COUNT},
			{"STRICT", "strict", COLUMN_TEXT}, {"LOSSLESS", "lossless", COLUMN_TEXT},
			{"BUFFER", "buffer_bytes", COLUMN_COUNT | COLUMN_IF_SET},
			{"ECN-MIN", "ecn_min_bytes", COLUMN_COUNT | COLUMN_IF_SET},
			{"ECN-MAX", "ecn_max_bytes", COLUMN_COUNT | COLUMN_IF_SET},
			{"ECN-PROBABILITY", "ecn_probability", COLUMN_FRACTION | COLUMN_IF_SET},
			{"TX-FRAMES", "tx_frames", COLUMN_COUNT | COLUMN_IF_SET},
			{"DROPS", "drops", COLUMN_COUNT | COLUMN_IF_SET},
			{"MARKED", "ecn_marked", COLUMN_COUNT | COLUMN_IF_SET}));
}

static void print_pfc(FILE *out, json_t *result)
{
	json_t *port;
	size_t i;

	json_array_foreach(json_object_get(result, "ports"), i, port)
		json_object_update(port, json_object_get(port, "pfc"));
	port_print_listing(
		out, result, "ports",
		COLUMNS({"SWITCH", "switch", COLUMN_TEXT}, {"PORT", "name", COLUMN_TEXT},
			{"SENT", "sent", COLUMN_COUNT}, {"RECEIVED", "received", COLUMN_COUNT},
			{"PAUSED-FOR", "paused_ns", COLUMN_DURATION},
			{"STORMS", "storms", COLUMN_COUNT}, {"PAUSED", "paused", COLUMN_TEXT},
			{"PAUSING", "pausing", COLUMN_TEXT}, {"STORMED", "stormed", COLUMN_TEXT}));
}

const struct command qos_commands[] = {
	{
		.name = "qos show",
		.summary = "Show the egress classes in use, with their settings and traffic",
		.options = WORDS(LIST_SWITCH_OPTION),
		.method = "qos.show",
		.print = print_classes,
	},
	{
		.name = "qos set",
		.summary = "Give an egress class its DSCPs, weight, buffer or ECN thresholds",
		.details =
			"What is not given stays as it is. The value `default` resets a setting.\n"
			"`sumwire switch set all --pfc-dscp LIST` makes classes lossless.\n",
		.arguments = WORDS({.name = "CLASS",
				    .key = "class",
				    .help = "tc0 to tc7, or one that `sumwire qos show` lists",
				    .check = command_check_name}),
		.options = WORDS({.name = "switch",
				  .value = "NAME",
				  .help = "only this switch (default: every switch and NIC)",
				  .selects = true,
				  .check = command_check_name},
				 {.name = "dscp",
				  .value = "LIST",
				  .help = "what goes into it, such as 26,40-47"},
				 {.name = "weight",
				  .value = "N",
				  .help = "its share of a busy port, 1 to 100"},
				 {.name = "strict",
				  .value = "on|off",
				  .help = "serve it before the weighted classes"},
				 {.name = "buffer",
				  .value = "SIZE",
				  .help = "the most that a port queues, such as 1M"},
				 {.name = "ecn-min",
				  .key = "ecn_min",
				  .value = "SIZE",
				  .help = "the depth at which marking starts"},
				 {.name = "ecn-max",
				  .key = "ecn_max",
				  .value = "SIZE",
				  .help = "the depth from which every packet is marked"},
				 {.name = "ecn-probability",
				  .key = "ecn_probability",
				  .value = "PERCENT",
				  .help = "of a mark just below --ecn-max"}),
		.needs_option = true,
		.check = check_class,
		.changes = true,
		.method = "qos.set",
	},
	{
		.name = "pfc show",
		.summary = "Show each port's PFC frames, and the classes that are paused",
		.options = WORDS(LIST_SWITCH_OPTION),
		.method = "port.list",
		.print = print_pfc,
	},
	{0},
};
