/* `sumwired replay`, which `sumwire replay` runs. */
#pragma once

/* argv[0] is "replay". Returns the exit status. */
int replay_command(int argc, char **argv);
