#include "base/units.h"
#include "control/cli/fabric/port.h"
#include "dataplane/api/status.h"

#define VLAN_ARGUMENT \
	{ \
		.name = "ID", .key = "vlan", .help = "1 to 4094", .check = check_id \
	}
#define VLAN_OPTIONS \
	WORDS({.name = "subnet", \
	       .value = "PREFIX", \
	       .help = "its IPv4 subnet, such as 10.1.0.0/24"}, \
	      {.name = "gateway", \
	       .value = "ADDRESS", \
	       .help = "route it, with this address on every switch"}, \
	      {.name = "subnet6", .value = "PREFIX", .help = "its IPv6 subnet"}, \
	      {.name = "gateway6", .value = "ADDRESS", .help = "its IPv6 gateway"}, \
	      {.name = "vrf", .value = "NAME", .help = "route it only to the VLANs of this VRF"}, \
	      {.name = "mtu", .value = "BYTES", .help = "of packets that are routed into it"})

static bool check_id(const char *key UNUSED, const char *text, struct error *err)
{
	uint64_t id;

	return units_parse_count(text, 1, FDB_VLAN_MAX, &id, err) || error_wrap(err, "VLAN");
}

static void print_vlans(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "vlans"),
		    COLUMNS({"VLAN", "id", COLUMN_COUNT},
			    {"VRF", "vrf", COLUMN_TEXT | COLUMN_IF_SET},
			    {"SUBNET", "subnet", COLUMN_TEXT}, {"GATEWAY", "gateway", COLUMN_TEXT},
			    {"SUBNET6", "subnet6", COLUMN_TEXT | COLUMN_IF_SET},
			    {"GATEWAY6", "gateway6", COLUMN_TEXT | COLUMN_IF_SET},
			    {"MTU", "mtu", COLUMN_COUNT}, {"UNTAGGED", "untagged", COLUMN_TEXT},
			    {"TAGGED", "tagged", COLUMN_TEXT}));
}

static void print_hosts(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "hosts"),
		    COLUMNS({"HOST", "name", COLUMN_TEXT}, {"ADDRESS", "address", COLUMN_TEXT},
			    {"ADDRESS6", "address6", COLUMN_TEXT | COLUMN_IF_SET},
			    {"MAC", "mac", COLUMN_TEXT},
			    {"VLAN", "vlan", COLUMN_COUNT | COLUMN_IF_SET},
			    {"TAGGED", "vlans", COLUMN_TEXT | COLUMN_IF_SET}));
}

const struct command vlan_commands[] = {
	{
		.name = "vlan list",
		.summary = "List the VLANs, with their subnets, hosts and ports",
		.method = "vlan.list",
		.print = print_vlans,
	},
	{
		.name = "vlan add",
		.summary = "Add a VLAN",
		.details = "One without a gateway is isolated.\n",
		.arguments = WORDS(VLAN_ARGUMENT),
		.options = VLAN_OPTIONS,
		.changes = true,
		.method = "vlan.add",
	},
	{
		.name = "vlan set",
		.summary = "Change a VLAN",
		.details = "What is not given stays as it is. The value `none` takes a setting "
			   "away.\n",
		.arguments = WORDS(VLAN_ARGUMENT),
		.options = VLAN_OPTIONS,
		.needs_option = true,
		.changes = true,
		.method = "vlan.set",
	},
	{
		.name = "vlan del",
		.summary = "Remove a VLAN that nothing uses",
		.arguments = WORDS(VLAN_ARGUMENT),
		.changes = true,
		.method = "vlan.del",
	},
	{
		.name = "host list",
		.summary = "List the hosts, with their addresses and VLANs",
		.method = "host.list",
		.print = print_hosts,
	},
	{
		.name = "host set",
		.summary = "Move a host to another VLAN or address",
		.details = "In another VLAN it gets the first free addresses, unless you give "
			   "some. A lab host's\ninterface and routes follow.\n",
		.arguments = WORDS({.name = "NAME",
				    .key = "host",
				    .help = "a host",
				    .check = command_check_name}),
		.options = WORDS(
			MEMBERSHIP_OPTIONS,
			{.name = "address", .value = "ADDRESS", .help = "in its VLAN's subnet"},
			{.name = "address6", .value = "ADDRESS", .help = "the same for IPv6"}),
		.needs_option = true,
		.changes = true,
		.method = "host.set",
	},
	{0},
};
