#include "control/cli/command.h"

const struct command topo_commands[] = {{0}};
