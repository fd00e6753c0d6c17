#include "switch/running/running.h"

#include "base/units.h"

struct port_search {
	uint32_t node;
	const char *name;
	bool found;
};

bool running_init(struct running *running, const struct running_driver *driver,
		  struct topology *topology, const struct pools *pools, struct error *err)
{
	*running = (struct running){.driver = driver,
				    .topology = topology,
				    .pools = pools,
				    .shard_count = 1,
				    .cleared = json_object()};
	return (running->cleared || error_set(err, "out of memory")) &&
	       timeline_load(&running->script, topology, err);
}

void running_free(struct running *running)
{
	timeline_free(&running->script);
	json_decref(running->cleared);
	json_decref(running->patch_begun);
	event_log_free(&running->log);
}

void running_step_manager(struct running *running)
{
	if (running->driver->step_manager)
		running->driver->step_manager(running);
}

void running_count_drops(struct running *running)
{
	if (running->driver->count_drops)
		running->driver->count_drops(running);
}

void running_log(struct running *running, enum log_kind kind, const char *subject,
		 const char *format, ...)
{
	char text[2 * ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	text_sanitize(text);
	event_log_add(&running->log, running->driver->date_ns(running), kind, subject, text);
	if (running->driver->echo)
		running->driver->echo(running, kind, text);
	if (running->observer)
		running->observer->logged(running->observer->context, kind, subject, text);
}

static void find_policy(struct fabric *fabric, void *policy, uint64_t now_ns UNUSED)
{
	*(const struct policy **)policy = fabric_policy(fabric);
}

const struct policy *running_policy(struct running *running)
{
	const struct policy *policy = NULL;

	running_call_owner(running, 0, find_policy, &policy);
	return policy;
}

bool shard_has_port(struct fabric *fabric, uint32_t node, const char *name, uint64_t now_ns)
{
	const struct port *port;

	TAILQ_FOREACH(port, &fabric_node(fabric, node, now_ns)->ports, siblings)
		if (strcmp(port->status.name, name) == 0)
			return true;
	return false;
}

static void search_port(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct port_search *search = argument;

	search->found = shard_has_port(fabric, search->node, search->name, now_ns);
}

bool running_has_port(struct running *running, uint32_t node, const char *name)
{
	struct port_search search = {node, name, false};

	running_call_owner(running, node, search_port, &search);
	return search.found;
}

void running_forget_cleared(struct running *running, uint32_t node, const char *port)
{
	char key[3 * NAME_SIZE];

	snprintf(key, sizeof(key), "port %s %s", running->topology->nodes[node].name, port);
	json_object_del(running->cleared, key);
}

const struct timeline_step *running_take_step(struct running *running)
{
	const struct timeline_step *step = timeline_pending(&running->script);
	uint64_t now_ns = running_now_ns(running);

	if (timeline_deadline(&running->script, now_ns) > now_ns)
		return NULL;
	running->script.next++;
	running_log(running, LOG_KIND_SCRIPT, "script", "at %s: %s",
		    units_duration(step->at_ns).text, step->command);
	return step;
}

void running_log_failed_step(struct running *running, const char *command, const char *cause)
{
	running_log(running, LOG_KIND_ERROR, "script", "the script's `%s` failed: %s",
		    text_quote_path(command).text, cause);
}
