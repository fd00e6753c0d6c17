#include "control/cli/command.h"
#include "control/cli/fabric/port.h"
#include "control/cli/table.h"
#include "control/topology/group.h"

#define GROUP_ARGUMENT \
	{ \
		.name = "GROUP", .key = "group", \
		.help = "such as 239.1.1.1, ff05::1 or 01:00:5e:01:01:01", .check = check_group \
	}
#define MEMBERS_HELP "hosts, or ports of switches: h1,h2,s1/eth1"

static bool check_group(const char *key UNUSED, const char *text, struct error *err)
{
	struct topology_member group;

	return topology_group_parse(text, 0, &group, err);
}

static void print_section(FILE *out, json_t *rows, const struct column *columns)
{
	if (!json_array_size(rows))
		return;
	fputc('\n', out);
	table_print(out, rows, columns);
}

static void print_groups(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "groups"),
		    COLUMNS({"GROUP", "group", COLUMN_TEXT}, {"VLAN", "vlan", COLUMN_COUNT},
			    {"STATIC", "static", COLUMN_TEXT},
			    {"MEMBERS", "members", COLUMN_TEXT}));
	print_section(out, json_object_get(result, "routers"),
		      COLUMNS({"PROTOCOL", "protocol", COLUMN_TEXT}, {"VLAN", "vlan", COLUMN_COUNT},
			      {"ROUTERS", "members", COLUMN_TEXT}));
	print_section(out, json_object_get(result, "queriers"),
		      COLUMNS({"PROTOCOL", "protocol", COLUMN_TEXT}, {"VLAN", "vlan", COLUMN_COUNT},
			      {"QUERIER", "address", COLUMN_TEXT}, {"AT", "at", COLUMN_TEXT}));
}

const struct command mcast_commands[] = {
	{
		.name = "mcast list",
		.summary = "List multicast groups, static and snooped, routers and queriers",
		.options = WORDS({.name = "switch",
				  .value = "NAME",
				  .help = "as this switch knows them (default: the first)",
				  .selects = true,
				  .check = command_check_name}),
		.method = "mcast.list",
		.print = print_groups,
	},
	{
		.name = "mcast add",
		.summary = "Make hosts or ports static members of a multicast group",
		.details = "A static member neither ages nor leaves. The group spans the fabric.\n",
		.arguments = WORDS(GROUP_ARGUMENT, {.name = "MEMBERS",
						    .key = "members",
						    .kind = WORD_LIST,
						    .help = MEMBERS_HELP}),
		.options = WORDS(VLAN_OPTION),
		.changes = true,
		.method = "mcast.add",
	},
	{
		.name = "mcast del",
		.summary = "Take static members out of a multicast group",
		.arguments = WORDS(GROUP_ARGUMENT, {.name = "MEMBERS",
						    .key = "members",
						    .kind = WORD_LIST,
						    .optional = true,
						    .help = MEMBERS_HELP " (default: all)"}),
		.options = WORDS(VLAN_OPTION),
		.changes = true,
		.method = "mcast.del",
	},
	{0},
};
