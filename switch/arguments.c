#include "switch/arguments.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>

#include "base/units.h"
#include "control/lab/workers.h"
#include "control/topology/options.h"

/* Indices into getopt's table, where the fabric options follow. */
enum {
	OPTION_SOCKET,
	OPTION_DAEMON,
	OPTION_WORKERS,
	OPTION_METRICS,
	OPTION_LAB_DIR,
	OPTION_READY_FD,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT
};

static const struct fabric_option own_options[OPTION_COUNT] = {
	[OPTION_SOCKET] = {"socket", "PATH",
			   "the control socket; default: in the user's runtime directory"},
	[OPTION_DAEMON] = {"daemon", "NAME",
			   "which of the topology's daemons this is, if it lists some"},
	[OPTION_WORKERS] = {"workers", "N", WORKERS_HELP},
	[OPTION_METRICS] = {"metrics", METRICS_OPTION_VALUE, METRICS_OPTION_HELP},
	[OPTION_LAB_DIR] = {"lab-dir", "DIR",
			    "hold the lab whose folder this is, as `sumwire lab up` asks"},
	[OPTION_READY_FD] = {"ready-fd", "N",
			     "write \"ready\", or the error, to this descriptor and close it"},
	[OPTION_HELP] = {"help", NULL, "print this"},
	[OPTION_VERSION] = {"version", NULL, "print the version"},
};

/* getopt returns an option's index plus this, which no character has. */
#define OPTION_BASE 256
#define OPERAND 1

static const struct fabric_option *option_at(int index)
{
	return index < OPTION_COUNT ? &own_options[index] : &fabric_options[index - OPTION_COUNT];
}

void arguments_print_help(void)
{
	printf("Usage: sumwired TOPOLOGY [OPTIONS] [FABRIC OPTIONS] [-- EAL ARGUMENTS]\n\n"
	       "Runs the switches of TOPOLOGY, a YAML file, between the ports that it lists, until "
	       "SIGTERM or\n"
	       "SIGINT. SIGHUP applies the file again. Control it with `sumwire`. Without EAL "
	       "arguments\n"
	       "it needs no hugepages.\n\n"
	       "Options:\n");
	for (int i = 0; i < OPTION_COUNT + FABRIC_OPTION_COUNT; i++) {
		const struct fabric_option *option = option_at(i);

		if (i == OPTION_COUNT)
			printf("\nFabric options, which override the topology:\n");
		printf("  --%s %-*s %s\n", option->name, 24 - (int)strlen(option->name),
		       option->value ? option->value : "", option->help);
	}
}

static bool take_ready_fd(struct arguments *arguments, const char *value, struct error *err)
{
	uint64_t fd;

	if (!units_parse_count(value, 0, INT_MAX, &fd, err))
		return error_wrap(err, "--ready-fd");
	if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0)
		return error_set(err, "--ready-fd: descriptor %s is not open", value);
	arguments->ready_fd = fd;
	return true;
}

static bool take_option(struct arguments *arguments, int index, const char *value,
			struct error *err)
{
	const char *name = option_at(index)->name;

	switch (index) {
	case OPTION_SOCKET:
		arguments->socket = value;
		return true;
	case OPTION_DAEMON:
		arguments->daemon = value;
		return true;
	case OPTION_WORKERS:
		return workers_parse("--workers", value, &arguments->workers, err);
	case OPTION_METRICS:
		return metrics_address_parse(value, &arguments->metrics, err) ||
		       error_wrap(err, "--metrics");
	case OPTION_LAB_DIR:
		arguments->lab_directory = value;
		return true;
	case OPTION_READY_FD:
		return take_ready_fd(arguments, value, err);
	case OPTION_HELP:
		return arguments->help = true;
	case OPTION_VERSION:
		return arguments->version = true;
	default:
		if (!fabric_option_check(name, value, err))
			return false;
		return json_object_set_new(arguments->options, name, json_string(value)) == 0 ||
		       error_set(err, "out of memory");
	}
}

/* `word` is the last one that getopt has read. */
static bool take(struct arguments *arguments, int code, const char *word, struct error *err)
{
	if (code >= OPTION_BASE)
		return take_option(arguments, code - OPTION_BASE, optarg, err);
	if (code == 'h')
		return arguments->help = true;
	if (code == ':')
		return error_set(err, "%s needs a value", word);
	if (code != OPERAND && optopt > 0 && optopt < OPTION_BASE)
		return error_set(err, "unknown option -%c; EAL arguments follow `--`", optopt);
	if (code != OPERAND)
		return error_set(err, "unknown option %s; EAL arguments follow `--`", word);
	if (arguments->topology)
		return error_set(err, "\"%s\" would be a second topology; give one", word);
	arguments->topology = optarg;
	return true;
}

bool arguments_parse(int argc, char **argv, struct arguments *arguments, struct error *err)
{
	struct option table[OPTION_COUNT + FABRIC_OPTION_COUNT + 1] = {0};
	int code;

	*arguments = (struct arguments){.ready_fd = -1, .options = json_object()};
	for (int i = 0; i < OPTION_COUNT + FABRIC_OPTION_COUNT; i++)
		table[i] = (struct option){option_at(i)->name, option_at(i)->value != NULL, NULL,
					   OPTION_BASE + i};
	/* With '-', getopt returns operands in order, so what is left at the end followed "--". */
	while ((code = getopt_long(argc, argv, "-:h", table, NULL)) != -1) {
		if (!take(arguments, code, argv[optind - 1], err))
			return false;
	}
	if (!arguments->workers && !workers_default(&arguments->workers, err))
		return false;
	arguments->eal_count = argc - optind;
	arguments->eal = argv + optind;
	if (arguments->socket && arguments->lab_directory)
		return error_set(err,
				 "a lab's socket is in its folder; give --socket or --lab-dir");
	return arguments->topology || arguments->help || arguments->version ||
	       error_set(err, "no topology; name a YAML file");
}
