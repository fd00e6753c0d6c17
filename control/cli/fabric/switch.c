#include <string.h>

#include "control/cli/command.h"
#include "control/cli/table.h"
#include "control/rpc/method.h"
#include "control/topology/settings.h"

#define SETTING_WORD(field, option, type, value_, help_) \
	{.name = (option), \
	 .key = #field, \
	 .value = (value_), \
	 .help = (help_), \
	 .check = check_setting},

static bool check_setting(const char *key, const char *text, struct error *err);

static const struct word setting_words[] = {SETTINGS(SETTING_WORD){0}};

static bool check_setting(const char *key, const char *text, struct error *err)
{
	const struct word *word = setting_words;
	struct error cause;

	while (strcmp(word->key, key) != 0)
		word++;
	return settings_set(&(struct settings){0}, word->name, text, &cause) ||
	       error_set(err, "--%s", cause.text);
}

/* A row for each value that the setting has somewhere, with the switches that have it. */
static void add_setting_rows(json_t *rows, json_t *switches, const struct word *word)
{
	size_t first = json_array_size(rows), i;
	json_t *node;

	json_array_foreach(switches, i, node) {
		json_t *value = json_object_get(json_object_get(node, "settings"), word->key);
		size_t row = first;

		if (json_is_boolean(value))
			value = json_string(json_is_true(value) ? "on" : "off");
		else
			json_incref(value);
		while (row < json_array_size(rows) &&
		       !json_equal(json_object_get(json_array_get(rows, row), "value"), value))
			row++;
		if (row == json_array_size(rows))
			json_array_append_new(rows, json_pack("{ss sO? s[]}", "setting", word->name,
							      "value", value, "at"));
		json_array_append(json_object_get(json_array_get(rows, row), "at"),
				  json_object_get(node, "name"));
		json_decref(value);
	}
	if (json_array_size(rows) == first + 1)
		json_object_set_new(json_array_get(rows, first), "at", json_string("all"));
}

static void print_settings(FILE *out, json_t *switches)
{
	json_t *rows = json_array();

	for (const struct word *word = setting_words; word->name; word++)
		add_setting_rows(rows, switches, word);
	table_print(out, rows,
		    COLUMNS({"SETTING", "setting", COLUMN_TEXT}, {"VALUE", "value", COLUMN_TEXT},
			    {"SWITCHES", "at", COLUMN_TEXT}));
	json_decref(rows);
}

static void print_switches(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "switches"),
		    COLUMNS({"SWITCH", "name", COLUMN_TEXT}, {"ADDRESS", "address", COLUMN_TEXT},
			    {"MAC", "mac", COLUMN_TEXT}, {"AGEING", "ageing_ns", COLUMN_DURATION},
			    {"PORTS", "ports", COLUMN_COUNT},
			    {"ADDRESSES", "addresses", COLUMN_COUNT},
			    {"TREES", "trees", COLUMN_COUNT},
			    {"TREE-BUFFERS", "tree_buffers", COLUMN_COUNT},
			    {"RESERVED", "tree_buffers_reserved", COLUMN_COUNT}));
	fputc('\n', out);
	print_settings(out, json_object_get(result, "switches"));
}

/* The method takes JSON's own true and false. */
static json_t *set_switch(struct invocation *invocation, struct error *err)
{
	struct settings settings = settings_default();
	json_t *params = invocation->params, *typed;

	for (const struct word *word = setting_words; word->name; word++) {
		const char *text = rpc_text(params, word->key);

		if (text && !settings_set(&settings, word->key, text, err))
			return NULL;
	}
	typed = settings_to_json(&settings, NULL);
	json_object_del(typed, "qos"); /* it amends what the switch has, so it goes as typed */
	json_object_update_existing(params, typed);
	json_decref(typed);
	return command_call(invocation, "switch.set", params, err);
}

const struct command switch_commands[] = {
	{
		.name = "switch list",
		.summary = "List the switches and their settings",
		.method = "switch.list",
		.print = print_switches,
	},
	{
		.name = "switch set",
		.summary = "Change how a switch forwards while traffic runs",
		.details = "Settings that are not given stay as they are.\n",
		.arguments =
			WORDS({.name = "NAME",
			       .key = "switch",
			       .help = "a switch; or all, for every switch and every host's NIC",
			       .check = command_check_name}),
		.options = WORDS(
			SETTINGS(SETTING_WORD){
				.name = "ageing",
				.value = "TIME",
				.help = "after which a learned address is forgotten"},
			{.name = "tree-buffers",
			 .key = "tree_buffers",
			 .value = "N",
			 .help = "for all of the switch's trees"},
			{.name = "tree-quota",
			 .key = "tree_quota",
			 .value = "N",
			 .help = "the most of those for one job, or none"}),
		.needs_option = true,
		.changes = true,
		.method = "switch.set",
		.run = set_switch,
	},
	{
		.name = "switch restart",
		.summary = "Make a switch lose its state, as a reboot would",
		.details =
			"It loses its queues, routes, trees and all that it has learned. It keeps "
			"its ports,\nsettings, static entries and counters. Jobs go on with the "
			"same bits.\n",
		.arguments = WORDS({.name = "NAME",
				    .key = "switch",
				    .help = "a switch",
				    .check = command_check_name}),
		.changes = true,
		.method = "switch.restart",
	},
	{0},
};
