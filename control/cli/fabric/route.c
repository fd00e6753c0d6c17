#include "base/ip.h"
#include "control/cli/fabric/port.h"

#define PREFIX_ARGUMENT \
	{ \
		.name = "PREFIX", .key = "to", .help = "such as 10.9.0.0/16, 0.0.0.0/0 or ::/0", \
		.check = check_prefix \
	}
#define ADDRESS_ARGUMENT \
	{ \
		.name = "ADDRESS", .key = "address", .help = "IPv4 or IPv6, in a routed subnet", \
		.check = check_address \
	}
#define VRF_OPTION(help_) \
	{ \
		.name = "vrf", .value = "NAME", .help = (help_), .check = command_check_name \
	}

static bool check_prefix(const char *key UNUSED, const char *text, struct error *err)
{
	struct ip_prefix prefix;

	return ip_prefix_parse(text, &prefix, err);
}

static bool check_address(const char *key UNUSED, const char *text, struct error *err)
{
	struct ip_address address;
	uint8_t bits;

	return ip_parse(text, &address, &bits, err);
}

static bool check_via(const char *key, const char *text, struct error *err)
{
	return strcmp(text, "blackhole") == 0 || check_address(key, text, err) ||
	       error_wrap(err, "--%s", key);
}

static void print_routes(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "routes"),
		    COLUMNS({"VRF", "vrf", COLUMN_TEXT | COLUMN_IF_SET}, {"TO", "to", COLUMN_TEXT},
			    {"TYPE", "type", COLUMN_TEXT}, {"VIA", "via", COLUMN_TEXT},
			    {"VLAN", "vlan", COLUMN_COUNT}));
}

static void print_neighbours(FILE *out, json_t *result)
{
	port_print_listing(out, result, "neighbours",
			   COLUMNS({"SWITCH", "switch", COLUMN_TEXT},
				   {"ADDRESS", "address", COLUMN_TEXT}, {"MAC", "mac", COLUMN_TEXT},
				   {"VLAN", "vlan", COLUMN_COUNT}, {"STATE", "state", COLUMN_TEXT},
				   {"PORT", "port", COLUMN_TEXT}));
}

const struct command route_commands[] = {
	{
		.name = "route list",
		.summary = "List the routed subnets and the static routes",
		.options = WORDS(VRF_OPTION("only this VRF's")),
		.method = "route.list",
		.print = print_routes,
	},
	{
		.name = "route add",
		.summary = "Add a static route to routers outside the fabric",
		.arguments = WORDS(PREFIX_ARGUMENT),
		.options =
			WORDS({.name = "via",
			       .value = "ADDRESS",
			       .help = "the next hop, several with commas for ECMP, or blackhole",
			       .kind = WORD_LIST,
			       .required = true,
			       .check = check_via},
			      VRF_OPTION("in this VRF"),
			      {.name = "vlan",
			       .value = "N",
			       .help = "where a link-local next hop is",
			       .check = port_check_vlan}),
		.changes = true,
		.method = "route.add",
	},
	{
		.name = "route del",
		.summary = "Remove a static route, with all its next hops",
		.arguments = WORDS(PREFIX_ARGUMENT),
		.options = WORDS(VRF_OPTION("in this VRF")),
		.changes = true,
		.method = "route.del",
	},
	{
		.name = "neighbour list",
		.summary = "List what ARP and neighbour discovery have found",
		.options = WORDS(LIST_SWITCH_OPTION),
		.method = "neighbour.list",
		.print = print_neighbours,
	},
	{
		.name = "neighbour add",
		.summary = "Give the MAC address of a machine that answers no ARP",
		.arguments = WORDS(ADDRESS_ARGUMENT, MAC_ARGUMENT),
		.changes = true,
		.method = "neighbour.add",
	},
	{
		.name = "neighbour del",
		.summary = "Remove a static neighbour",
		.arguments = WORDS(ADDRESS_ARGUMENT),
		.changes = true,
		.method = "neighbour.del",
	},
	{
		.name = "neighbour flush",
		.summary = "Forget the neighbours that have been learned",
		.options = WORDS(LIST_SWITCH_OPTION),
		.changes = true,
		.method = "neighbour.flush",
	},
	{0},
};
