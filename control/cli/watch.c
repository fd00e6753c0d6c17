#include "control/cli/command.h"

const struct command watch_commands[] = {{0}};
