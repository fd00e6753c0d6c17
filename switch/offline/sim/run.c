#include "switch/offline/sim/run.h"

#include <malloc.h>
#include <stdlib.h>

#include "control/topology/calibration.h"
#include "control/topology/link.h"
#include "control/topology/load.h"
#include "control/topology/options.h"
#include "reduce/perf/workload/load.h"
#include "switch/offline/sim/memory_limit.h"
#include "switch/offline/sim/placement.h"
#include "switch/offline/sim/workload_job.h"
#include "switch/offline/sim/workload_memory.h"

#define DEGRADED_LINKS_SHOWN 4

static const struct link_params link_defaults = {.rate_bps = UINT64_C(100000000000),
						 .delay_ns = NS_PER_US};

static bool load_topology(struct variant_run *run, const struct sim_arguments *arguments,
			  const struct topology_source *source, struct error *err)
{
	json_t *fabric = json_object();

	for (const struct fabric_option *option = fabric_options; option->name; option++)
		json_object_set(fabric, option->name,
				json_object_get(run->variant.given, option->name));
	run->topology = topology_load_source(source, fabric, &link_defaults, err);
	json_decref(fabric);
	return run->topology && script_check(run->topology, arguments->topology, err) &&
	       (run->topology->node_count > run->topology->switch_count ||
		error_set(err, "%s has no hosts to run on; add some, or try star:hosts=8",
			  text_quote_path(arguments->topology).text));
}

static bool calibrate(struct variant_run *run, const struct sim_arguments *arguments,
		      struct error *err)
{
	return calibration_apply(run->topology, arguments->calibrated, run->variant.given, err) ||
	       error_wrap(err, "%s", text_quote_path(arguments->topology).text);
}

static bool bind_changes(struct variant_run *run, const struct sim_arguments *arguments,
			 struct error *err)
{
	const struct link_changes *links = &arguments->links;
	const char *degrade = report_text(run->variant.given, "degrade");

	for (const struct link_change *link = links->list; link < links->list + links->count;
	     link++)
		if (!link_changes_add(&run->changes, link->option, link->text, err))
			return false;
	if (degrade && strcmp(degrade, VARIANT_HEALTHY) != 0 &&
	    !link_changes_add_joined(&run->changes, "--degrade", degrade, err))
		return false;
	return link_changes_bind(&run->changes, run->topology, err);
}

static bool check_memory(const struct variant_run *run, const struct sim_arguments *arguments,
			 struct error *err)
{
	struct memory_estimate estimate = memory_estimate_fabric(run->topology);

	return (run->workload
			? workload_memory_add(&estimate, run, err)
			: memory_estimate_add(&estimate, run->topology, &run->traffic, err)) &&
	       memory_limit_check(&estimate, arguments->memory_bytes, err);
}

int run_prepare(struct variant_run *run, const struct sim_arguments *arguments,
		const struct topology_source *source, size_t variant, struct workload **workload,
		struct error *err)
{
	const char *algo;

