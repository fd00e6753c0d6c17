#include "switch/sim/arguments.h"

#include "control/topology/options.h"

static bool take(struct perf_program *program, const char *name, const char *value,
		 struct error *err)
{
	struct sim_arguments *arguments = CONTAINER_OF(program, struct sim_arguments, program);

	if (strcmp(name, "link") == 0)
		return changes_add(&arguments->changes, value, err);
	return fabric_option_check(name, value, err) &&
	       (json_object_set_new(arguments->fabric, name, json_string(value)) == 0 ||
		error_set(err, "out of memory"));
}

bool sim_arguments_parse(struct sim_arguments *arguments, int argc, char **argv, struct error *err)
{
	static const char *names[1 + FABRIC_OPTION_COUNT + 1] = {"link"};

	for (size_t i = 0; i < FABRIC_OPTION_COUNT; i++)
		names[1 + i] = fabric_options[i].name;
	/* No other process disturbs virtual time, so a few iterations say as much as many. */
	*arguments = (struct sim_arguments){
		.program = {.iterations = 3,
			    .warmups = 1,
			    .options = names,
			    .take = take,
			    .topology = &arguments->topology},
		.fabric = json_object(),
	};
	return perf_options_parse(&arguments->perf, &arguments->program, argc, argv, err);
}

void sim_arguments_free(struct sim_arguments *arguments)
{
	json_decref(arguments->fabric);
	changes_free(&arguments->changes);
}

void sim_arguments_print_help(const struct sim_arguments *arguments)
{
	puts("Usage: sumwire sim TOPOLOGY PATTERN [OPTIONS] [FABRIC OPTIONS]\n\n"
	     "Runs a pattern of sumwire-perf on virtual time, with one rank on each host, and "
	     "checks\n"
	     "every result. TOPOLOGY is a YAML file or a preset, such as star:hosts=8. Links have "
	     "100G\n"
	     "and 1us where it gives none. The same seed gives the same figures.\n");
	perf_options_print(&arguments->program, stdout);
	puts("\nFabric options, which override the topology:");
	for (const struct fabric_option *option = fabric_options; option->name; option++)
		printf("      --%s %-*s %s\n", option->name, MAX(16 - (int)strlen(option->name), 0),
		       option->value, option->help);
	puts("      --link A:B,CHANGE   one link: down, up, or rate=, delay=, jitter=, loss=, "
	     "duplicate=\n"
	     "                          and mtu=; with at=TIME, that long into the first timed "
	     "iteration.\n"
	     "                          May be repeated: --link leaf1:spine1,down,at=100us");
}
