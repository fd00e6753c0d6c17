#include "switch/runtime/live.h"

#include <stdlib.h>

#include "dataplane/shard/shard.h"
#include "switch/ports/device.h"
#include "switch/running/commit.h"
#include "switch/runtime/control_channel.h"
#include "switch/runtime/live_ports.h"

/* A long script must leave time for the manager and for requests. */
#define STEPS_PER_TURN 64

struct live {
	struct running running;
	struct live_ports ports;
	struct lab_hosts *hosts; /* NULL outside a lab */
	struct control_channel *control;
	struct workers *workers;
	struct connection_listener connections;
	const struct connection_listener *listener; /* or NULL */
	bool is_changing_ports;

	struct event *script_timer;
	live_step_runner *run_step; /* NULL until the script runs */
	void *step_context;
};

static struct live *live_of(struct running *running)
{
	return CONTAINER_OF(running, struct live, running);
}

struct pool_sizes live_pool_sizes(const struct topology *topology, unsigned worker_count)
{
	return live_ports_pool_sizes(topology, worker_count, ETHDEVS_SPARE);
}

static void wait_for_step(struct live *live)
{
	if (live->run_step)
		control_timer_set(live->script_timer,
				  timeline_deadline(&live->running.script, clock_now_ns()));
}

static void run_due_steps(struct live *live, unsigned most)
{
	const struct timeline_step *step;

	for (; most && (step = running_take_step(&live->running)); most--)
		live->run_step(live->step_context, step);
	wait_for_step(live);
}

static void on_script_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *live)
{
	run_due_steps(live, STEPS_PER_TURN);
}

void live_run_script(struct live *live, live_step_runner *run, void *context)
{
	live->run_step = run;
	live->step_context = context;
	if (!live->running.script.is_started)
		timeline_start(&live->running.script, clock_now_ns());
	run_due_steps(live, UINT_MAX);
}

static void call(struct running *running, uint32_t node, shard_function *function, void *argument)
{
	struct workers *workers = live_of(running)->workers;

	if (node == RUNNING_ALL_SHARDS)
		workers_call(workers, function, argument);
	else
		workers_call_one(workers, shard_of_node(node, running->shard_count), function,
				 argument);
}

static struct manager *find_manager(struct running *running)
{
	return control_channel_manager(live_of(running)->control);
}

static void step_manager(struct running *running)
{
	control_channel_step(live_of(running)->control);
}

static uint64_t read_clock(struct running *running UNUSED)
{
	return clock_now_ns();
}

static uint64_t read_date(struct running *running UNUSED)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static bool prepare(struct running *running, json_t *changes, struct error *err)
{
	struct pool_sizes sizes = live_ports_pool_sizes(running->topology, running->shard_count, 0);

	/* A rule counts the frames that it sees, on one worker from the first. */
	if (CHANGES_TOUCH(changes, "rule"))
		live_ports_allow_spreading(&live_of(running)->ports, false);
	return pools_enlarge(running->pools, &sizes, err) &&
	       (!CHANGES_TOUCH(changes, "port") ||
		live_ports_prepare(&live_of(running)->ports, err));
}

static void finish(struct running *running, json_t *changes)
{
	struct live *live = live_of(running);
	struct error err;

	live->is_changing_ports = true;
	if (!changes || CHANGES_TOUCH(changes, "port"))
		live_ports_finish(&live->ports);
	live->is_changing_ports = false;
	live_ports_allow_spreading(&live->ports, true);
	if (CHANGES_TOUCH(changes, "link"))
		live_ports_follow_links(&live->ports);
	if (live->hosts && CHANGES_TOUCH(changes, "host", "vlan", "route") &&
	    !lab_hosts_apply(live->hosts, running->topology, &err))
		running_log(running, LOG_KIND_ERROR, "config",
			    "the hosts' addresses and routes do not follow the change: %s",
			    err.text);
	wait_for_step(live);
}

static bool set_device(struct running *running, uint32_t node, const char *name, bool up)
{
	return live_ports_set(&live_of(running)->ports, node, name, up);
}

static void count_drops(struct running *running)
{
	live_ports_count_drops(&live_of(running)->ports);
}

static unsigned port_worker(struct running *running, const struct topology_port *port)
{
	return live_ports_worker(&live_of(running)->ports, port);
}

