#include "base/units.h"
#include "control/cli/command.h"
#include "control/cli/table.h"
#include "control/cli/tree_drawing.h"
#include "reduce/wire/message.h"

#define TREE_ARGUMENT(check_) \
	{ \
		.name = "NAME", .key = "tree", .help = "the tree's name", .check = (check_) \
	}

/* NAME, or TENANT/NAME. */
static bool check_tree(const char *key, const char *text, struct error *err)
{
	const char *slash = strchr(text, '/');

	return command_check_name(key, slash && slash > text ? slash + 1 : text, err);
}

static bool check_lanes(const char *key, const char *text, struct error *err)
{
	uint64_t lanes;

	return units_parse_count(text, 1, WIRE_GROUPS_MAX, &lanes, err) ||
	       error_wrap(err, "--%s", key);
}

static void print_trees(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "trees"),
		    COLUMNS({"TREE", "name", COLUMN_TEXT},
			    {"TENANT", "tenant", COLUMN_TEXT | COLUMN_IF_SET},
			    {"STATE", "state", COLUMN_TEXT}, {"ALGO", "algo", COLUMN_TEXT},
			    {"RESERVED", "reserved", COLUMN_TEXT}, {"SIZE", "size", COLUMN_COUNT},
			    {"JOINED", "joined", COLUMN_COUNT}, {"LANES", "lanes", COLUMN_COUNT},
			    {"BUFFERS", "buffers", COLUMN_COUNT}, {"HOSTS", "hosts", COLUMN_TEXT}));
}

static void print_plan(FILE *out, json_t *tree, const char *before)
{
	json_t *nodes = json_object_get(tree, "nodes");

	if (json_array_size(nodes) == 0)
		return;
	fputs(before, out);
	tree_draw(out, nodes);
}

static void print_created(FILE *out, json_t *tree)
{
	if (json_is_false(json_object_get(tree, "reserved")))
		print_plan(out, tree, "");
}

static void print_tree(FILE *out, json_t *tree)
{
	json_t *members = json_object_get(tree, "members");

	table_print_fields(
		out, tree,
		COLUMNS({"Tree", "name", COLUMN_TEXT}, {"State", "state", COLUMN_TEXT},
			{"Reserved", "reserved", COLUMN_TEXT}, {"Algorithm", "algo", COLUMN_TEXT},
			{"Note", "note", COLUMN_TEXT}, {"Switches", "switches", COLUMN_TEXT},
			{"Hosts", "hosts", COLUMN_TEXT}, {"Size", "size", COLUMN_COUNT},
			{"Lanes", "lanes", COLUMN_COUNT}, {"MTU", "mtu", COLUMN_COUNT},
			{"Buffers", "buffers", COLUMN_COUNT}, {"Job", "job", COLUMN_TEXT},
			{"Epoch", "epoch", COLUMN_TEXT},
			{"Chunks reduced", "chunks_reduced", COLUMN_COUNT},
			{"Elements saturated", "elements_saturated", COLUMN_COUNT},
			{"Results resent", "results_resent", COLUMN_COUNT},
			{"Lanes waiting", "lanes_waiting", COLUMN_COUNT}));
	print_plan(out, tree, "\n");
	if (json_array_size(members) == 0)
		return;
	fputc('\n', out);
	table_print(out, members,
		    COLUMNS({"RANK", "rank", COLUMN_COUNT}, {"HOST", "host", COLUMN_TEXT},
			    {"ADDRESS", "address", COLUMN_TEXT},
			    {"UDP-PORT", "udp_port", COLUMN_COUNT}, {"MAC", "mac", COLUMN_TEXT},
			    {"CLOSING", "closing", COLUMN_TEXT}));
}

const struct command tree_commands[] = {
	{
		.name = "tree list",
		.summary = "List the reduction trees, reserved or in use",
		.options = WORDS({.name = "all",
				  .kind = WORD_SET,
				  .help = "also the latest whose jobs have failed"}),
		.method = "tree.list",
		.print = print_trees,
	},
	{
		.name = "tree show",
		.summary = "Draw a tree, with its lanes, memory, traffic and stalls",
		.details = "That of a failed job is shown as it was, with the cause. If several "
			   "tenants use the\nname, give VRF/NAME or VLAN/NAME.\n",
		.arguments = WORDS(TREE_ARGUMENT(check_tree)),
		.method = "tree.show",
		.print = print_tree,
	},
	{
		.name = "tree create",
		.summary = "Reserve a tree, and fix which hosts may join it",
		.details = "A job needs no reservation: its ranks make a tree by joining.\n",
		.arguments = WORDS(TREE_ARGUMENT(command_check_name)),
		.options =
			WORDS({.name = "hosts",
			       .value = "h1,h2",
			       .help = "a host or port for each rank",
			       .kind = WORD_LIST,
			       .required = true,
			       .check = command_check_name},
			      {.name = "lanes",
			       .value = "N",
			       .help = "chunks in flight, 1 to 1024 (default: to fill the links)",
			       .check = check_lanes},
			      {.name = "dry-run",
			       .key = "dry_run",
			       .kind = WORD_SET,
			       .help = "show the plan, and reserve nothing"}),
		.changes = true,
		.method = "tree.create",
		.print = print_created,
	},
	{
		.name = "tree delete",
		.summary = "Remove a reservation, and fail the job that uses the tree",
		.arguments = WORDS(TREE_ARGUMENT(check_tree)),
		.changes = true,
		.method = "tree.delete",
	},
	{0},
};
