#include "control/cli/fabric/port.h"

static void print_addresses(FILE *out, json_t *result)
{
	port_print_listing(out, result, "addresses",
			   COLUMNS({"SWITCH", "switch", COLUMN_TEXT}, {"MAC", "mac", COLUMN_TEXT},
				   {"VLAN", "vlan", COLUMN_COUNT}, {"PORT", "port", COLUMN_TEXT},
				   {"STATIC", "static", COLUMN_TEXT},
				   {"AGE", "age_ns", COLUMN_AGE}));
}

const struct command fdb_commands[] = {
	{
		.name = "fdb list",
		.summary = "List the addresses that the switches have learned or been given",
		.options = WORDS(LIST_SWITCH_OPTION),
		.method = "fdb.list",
		.print = print_addresses,
	},
	{
		.name = "fdb add",
		.summary = "Pin an address to a port",
		.details = "A static address neither ages nor moves.\n",
		.arguments = WORDS(MAC_ARGUMENT, {.name = "PORT",
						  .key = "port",
						  .help = "as `sumwire port list` names it",
						  .check = port_check_name}),
		.options = WORDS(VLAN_OPTION, SWITCH_OPTION),
		.changes = true,
		.method = "fdb.add",
	},
	{
		.name = "fdb del",
		.summary = "Forget an address, static or learned",
		.arguments = WORDS(MAC_ARGUMENT),
		.options = WORDS(VLAN_OPTION, SWITCH_OPTION),
		.changes = true,
		.method = "fdb.del",
	},
	{0},
};
