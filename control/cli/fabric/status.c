/* The commands that report on the fabric as a whole. */
#include <string.h>

#include "control/cli/fabric/port.h"
#include "control/rpc/method.h"
#include "dataplane/api/status.h"

/* Prints {NAME: OBJECT} as a row for each, in which the key "name" is NAME. */
static void print_by_name(FILE *out, json_t *objects, const struct column *columns)
{
	json_t *rows = json_array(), *object;
	const char *name;

	json_object_foreach(objects, name, object) {
		json_t *row = json_pack("{s:s}", "name", name);

		json_object_update(row, object);
		json_array_append_new(rows, row);
	}
	if (json_array_size(rows) > 0) {
		table_print(out, rows, columns);
		fputc('\n', out);
	}
	json_decref(rows);
}

/* NULL for a reason that only a newer daemon knows. */
static const char *explain_drop(const char *name)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (strcmp(drop_label(reason)->name, name) == 0)
			return drop_label(reason)->text;
	return NULL;
}

/* `port` is NULL for all of a node's drops. */
static void add_drop_rows(json_t *rows, const char *node, const char *port, json_t *drops)
{
	const char *reason;
	json_t *count;

	json_object_foreach(drops, reason, count)
		if (json_integer_value(count) != 0)
			json_array_append_new(rows,
					      json_pack("{s:s, s:s?, s:s, s:O, s:s?}", "node", node,
							"port", port, "reason", reason, "count",
							count, "why", explain_drop(reason)));
}

static void collect_drops(json_t *rows, json_t *nodes)
{
	const char *name;
	json_t *node;

	json_object_foreach(nodes, name, node)
		add_drop_rows(rows, name, NULL, json_object_get(node, "drops"));
}

static void print_drops(FILE *out, json_t *result)
{
	json_t *by_node = json_array(), *by_port = json_array(), *ports, *drops;
	const char *node, *port;

	collect_drops(by_node, json_object_get(result, "switches"));
	collect_drops(by_node, json_object_get(result, "hosts"));
	json_object_foreach(json_object_get(result, "port_drops"), node, ports)
		json_object_foreach(ports, port, drops)
			add_drop_rows(by_port, node, port, drops);
	if (json_array_size(by_node) == 0)
		fputs("No frame has been dropped.\n", out);
	else
		table_print(out, by_node,
			    COLUMNS({"AT", "node", COLUMN_TEXT}, {"DROPS", "count", COLUMN_COUNT},
				    {"REASON", "reason", COLUMN_TEXT},
				    {"MEANING", "why", COLUMN_TEXT}));
	if (json_array_size(by_port) > 0) {
		fputc('\n', out);
		table_print(out, by_port,
			    COLUMNS({"AT", "node", COLUMN_TEXT}, {"PORT", "port", COLUMN_TEXT},
				    {"DROPS", "count", COLUMN_COUNT},
				    {"REASON", "reason", COLUMN_TEXT}));
	}
	json_decref(by_node);
	json_decref(by_port);
}

static void collect_events(json_t *rows, json_t *nodes)
{
#define COUNTER_LABEL(name, text) {#name, text},
	static const char *const labels[][2] = {NODE_COUNTERS(COUNTER_LABEL)};
#undef COUNTER_LABEL
	const char *name;
	json_t *node;

	json_object_foreach(nodes, name, node) {
		for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
			json_t *count = json_object_get(node, labels[i][0]);

			if (json_integer_value(count) != 0 && strcmp(labels[i][0], "flooded") != 0)
				json_array_append_new(rows, json_pack("{s:s, s:s, s:O, s:s}",
								      "node", name, "counter",
								      labels[i][0], "count", count,
								      "what", labels[i][1]));
		}
	}
}

/* Those that are not at 0. Floods have a column of their own. */
static void print_events(FILE *out, json_t *result)
{
	json_t *rows = json_array();

	collect_events(rows, json_object_get(result, "switches"));
	collect_events(rows, json_object_get(result, "hosts"));
	if (json_array_size(rows) > 0) {
		table_print(out, rows,
			    COLUMNS({"AT", "node", COLUMN_TEXT}, {"COUNT", "count", COLUMN_COUNT},
				    {"COUNTER", "counter", COLUMN_TEXT},
				    {"MEANING", "what", COLUMN_TEXT}));
		fputc('\n', out);
	}
	json_decref(rows);
}

static void print_counters(FILE *out, json_t *result)
{
	if (rpc_flag(result, "cleared"))
		return;
	print_by_name(out, json_object_get(result, "switches"),
		      COLUMNS({"SWITCH", "name", COLUMN_TEXT},
			      {"CHUNKS-REDUCED", "chunks_reduced", COLUMN_COUNT},
			      {"ELEMENTS-SATURATED", "elements_saturated", COLUMN_COUNT},
			      {"RESULTS-RESENT", "results_resent", COLUMN_COUNT},
			      {"FLOODED", "flooded", COLUMN_COUNT}));
	print_by_name(out, json_object_get(result, "pools"),
		      COLUMNS({"POOL", "name", COLUMN_TEXT}, {"BUFFERS", "size", COLUMN_COUNT},
			      {"FREE", "free", COLUMN_COUNT}));
	print_by_name(out, json_object_get(result, "rules"),
		      COLUMNS({"RULE", "name", COLUMN_TEXT}, {"MATCHED", "matched", COLUMN_COUNT},
			      {"HITS", "hits", COLUMN_COUNT}));
	print_events(out, result);
	print_drops(out, result);
}

static void print_daemons(FILE *out, json_t *result)
{
	if (json_array_size(json_object_get(result, "daemons")) == 0) {
		fputs("The topology lists no daemons, so this one runs all of it.\n", out);
		return;
	}
	table_print(
		out, json_object_get(result, "daemons"),
		COLUMNS({"DAEMON", "name", COLUMN_TEXT}, {"STATE", "state", COLUMN_TEXT},
			{"MANAGER", "manager", COLUMN_TEXT}, {"SWITCHES", "switches", COLUMN_TEXT},
			{"RESTARTS", "restarts", COLUMN_COUNT}, {"CAUSE", "cause", COLUMN_TEXT}));
}

const struct command status_commands[] = {
	{
		.name = "daemon list",
		.summary = "List a fabric's daemons, and whether they are connected",
		.details =
			"The one that holds the manager knows of all, and any other only of that "
			"one.\n",
		.method = "daemon.list",
		.print = print_daemons,
	},
	{
		.name = "counters",
		.summary = "Show what was reduced and forwarded, and what was dropped and why",
		.details = "With --json: also each buffer budget, and the counters and drop "
			   "reasons at 0.\n",
		.options = WORDS(
			LIST_SWITCH_OPTION,
			{.name = "clear",
			 .kind = WORD_SET,
			 .help = "count from 0 again, in ports and rules too; metrics go on"}),
		.method = "counters",
		.print = print_counters,
	},
	{0},
};
