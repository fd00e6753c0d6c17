#include "control/cli/command.h"

const struct command sim_commands[] = {{0}};
