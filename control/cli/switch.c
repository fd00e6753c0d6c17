#include "control/cli/command.h"

const struct command switch_commands[] = {{0}};
