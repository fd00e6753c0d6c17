#include "switch/sim/command.h"

#include "base/macros.h"

int sim_command(int argc UNUSED, char **argv UNUSED)
{
	return 2;
}
