/* What the commands on ports, addresses and counters share. Main thread only. */
#pragma once

#include "control/cli/command.h"
#include "control/cli/table.h"

#define LIST_SWITCH_OPTION \
	{ \
		.name = "switch", .value = "NAME", .help = "only this switch, or this host's NIC", \
		.check = command_check_name \
	}

#define VLAN_OPTION \
	{ \
		.name = "vlan", .value = "N", .help = "1 to 4094 (default: 0, untagged)", \
		.check = port_check_vlan \
	}

#define MEMBERSHIP_OPTIONS \
	{.name = "vlan", \
	 .value = "N", \
	 .help = "the VLAN of untagged frames", \
	 .check = port_check_vlan}, \
	{ \
		.name = "vlans", .value = "LIST", \
		.help = "the tagged VLANs of a trunk, such as 10,20", .kind = WORD_LIST \
	}

#define MAC_ARGUMENT \
	{ \
		.name = "MAC", .key = "mac", .help = "such as 02:00:00:00:00:01", \
		.check = port_check_mac \
	}

bool port_check_mac(const char *key, const char *text, struct error *err);
bool port_check_vlan(const char *key, const char *text, struct error *err);
/* For word.check: a name, or that of a parallel link's port, such as spine1/2. */
bool port_check_name(const char *key, const char *text, struct error *err);

/* The first column is the switch's, and is left out if the result is of one switch. */
void port_print_listing(FILE *out, json_t *result, const char *key, const struct column *columns);