	*run = (struct variant_run){

		.variant = variants_get(arguments->axes, variant),
		.perf = arguments->perf,
	};
	algo = report_text(run->variant.given, "algo");
	if (algo && !wire_algorithm_parse(algo, &run->perf.algo, err))
		return EXIT_USAGE;
	if (!load_topology(run, arguments, source, err) || !calibrate(run, arguments, err) ||
	    !bind_changes(run, arguments, err))
		return EXIT_FAILURE;
	run->perf.seed = run->topology->seed;
	run->topology->timing_only = run->perf.timing_only;
	run->hosts = placement_choose(run->topology, arguments->hosts, &run->ranks, err);
	if (!run->hosts ||
	    (!run->perf.workload && !traffic_init(&run->traffic, &run->perf, run->ranks, err)))
		return EXIT_USAGE;
	run->traffic.hosts = run->hosts;
	if (run->perf.workload && !*workload &&
	    !(*workload = workload_load(&run->perf, run->ranks, err)))
		return EXIT_FAILURE;
	run->workload = *workload;
	return check_memory(run, arguments, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool run_pattern(struct variant_run *run, struct sim_job *job, struct sampler *sampler,
			struct error *err)
{
	struct recorder recorder = {0};
	bool passed = sim_job_init(job, err) && recorder_init(&recorder, job, sampler, err) &&
		      sweep_keep(job->traffic, &recorder.driver, stdout, &run->document, err) ==
			      SWEEP_PASSED;

	recorder_free(&recorder);
	sim_job_free(job);
	return passed;
}

static bool run_workload(struct variant_run *run, const struct sim_job *model,
			 struct sampler *sampler, struct error *err)
{
	struct sim_workload sim;
	bool passed;

	sim_workload_init(&sim, model, run, sampler);
	run->document = json_object();
	passed = workload_run(run->workload, &run->perf, &sim.driver, stdout, run->document, err) ==
		 SWEEP_PASSED;
	sim_workload_free(&sim);
	return passed;
}

/* NULL if it has no fault that the fabric has found. */
static json_t *describe_link(struct runner *runner, uint32_t link)
{
	if (fabric_link_is_silent(runner_fabric(runner), link))
		return json_pack("{s:s, s:s, s:f}", "cause", "silent", "text",
				 "is silent: it answers no probe", "share", 0.0);
	return manager_degraded_link(runner_manager(runner), link);
}

static void report_degraded_links(struct variant_run *run, struct runner *runner)
{
	json_t *links = json_array(), *link;

	for (uint32_t i = 0; i < run->topology->link_count; i++) {
		if (!(link = describe_link(runner, i)))
			continue;
		json_object_set_new(link, "name",
				    json_string(topology_link_name(run->topology, i).text));
		if (!run->perf.json && json_array_size(links) < DEGRADED_LINKS_SHOWN)
			printf("# degraded: %s %s\n", report_text(link, "name"),
			       report_text(link, "text"));
		json_array_append_new(links, link);
	}
	if (!run->perf.json && json_array_size(links) > DEGRADED_LINKS_SHOWN)
		printf("# degraded: %zu more links\n",
		       json_array_size(links) - DEGRADED_LINKS_SHOWN);
	if (json_array_size(links))
		json_object_set(run->document, "degraded_links", links);
	json_decref(links);
}

/* These are of the whole run, warm-up included. Each row has its own drops. */
static void report_fabric(struct variant_run *run, struct runner_driver *driver)
{
	json_t *report = runner_driver_report(driver);

	json_object_del(report, "drops");
	if (!run->perf.json)
		runner_driver_print(stdout, "# ", report);
	json_object_update_new(run->document, report);
}

static bool run_job(struct variant_run *run, const struct sim_arguments *arguments,
		    struct sim_job *job, struct error *err)
{
	struct sim_script script = {0};
	struct sampler sampler = {0};
	bool passed =
		sim_script_init(&script, job->changes, job->runner, err) &&
		runner_use_size_classes(job->runner, err) &&
		(!arguments->report || sampler_init(&sampler, job->runner, &run->recording, err)) &&
		(run->workload ? run_workload(run, job, arguments->report ? &sampler : NULL, err)
			       : run_pattern(run, job, arguments->report ? &sampler : NULL, err));

	sampler_free(&sampler);
	report_degraded_links(run, job->runner);
	if (run->document)
		report_fabric(run, &script.driver);
	if (passed)
		sim_script_warn_of_missed(&script);
	passed = passed && runner_driver_check(&script.driver, err);
	sim_script_free(&script);
	return passed;
}

static void name_what_ran(struct variant_run *run)
{
	const json_t *rows = json_object_get(run->document, "results");
	const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
	const char *ran = report_text(last, "algo");
	const char *asked = report_text(run->variant.compared, "algo");

	if (!ran)
		return;
	if (run->workload ? report_number(last, "fallbacks") > 0
			  : sim_job_wants_tree(&run->traffic) && strcmp(ran, "switch") != 0)
		variant_rename(&run->variant, json_sprintf("fallback to %s", ran));
	else if (asked && run->perf.algo != WIRE_ALGORITHM_HOSTS && strcasecmp(ran, asked) != 0)
		variant_rename(&run->variant, json_sprintf("%s in place of %s", ran, asked));
}

bool run_execute(struct variant_run *run, const struct sim_arguments *arguments, struct error *err)
{
	const char *strict = getenv("SUMWIRE_STRICT");
	struct pools pools = {0};
	bool passed = false;
	struct sim_job job = {
		.pools = &pools,
		.topology = run->topology,
		.topology_name = arguments->topology,
		.traffic = &run->traffic,
		.changes = &run->changes,
		.strict = strict && strcmp(strict, "1") == 0,
	};

	if (pools_create_growing(&pools, run->topology->mtu, err) &&
	    (job.runner = runner_create(run->topology, &pools, err))) {
		passed = run_job(run, arguments, &job, err);
		runner_destroy(job.runner);
	}
	pools_destroy(&pools);
	malloc_trim(0); /* the next run may need its memory in pools */
	if (!run->document)
		run->document = json_pack("{so}", "error", report_json_text(err->text));
	name_what_ran(run);
	return passed;
}

void run_free(struct variant_run *run)
{
	recording_free(&run->recording);
	json_decref(run->document);
	traffic_free(&run->traffic);
	free(run->hosts);
	link_changes_free(&run->changes);
	topology_free(run->topology);
	variant_free(&run->variant);
}
