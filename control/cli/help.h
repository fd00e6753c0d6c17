/* Help, made from the table of commands. No state. */
#pragma once

#include "control/cli/command.h"

/* The line that starts with "Usage:". */
void help_print_usage(FILE *out, const struct command *command);
void help_print_command(FILE *out, const struct command *command);
/* The commands of one noun, or all of them if that is NULL. */
void help_print_list(FILE *out, const struct command *const *groups, const char *noun);
