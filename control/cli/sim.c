#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/cli/command.h"
#include "control/lab/programs.h"

/* Returns only if sumwired, which has the packet path, cannot take over. */
static json_t *run_sim(struct invocation *invocation, struct error *err)
{
	char *daemon = lab_programs_daemon();
	size_t count = 0, used = 0;
	const char **argv;

	while (invocation->trailing[count])
		count++;
	argv = calloc(count + 4, sizeof(*argv));
	if (daemon && argv) {
		argv[used++] = daemon;
		argv[used++] = "sim";
		if (invocation->json)
			argv[used++] = "--json";
		memcpy(argv + used, invocation->trailing, count * sizeof(*argv));
		execvp(daemon, (char **)argv);
	}
	error_format(err, "cannot run sumwired: %m; install it beside sumwire");
	free(argv);
	free(daemon);
	return NULL;
}

const struct command sim_commands[] = {
	{
		.name = "sim",
		.summary = "Run a collective or a traffic pattern on virtual time",
		.details =
			"It takes TOPOLOGY PATTERN [OPTIONS], which `sumwire sim --help` lists.\n",
		.own_parser = true,
		.run = run_sim,
	},
	{0},
};
