#include "control/cli/command_table.h"

#include "control/cli/change_table.h"

extern const struct command lab_commands[], config_commands[], log_commands[], top_commands[],
	capture_commands[], replay_commands[], sim_commands[], topo_commands[];

const struct command *const command_groups[] = {
	lab_commands,     CHANGE_GROUPS,   config_commands, log_commands,  top_commands,
	capture_commands, replay_commands, sim_commands,    topo_commands, NULL,
};
