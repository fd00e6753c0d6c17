#include <string.h>

#include "base/units.h"
#include "control/cli/fabric/link.h"
#include "control/cli/table.h"
#include "control/rpc/method.h"
#include "dataplane/api/rule.h"

#define RULE_ARGUMENT \
	{ \
		.name = "NAME", .key = "rule", .help = "the rule's name", \
		.check = command_check_name \
	}

static bool check_count(const char *key, const char *text, struct error *err)
{
	uint64_t count;

	return units_parse_count(text, 1, strcmp(key, "burst") == 0 ? RULE_BURST_MAX : UINT64_MAX,
				 &count, err) ||
	       error_wrap(err, "--%s", key);
}

static bool check_share(const char *key, const char *text, struct error *err)
{
	double share;

	return units_parse_fraction(text, &share, err) || error_wrap(err, "--%s", key);
}

static unsigned count_given(const json_t *params, const char *const *keys)
{
	unsigned count = 0;

	for (; *keys; keys++)
		count += json_object_get(params, *keys) != NULL;
	return count;
}

#define COUNT_GIVEN(params, ...) count_given(params, (const char *const[]){__VA_ARGS__, NULL})

static bool check_rule(const json_t *params, struct error *err)
{
	if (COUNT_GIVEN(params, "link", "port", "host") != 1)
		return error_set(err, "`rule add` needs one place: --link, --port or --host");
	if (COUNT_GIVEN(params, "drop", "delay", "corrupt", "mirror") != 1)
		return error_set(
			err, "`rule add` needs one action: --drop, --delay, --corrupt or --mirror");
	if (COUNT_GIVEN(params, "nth", "every", "share") > 1)
		return error_set(err, "`rule add` takes only one of --nth, --every and --share");
	if (rpc_text(params, "from") && !rpc_text(params, "link"))
		return error_set(err, "--from names an end of a --link; a port takes --direction");
	return !rpc_text(params, "switch") || rpc_text(params, "port") ||
	       error_set(err, "--switch says where a --port is; drop it");
}

/* Those of `keys` that the rule has, as they would be typed: "every 10 burst 3". */
static json_t *describe(const json_t *rule, const char *const *keys, const char *otherwise)
{
	char text[ERROR_TEXT_SIZE] = "";

	for (; *keys; keys++) {
		const json_t *value = json_object_get(rule, *keys);
		size_t length = strlen(text);

		if (value)
			text_format(text + length, sizeof(text) - length, "%s%s%s%s", length ? " " : "",
				    *keys, json_is_boolean(value) ? "" : " ",
				    json_is_boolean(value)
					    ? ""
					    : json_string_value(value) ?: rpc_quantity(value, "").text);
	}
	return json_string(text[0] ? text : otherwise);
}

#define DESCRIBE(rule, otherwise, ...) \
	describe(rule, (const char *const[]){__VA_ARGS__, NULL}, otherwise)

static void print_rules(FILE *out, json_t *result)
{
	json_t *rule;
	size_t i;

	json_array_foreach(json_object_get(result, "rules"), i, rule)
		json_object_update_new(
			rule,
			json_pack("{s:o, s:o, s:o}", "place",
				  DESCRIBE(rule, "", "link", "from", "port", "host", "direction"),
				  "selects",
				  DESCRIBE(rule, "all", "nth", "every", "share", "burst"), "action",
				  DESCRIBE(rule, "", "drop", "delay", "corrupt", "mirror")));
	table_print(out, json_object_get(result, "rules"),
		    COLUMNS({"RULE", "name", COLUMN_TEXT}, {"PLACE", "place", COLUMN_TEXT},
			    {"SELECTS", "selects", COLUMN_TEXT}, {"ACTION", "action", COLUMN_TEXT},
			    {"MATCHED", "matched", COLUMN_COUNT}, {"HITS", "hits", COLUMN_COUNT},
			    {"FILTER", "filter", COLUMN_TEXT}));
}

const struct command rule_commands[] = {
	{
		.name = "rule list",
		.summary = "List the rules, with the frames that each has matched and hit",
		.method = "rule.list",
		.print = print_rules,
	},
	{
		.name = "rule add",
		.summary = "Drop, delay, corrupt or mirror chosen frames",
		.details =
			"Give one place and one action. Without --nth, --every or --share, it hits "
			"every frame\nthat passes the filter.\n",
		.arguments = WORDS(RULE_ARGUMENT),
		.options = WORDS(
			{.name = "link", .value = "A:B", .help = "on this link"},
			{.name = "from",
			 .value = "A",
			 .help = "only what that end of the link sends",
			 .check = command_check_name},
			{.name = "port",
			 .value = "PORT",
			 .help = "on this port, such as eth1 or s1/eth1"},
			{.name = "switch",
			 .value = "NAME",
			 .help = "the switch that has the port",
			 .check = command_check_name},
			{.name = "host",
			 .value = "NAME",
			 .help = "on all links of this host",
			 .check = command_check_name},
			{.name = "direction",
			 .value = "in|out|both",
			 .help = "as the port or host sees it (default: both, and for a host out)"},
			{.name = "filter",
			 .value = "BPF",
			 .help = "only frames that pass this libpcap filter"},
			{.name = "nth",
			 .value = "N",
			 .help = "the Nth of those, once",
			 .check = check_count},
			{.name = "every", .value = "N", .help = "every Nth", .check = check_count},
			{.name = "share",
			 .value = "PERCENT",
			 .help = "that share, drawn from the seed",
			 .check = check_share},
			{.name = "burst",
			 .value = "N",
			 .help = "N in a row each time",
			 .check = check_count},
			{.name = "drop", .kind = WORD_SET, .help = "drop them"},
			LINK_SETTING("delay", "TIME", "hold them for this long"),
			{.name = "corrupt", .kind = WORD_SET, .help = "damage them"},
			{.name = "mirror",
			 .value = "PORT",
			 .help = "send a copy to this port or host"}),
		.check = check_rule,
		.changes = true,
		.method = "rule.add",
	},
	{
		.name = "rule del",
		.summary = "Remove a rule",
		.arguments = WORDS(RULE_ARGUMENT),
		.changes = true,
		.method = "rule.del",
	},
	{0},
};
