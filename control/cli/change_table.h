/*
 * The groups of commands in fabric/, which a script can use. They are apart from command_table.h,
 * so that the daemon and the simulator link no others.
 */
#pragma once

#include "control/cli/command.h"

extern const struct command port_commands[], link_commands[], switch_commands[], vlan_commands[],
	route_commands[], qos_commands[], rule_commands[], fdb_commands[], mcast_commands[],
	tree_commands[], status_commands[], patch_commands[];

#define CHANGE_GROUPS \
	port_commands, link_commands, switch_commands, vlan_commands, route_commands, \
		rule_commands, qos_commands, fdb_commands, mcast_commands, tree_commands, \
		status_commands, patch_commands
