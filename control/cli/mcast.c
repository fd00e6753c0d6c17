#include "control/cli/command.h"

const struct command mcast_commands[] = {{0}};
