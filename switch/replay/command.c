#include "switch/replay/command.h"

#include "base/macros.h"

int replay_command(int argc UNUSED, char **argv UNUSED)
{
	return 2;
}
