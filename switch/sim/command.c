#include "switch/sim/command.h"

#include <stdlib.h>

#include "switch/sim/arguments.h"
#include "switch/sim/job.h"

#define EXIT_USAGE 2

static const struct link_params link_defaults = {.rate_bps = UINT64_C(100000000000),
						 .delay_ns = NS_PER_US};

static int complain(const struct error *err, int status)
{
	fprintf(stderr, "sumwire sim: %s%s\n", err->text,
		status == EXIT_USAGE ? "; see sumwire sim --help" : "");
	return status;
}

/* For a failure that comes before there is a report to hold it. */
static int refuse(bool json, struct error *err, int status)
{
	if (json) {
		json_t *document;

		text_sanitize(err->text);
		document = json_pack("{ss}", "error", err->text);
		json_dumpf(document, stdout, JSON_INDENT(2));
		putchar('\n');
		json_decref(document);
	}
	return complain(err, status);
}

static int run_job(struct sim_job *job)
{
	const struct change *missed;
	struct error err;

	if (!sim_job_init(job, &err))
		return refuse(job->workload->options->json, &err, EXIT_FAILURE);
	if (sweep_run(job->workload, &job->driver, stdout, &err) != SWEEP_PASSED)
		return complain(&err, EXIT_FAILURE);
	if ((missed = changes_pending(job->changes)))
		fprintf(stderr, "sumwire sim: the run ended before --link %s\n", missed->text);
	return EXIT_SUCCESS;
}

static int simulate(struct sim_arguments *arguments, const struct topology *topology,
		    struct workload *workload)
{
	const char *strict = getenv("SUMWIRE_STRICT");
	struct pool_sizes sizes = fabric_pool_sizes(topology, workload->ranks * SIM_RANK_BUFFERS);
	struct pools pools = {0};
	struct error err;
	int status;
	struct sim_job job = {
		.topology = topology,
		.topology_name = arguments->topology,
		.workload = workload,
		.changes = &arguments->changes,
		.strict = strict && strcmp(strict, "1") == 0,
	};

	if (!eal_start_quickly(&err))
		return refuse(arguments->perf.json, &err, EXIT_FAILURE);
	if (pools_create(&pools, &sizes, &err) && (job.sim = sim_create(topology, &pools, &err))) {
		status = run_job(&job);
		sim_job_free(&job);
		sim_destroy(job.sim);
	} else {
		status = refuse(arguments->perf.json, &err, EXIT_FAILURE);
	}
	pools_destroy(&pools);
	eal_stop();
	return status;
}

static int run_on(struct sim_arguments *arguments, struct topology *topology)
{
	uint32_t hosts = topology->node_count - topology->switch_count;
	struct workload workload;
	struct error err;
	int status;

	if (hosts == 0) {
		error_format(&err, "%.200s has no hosts to run on; add some, or try star:hosts=8",
			     arguments->topology);
		return refuse(arguments->perf.json, &err, EXIT_FAILURE);
	}
	if (!changes_bind(&arguments->changes, topology, &err))
		return refuse(arguments->perf.json, &err, EXIT_FAILURE);
	arguments->perf.seed = topology->seed;
	if (!workload_init(&workload, &arguments->perf, hosts, &err))
		return refuse(arguments->perf.json, &err, EXIT_USAGE);
	status = simulate(arguments, topology, &workload);
	workload_free(&workload);
	return status;
}

static int run(struct sim_arguments *arguments)
{
	struct error err;
	struct topology *topology = topology_load_with_defaults(
		arguments->topology, arguments->fabric, &link_defaults, &err);
	int status;

	if (!topology)
		return refuse(arguments->perf.json, &err, EXIT_FAILURE);
	status = run_on(arguments, topology);
	topology_free(topology);
	return status;
}

/* Parsing stops at the first mistake, which may come before --json. */
static bool asks_for_json(char **argv)
{
	while (*argv && strcmp(*argv, "--json") != 0)
		argv++;
	return *argv;
}

int sim_command(int argc, char **argv)
{
	struct sim_arguments arguments;
	struct error err;
	int status = EXIT_SUCCESS;

	if (!sim_arguments_parse(&arguments, argc, argv, &err))
		status = refuse(asks_for_json(argv), &err, EXIT_USAGE);
	else if (arguments.perf.help)
		sim_arguments_print_help(&arguments);
	else if (arguments.perf.version)
		puts("sumwire " SUMWIRE_VERSION);
	else
		status = run(&arguments);
	sim_arguments_free(&arguments);
	return status;
}
