#include "switch/offline/runner/driver.h"

#include "base/units.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/methods.h"
#include "switch/rpc/status.h"
#include "switch/running/commit.h"

static struct runner_driver *driver_of(struct running *running)
{
	return CONTAINER_OF(running, struct runner_driver, running);
}

static void call(struct running *running, uint32_t node UNUSED, shard_function *function,
		 void *argument)
{
	struct runner *runner = driver_of(running)->runner;

	function(runner_fabric(runner), argument, runner_now_ns(runner));
}

static struct manager *find_manager(struct running *running)
{
	return runner_manager(driver_of(running)->runner);
}

static uint64_t read_clock(struct running *running)
{
	return runner_now_ns(driver_of(running)->runner);
}

static uint64_t read_date(struct running *running)
{
	const uint64_t *offset_ns = driver_of(running)->hooks.date_offset_ns;

	return read_clock(running) + (offset_ns ? *offset_ns : -RUNNER_START_NS);
}

static bool prepare(struct running *running, json_t *changes UNUSED, struct error *err)
{
	const struct runner_driver_hooks *hooks = &driver_of(running)->hooks;

	return !hooks->prepare || hooks->prepare(hooks->context, err);
}

static void finish(struct running *running, json_t *changes)
{
	const struct runner_driver_hooks *hooks = &driver_of(running)->hooks;

	if (hooks->finish && CHANGES_TOUCH(changes, "port"))
		hooks->finish(hooks->context);
}

static void echo(struct running *running, enum log_kind kind, const char *text)
{
	const struct runner_driver_hooks *hooks = &driver_of(running)->hooks;

	if (kind == LOG_KIND_ERROR)
		hooks->warn(hooks->context, text);
}

static const struct running_driver virtual_time = {
	.call = call,
	.manager = find_manager,
	.now_ns = read_clock,
	.date_ns = read_date,
	.prepare = prepare,
	.finish = finish,
	.echo = echo,
};

static uint64_t find_deadline(struct runner_driver *driver)
{
	return timeline_deadline(&driver->running.script, runner_now_ns(driver->runner));
}

static uint64_t start_script(void *context, uint64_t origin_ns)
{
	struct runner_driver *driver = context;

	if (!driver->running.script.is_started)
		timeline_start(&driver->running.script, origin_ns);
	return find_deadline(driver);
}

static uint64_t run_step(void *context)
{
	struct runner_driver *driver = context;
	const struct timeline_step *step = running_take_step(&driver->running);
	struct error err;
	json_t *result =
		rpc_dispatch_directly(&driver->methods, step->call.method, step->call.params, &err);

	if (!result)
		running_log_failed_step(&driver->running, step->command, err.text);
	if (!result && !driver->failure.text[0])
		error_format(&driver->failure, "the script's `%s` at %s failed: %s",
			     text_quote_path(step->command).text, units_duration(step->at_ns).text,
			     err.text);
	json_decref(result);
	if (driver->hooks.stepped)
		driver->hooks.stepped(driver->hooks.context, step);
	return find_deadline(driver);
}

static void log_line(void *context, enum log_kind kind, const char *subject, const char *text)
{
	running_log(&((struct runner_driver *)context)->running, kind, subject, "%s", text);
}

bool runner_driver_init(struct runner_driver *driver, struct runner *runner,
			struct topology *topology, const struct runner_driver_hooks *hooks,
			struct error *err)
{
	*driver = (struct runner_driver){.runner = runner,
					 .hooks = *hooks,
					 .script = {start_script, run_step, log_line, driver}};
	if (!running_init(&driver->running, &virtual_time, topology, &runner->pools, err))
		return false;
	runner->script = &driver->script;
	return methods_add(&driver->methods, &driver->running, err);
}

void runner_driver_free(struct runner_driver *driver)
{
	if (driver->runner) {
		driver->runner->script = NULL;
		driver->runner->step_due_ns = TIME_NEVER;
	}
	running_free(&driver->running);
}

bool runner_driver_check(const struct runner_driver *driver, struct error *err)
{
	return !driver->failure.text[0] || error_set(err, "%s", driver->failure.text);
}

void runner_driver_skip(struct runner_driver *driver, uint64_t skipped_ns)
{
	driver->running.script.origin_ns -= skipped_ns;
	driver->runner->step_due_ns = find_deadline(driver);
}

/* A fabric may have thousands of nodes, so they are added up before any JSON is made. */
static json_t *sum_counters(struct running *running)
{
	struct fabric *fabric = runner_fabric(driver_of(running)->runner);
	struct node_status sum = {0};
	json_t *counts, *cleared;
	const char *key;

	for (uint32_t i = 0; i < running->topology->node_count; i++)
		status_add(&sum, fabric_node_status(fabric, i));
	counts = status_node_counts(&running->topology->nodes[0], &sum);
	json_object_foreach(running->cleared, key, cleared)
		if (changes_key_is(key, "node"))
			counts_add(counts, cleared, -1);
	return counts;
}

json_t *runner_driver_report(struct runner_driver *driver)
{
	json_t *counters = sum_counters(&driver->running), *none = json_object();
	json_t *report =
		rpc_dispatch_directly(&driver->methods, "rule.list", none, &(struct error){0});

	json_object_set(report, "drops", json_object_get(counters, "drops"));
	json_object_del(counters, "drops");
	json_object_set_new(report, "counters", counters);
	json_object_set_new(report, "log", event_log_list(&driver->running.log, 0));
	json_decref(none);
	return report;
}

/* Those of bridging and load balancing grow in every run, and are left to the JSON. */
static bool is_shown(const char *counter)
{
	static const char *const starts[] = {"pfc_", "routed", "fragmented", "icmp_", "neighbour_"};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncmp(counter, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

void runner_driver_print(FILE *out, const char *prefix, const json_t *report)
{
#define COUNTER_LABEL(name, text) {#name, text},
	static const char *const labels[][2] = {NODE_COUNTERS(COUNTER_LABEL)};
#undef COUNTER_LABEL
	const json_t *counters = json_object_get(report, "counters"), *rule;
	size_t i;

	json_array_foreach(json_object_get(report, "rules"), i, rule)
		fprintf(out, "%srule %s: %lld matched, %lld hit\n", prefix, rpc_text(rule, "name"),
			rpc_integer(rule, "matched"), rpc_integer(rule, "hits"));
	for (i = 0; i < ARRAY_SIZE(labels); i++)
		if (rpc_integer(counters, labels[i][0]) && is_shown(labels[i][0]))
			fprintf(out, "%s%lld %s: %s\n", prefix, rpc_integer(counters, labels[i][0]),
				labels[i][0], labels[i][1]);
}