static json_t *describe_device(struct running *running, uint32_t node, const char *name)
{
	return live_ports_describe(&live_of(running)->ports, node, name);
}

/* What users and jobs do has no bound, and so is only in `sumwire log`. */
static void echo(struct running *running UNUSED, enum log_kind kind, const char *text)
{
	if (kind != LOG_KIND_JOB && kind != LOG_KIND_CONFIG && kind != LOG_KIND_SCRIPT)
		fprintf(stderr, "sumwired: %s%s\n", kind == LOG_KIND_ERROR ? "warning: " : "",
			text);
}

static const struct running_driver driver = {
	.call = call,
	.manager = find_manager,
	.now_ns = read_clock,
	.date_ns = read_date,
	.step_manager = step_manager,
	.prepare = prepare,
	.finish = finish,
	.set_device = set_device,
	.count_drops = count_drops,
	.port_worker = port_worker,
	.describe_device = describe_device,
	.echo = echo,
};

static void on_connection_opened(void *context, const struct device *device)
{
	struct live *live = context;

	commit_pin_addresses(&live->running);
	if (live->listener)
		live->listener->opened(live->listener->context, device);
}

/* What was set for it must not apply to the next connection of that name. */
static void on_connection_closed(void *context, const struct device *device)
{
	struct live *live = context;
	uint32_t node = device->port->config.node;

	running_forget_cleared(&live->running, node, device->name);
	if (live->is_changing_ports)
		return;
	commit_unpin_addresses(&live->running, node, device->name);
	if (live->listener)
		live->listener->closed(live->listener->context, device);
}

static bool start_parts(struct live *live, struct event_base *loop,
			const struct workers_config *workers, struct error *err)
{
	struct running *running = &live->running;
	struct fabric_hooks hooks[WORKERS_MAX];

	running->shard_count = workers->count;
	live->script_timer = evtimer_new(loop, on_script_timer, live);
	if (!live->script_timer)
		return error_set(err, "out of memory");
	live->control = control_channel_create(loop, running, err);
	if (!live->control)
		return false;
	for (unsigned i = 0; i < workers->count; i++)
		hooks[i] = control_channel_hooks(live->control, i);
	live->workers = workers_start(running->topology, running->pools, workers, hooks, err);
	live->ports.workers = live->workers;
	control_channel_connect(live->control, live->workers);
	return live->workers != NULL;
}

struct live *live_start(struct event_base *loop, struct topology *topology, struct lab_hosts *hosts,
			struct tap_store *taps, const struct pools *pools,
			const struct workers_config *workers, struct error *err)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		error_format(err, "out of memory");
		return NULL;
	}
	live->hosts = hosts;
	live->connections =
		(struct connection_listener){on_connection_opened, on_connection_closed, live};
	live->ports = (struct live_ports){.running = &live->running,
					  .loop = loop,
					  .taps = taps,
					  .list.listener = &live->connections};
	if (running_init(&live->running, &driver, topology, pools, err) &&
	    start_parts(live, loop, workers, err) && live_ports_start(&live->ports, hosts, err) &&
	    commit_start(&live->running, err))
		return live;
	live_stop(live);
	return NULL;
}

void live_stop(struct live *live)
{
	live_ports_stop(&live->ports);
	if (live->workers)
		workers_stop(live->workers);
	if (live->control)
		control_channel_destroy(live->control);
	if (live->script_timer)
		event_free(live->script_timer);
	running_free(&live->running);
	free(live);
}

struct running *live_running(struct live *live)
{
	return &live->running;
}

struct workers *live_workers(struct live *live)
{
	return live->workers;
}

struct control_channel *live_control_channel(struct live *live)
{
	return live->control;
}

void live_visit_set_connections(struct live *live,
				void (*visit)(void *context, uint32_t node, const char *name,
					      bool up),
				void *context)
{
	const struct live_port *port;
	const struct device *device;

	LIST_FOREACH(port, &live->ports.list.ports, entry)
		LIST_FOREACH(device, &port->devices, siblings)
			if (device->down != port->config.down)
				visit(context, port->config.node, device->name, !device->down);
}

void live_listen_to_connections(struct live *live, const struct connection_listener *listener)
{
	live->listener = listener;
}
