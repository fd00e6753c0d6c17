#include "control/cli/fabric/port.h"

#include "base/units.h"
#include "control/cli/fabric/link.h"
#include "control/rpc/method.h"
#include "control/topology/port.h"
#include "control/topology/topology.h"

#define PORT_ARGUMENT(check_) \
	{ \
		.name = "NAME", .key = "port", .help = "the port's name", .check = (check_) \
	}

#define PORT_OPTIONS SWITCH_OPTION, MEMBERSHIP_OPTIONS, LINK_SETTING_OPTIONS

bool port_check_name(const char *key, const char *text, struct error *err)
{
	size_t length = strcspn(text, "/"),
	       digits = text[length] ? strspn(text + length + 1, "0123456789") : 0;
	char far[NAME_SIZE + 1];

	if (!digits || text[length + 1 + digits])
		return command_check_name(key, text, err);
	snprintf(far, sizeof(far), "%.*s", (int)length, text);
	return command_check_name(key, far, err);
}

bool port_check_mac(const char *key UNUSED, const char *text, struct error *err)
{
	struct mac mac;

	return mac_parse(text, &mac, err);
}

bool port_check_vlan(const char *key, const char *text, struct error *err)
{
	uint64_t vlan;

	return units_parse_count(text, 0, FDB_VLAN_MAX, &vlan, err) || error_wrap(err, "--%s", key);
}

void port_print_listing(FILE *out, json_t *result, const char *key, const struct column *columns)
{
	table_print(out, json_object_get(result, key), columns + !!rpc_text(result, "switch"));
}

static const char *state_of(const json_t *port)
{
	if (!json_is_true(json_object_get(port, "up")))
		return "down";
	return json_is_true(json_object_get(port, "looped")) ? "looped" : "up";
}

static void add_device_columns(json_t *port)
{
	json_t *device = json_object_get(port, "device"), *count;
	json_int_t errors = 0;
	const char *kind;

	if (!device)
		return;
	json_object_foreach(json_object_get(device, "errors"), kind, count)
		errors += json_integer_value(count);
	json_object_update_missing(port, device);
	json_object_set_new(port, "errors", json_integer(errors));
}

static void print_ports(FILE *out, json_t *result)
{
	json_t *port;
	size_t i;

	json_array_foreach(json_object_get(result, "ports"), i, port) {
		json_object_set_new(port, "state", json_string(state_of(port)));
		add_device_columns(port);
	}
	port_print_listing(out, result, "ports",
			   COLUMNS({"SWITCH", "switch", COLUMN_TEXT}, {"PORT", "name", COLUMN_TEXT},
				   {"STATE", "state", COLUMN_TEXT},
				   {"RX-FRAMES", "rx_frames", COLUMN_COUNT},
				   {"RX-BYTES", "rx_bytes", COLUMN_COUNT},
				   {"TX-FRAMES", "tx_frames", COLUMN_COUNT},
				   {"TX-BYTES", "tx_bytes", COLUMN_COUNT},
				   {"DROPS", "drops", COLUMN_COUNT}, {"SPEC", "spec", COLUMN_TEXT},
				   {"DRIVER", "driver", COLUMN_TEXT | COLUMN_IF_SET},
				   {"SPEED", "speed_bps", COLUMN_RATE | COLUMN_IF_SET},
				   {"QUEUES", "queues", COLUMN_COUNT | COLUMN_IF_SET},
				   {"ERRORS", "errors", COLUMN_COUNT | COLUMN_IF_SET},
				   {"VLAN", "vlan", COLUMN_COUNT | COLUMN_IF_SET},
				   {"TAGGED", "vlans", COLUMN_TEXT | COLUMN_IF_SET},
				   {"RATE", "rate_bps", COLUMN_RATE | COLUMN_IF_SET},
				   {"DELAY", "delay_ns", COLUMN_DURATION | COLUMN_IF_SET},
				   {"JITTER", "jitter_ns", COLUMN_DURATION | COLUMN_IF_SET},
				   {"LOSS", "loss", COLUMN_FRACTION | COLUMN_IF_SET},
				   {"DUPLICATE", "duplicate", COLUMN_FRACTION | COLUMN_IF_SET},
				   {"WORKER", "worker", COLUMN_COUNT | COLUMN_IF_SET}));
}

/* The spec is read here first, so that a relative path starts where the user is. */
static json_t *add_port(struct invocation *invocation, struct error *err)
{
	struct topology_node node = {.kind = NODE_SWITCH};
	struct topology empty = {.nodes = &node, .switch_count = 1, .node_count = 1};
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
		.summary = "List the switches' ports and their traffic",
		.options = WORDS(LIST_SWITCH_OPTION),
		.method = "port.list",
		.print = print_ports,
	},
	{
		.name = "port add",
		.summary = "Add a port to a running switch",
		.arguments = WORDS(PORT_ARGUMENT(command_check_name),
				   {.name = "SPEC",
				    .key = "spec",
				    .help = "vhost:PATH, tap:NAME, iface:NAME or dpdk:DEVARGS"}),
		.options = WORDS(PORT_OPTIONS),
		.changes = true,
		.method = "port.add",
		.run = add_port,
	},
	{
		.name = "port set",
		.summary = "Change a port's state, VLANs, rate or faults",
		.details =
			"--vlan and --vlans together say all that it carries. Other settings that "
			"are not given\nstay as they are. A port on a link sets the link.\n",
		.arguments = WORDS(PORT_ARGUMENT(port_check_name)),
		.options = WORDS(PORT_OPTIONS),
		.needs_option = true,
		.changes = true,
		.method = "port.set",
	},
	{
		.name = "port del",
		.summary = "Remove a port and close its device",
		.arguments = WORDS(PORT_ARGUMENT(port_check_name)),
		.options = WORDS(SWITCH_OPTION),
		.changes = true,
		.method = "port.del",
	},
	{0},
};
