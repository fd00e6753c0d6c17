#include "control/cli/command.h"
#include "control/cli/table.h"
#include "control/rpc/method.h"
#include "control/topology/topology.h"

#define PORT_ARGUMENT \
	{ \
		.name = "NAME", .key = "port", .help = "the port's name", \
		.check = command_check_name \
	}

static void print_ports(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "ports"),
		    COLUMNS({"PORT", "name", COLUMN_TEXT}, {"STATE", "up", COLUMN_STATE},
			    {"RX-FRAMES", "rx_frames", COLUMN_COUNT},
			    {"RX-BYTES", "rx_bytes", COLUMN_COUNT},
			    {"TX-FRAMES", "tx_frames", COLUMN_COUNT},
			    {"TX-BYTES", "tx_bytes", COLUMN_COUNT},
			    {"DROPS", "drops", COLUMN_COUNT}, {"SPEC", "spec", COLUMN_TEXT}));
}

/* The spec is read here first, so that a relative path starts where the user is. */
static json_t *add_port(struct invocation *invocation, struct error *err)
{
	struct topology_node node = {.kind = NODE_SWITCH};
	struct topology empty = {.nodes = &node, .node_count = 1};
	json_t *params = invocation->params;
	struct topology_port port;

	if (!topology_port_parse(&empty, 0, rpc_text(params, "port"), rpc_text(params, "spec"),
				 &port, err)) {
		invocation->exit_status = EXIT_USAGE;
		return NULL;
	}
	json_object_set_new(params, "spec", json_string(port.spec));
	return command_call(invocation, "port.add", params, err);
}

const struct command port_commands[] = {
	{
		.name = "port list",
		.summary = "List a switch's ports and their traffic",
		.details = "Give --switch a host's name to see the ports of its NIC.\n",
		.options = WORDS(SWITCH_OPTION),
		.method = "port.list",
		.print = print_ports,
	},
	{
		.name = "port add",
		.summary = "Add a port to a running switch",
		.arguments = WORDS(PORT_ARGUMENT,
				   {.name = "SPEC",
				    .key = "spec",
				    .help = "vhost:PATH, tap:NAME, iface:NAME or dpdk:DEVARGS"}),
		.options = WORDS(SWITCH_OPTION),
		.run = add_port,
	},
	{
		.name = "port set",
		.summary = "Take a port down or bring it up",
		.details = "A port on a link takes the link with it.\n",
		.arguments = WORDS(PORT_ARGUMENT),
		.options = WORDS({.name = "up", .kind = WORD_SET, .help = "pass frames"},
				 {.name = "down",
				  .key = "up",
				  .kind = WORD_CLEAR,
				  .help = "drop every frame"},
				 SWITCH_OPTION),
		.needs_option = true,
		.method = "port.set",
	},
	{
		.name = "port del",
		.summary = "Remove a port and close its device",
		.arguments = WORDS(PORT_ARGUMENT),
		.options = WORDS(SWITCH_OPTION),
		.method = "port.del",
	},
	{0},
};
