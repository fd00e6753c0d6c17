#include "control/cli/command.h"

const struct command replay_commands[] = {{0}};
