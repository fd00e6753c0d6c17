#include "control/cli/command.h"

const struct command patch_commands[] = {
	{
		.name = "config patch",
		.summary = "Change several items of the fabric together, all or nothing",
		.details = "Items are named as `config apply --json` names them, and null removes "
			   "one:\n"
			   "    sumwire config patch '{\"link h1:s1 rate\": \"1G\", \"rule slow\": "
			   "null}'\n",
		.arguments = WORDS({.name = "ITEMS",
				    .key = "items",
				    .help = "a JSON object with each item's new value"}),
		.options = WORDS(
			{.name = "more",
			 .kind = WORD_SET,
			 .help = "only keep them, to be changed with those of the next patch"}),
		.changes = true,
		.method = "config.patch",
	},
	{0},
};
