#include "switch/offline/replay/replay.h"

#include "base/units.h"
#include "control/pcap/fragments.h"
#include "control/topology/load.h"
#include "switch/capture/tracer.h"
#include "switch/offline/replay/case_paths.h"
#include "switch/offline/replay/checks.h"
#include "switch/offline/replay/drop_watch.h"
#include "switch/offline/replay/frames.h"
#include "switch/offline/replay/ingress.h"
#include "switch/offline/replay/lab_addresses.h"
#include "switch/offline/replay/lab_drops.h"
#include "switch/offline/replay/messages.h"
#include "switch/offline/runner/driver.h"
#include "switch/running/commit.h"

/* Sources seen this early have their ports from the start, and so receive the first floods. */
#define PRESCAN_BYTES (8u << 20)
/* The frame being injected, as a chain and as GSO segments. */
#define OWN_BUFFERS 1024
/* Longer than any protocol's timeout. */
#define GAP_MIN_NS (UINT64_C(3600) * NS_PER_S)
/* After the last frame: longer than delayed answers take, and shorter than a lease. */
#define LINGER_NS (100 * NS_PER_MS)

struct replay {
	struct replay_summary *summary;
	struct topology *topology;
	struct pools pools;
	struct runner *runner;
	struct runner_driver driver;
	struct inputs *inputs;
	struct output *output;
	struct replay_ports ports;
	struct ingress_map *ingress;
	struct tickets *tickets;
	struct messages messages;
	struct fragments fragments;
	struct checks checks;
	struct drop_watch drop_watch;
	struct lab_drops *lab_drops; /* or NULL */
	struct tracer *tracer;       /* or NULL */
	uint64_t gap_max_ns;         /* a longer gap between frames would change nothing */
	struct error *err;           /* for prescan_input */
};

static struct topology *load_topology(const struct replay_request *request, struct error *err)
{
	struct topology *topology;

	if (request->case_config)
		return script_load_topology(request->case_config, request->fabric_options, err);
	topology = topology_load_source(request->config, request->fabric_options, NULL, err);
	if (topology && script_check(topology, request->config_name, err))
		return topology;
	topology_free(topology);
	return NULL;
}

static void warn(void *context, const char *text)
{
	summary_warn(((struct replay *)context)->summary, "%s", text);
}

static bool enlarge_pools(void *context, struct error *err)
{
	struct replay *replay = context;
	struct pool_sizes sizes = fabric_pool_sizes(replay->topology, OWN_BUFFERS);

	return pools_enlarge(&replay->pools, &sizes, err);
}

static void follow_ports(void *context)
{
	replay_ports_follow(&((struct replay *)context)->ports);
}

static bool start_driver(struct replay *replay, struct error *err)
{
	const struct runner_driver_hooks hooks = {.warn = warn,
						  .prepare = enlarge_pools,
						  .finish = follow_ports,
						  .date_offset_ns = &replay->ports.time_offset_ns,
						  .context = replay};
	struct running *running = &replay->driver.running;

	return runner_driver_init(&replay->driver, replay->runner, replay->topology, &hooks, err) &&
	       replay_ports_start(&replay->ports, &running->script, err) &&
	       commit_start(running, err);
}

static bool start_fabric(struct replay *replay, struct error *err)
{
	struct topology *topology = replay->topology;
	struct pool_sizes sizes = fabric_pool_sizes(topology, OWN_BUFFERS);

	if (!pools_create(&replay->pools, &sizes, err) ||
	    !(replay->runner = runner_create(topology, &replay->pools, err)))
		return false;
	replay->gap_max_ns = GAP_MIN_NS;
	for (uint32_t i = 0; i < topology->switch_count; i++)
		replay->gap_max_ns = MAX(replay->gap_max_ns, 2 * topology->nodes[i].ageing_ns);
	replay->ports = (struct replay_ports){.topology = topology,
					      .runner = replay->runner,
					      .pool = replay->pools.frames,
					      .output = replay->output};
	replay->ingress = ingress_create(&replay->ports, replay->inputs, replay->summary);
	replay->tickets = tickets_create();
	if (!replay->ingress || !replay->tickets)
		return error_set(err, "out of memory");
	replay->messages = (struct messages){.topology = topology,
					     .inputs = replay->inputs,
					     .tickets = replay->tickets,
					     .summary = replay->summary};
	runner_set_tickets(replay->runner, tickets_find, replay->tickets);
	return start_driver(replay, err);
}

static bool prescan_input(void *context, const struct input *input)
{
	struct replay *replay = context;
	struct replay_port *port;

	tickets_notice(replay->tickets, &input->packet);
	return ingress_lookup(replay->ingress, input, &port, replay->err);
}

/* A switch with one port would drop all that it is given. */
static bool add_egress_port(struct replay_ports *ports, struct error *err)
{
	return ports->count != 1 || ports->configured_count ||
	       replay_ports_add(ports, 0, "elsewhere", err);
}

static void check_link_options(const struct replay *replay, const json_t *options)
{
	static const char *const names[] = {"rate", "delay", "jitter", "loss", "duplicate"};

	for (size_t i = 0; i < ARRAY_SIZE(names) && !replay->topology->link_count; i++)
		if (json_object_get(options, names[i]))
			summary_warn(
				replay->summary,
				"--%s is for links, and one switch without hosts has none; see "
				"--config",
				names[i]);
}

static bool start_trace(struct replay *replay, const struct replay_request *request,
			struct error *err)
{
	if (!request->trace_count)
		return true;
	replay->summary->trace = json_array();
	replay->tracer = tracer_start(runner_fabric(replay->runner), request->trace_count,
				      request->trace_filter, 0, runner_now_ns(replay->runner), err);
	return replay->tracer;
}

static bool start_drop_watch(struct replay *replay, const struct replay_request *request,
			     struct error *err)
{
	replay->drop_watch = (struct drop_watch){.fabric = runner_fabric(replay->runner),
						 .expectation = output_expectation(replay->output),
						 .mtu = replay->topology->mtu};
	return !request->explains || !replay->drop_watch.expectation ||
	       drop_watch_start(&replay->drop_watch, runner_now_ns(replay->runner), err);
}

/* For a recorded case. */
static bool follow_lab(struct replay *replay, const struct case_files *files, struct error *err)
{
	const struct lab_drops_config config = {
		.path = files->lab_drops,
		.topology = replay->topology,
		.time_offset_ns = &replay->ports.time_offset_ns,
		.faults_path = files->lab_faults,
		.writes_faults = replay->checks.request->is_just_recorded,
	};
	struct fabric *fabric = runner_fabric(replay->runner);
	uint64_t now_ns = runner_now_ns(replay->runner);

	if (files->lab_drops && !(replay->lab_drops = lab_drops_open(&config, err)))
		return false;
	if (replay->lab_drops)
		lab_drops_attach(replay->lab_drops, fabric, now_ns);
	return !files->lab_addresses ||
	       lab_addresses_load(files->lab_addresses, replay->topology, fabric, now_ns, err);
}

static bool start(struct replay *replay, const struct replay_request *request, struct error *err)
{
	const struct input *first;

	if (!(replay->topology = load_topology(request, err)) ||
	    !checks_load(&replay->checks, request, replay->topology, err) ||
	    !(replay->inputs =
		      inputs_open(request->captures, request->filter, replay->summary, err)))
		return false;
	first = inputs_look_ahead(replay->inputs, PRESCAN_BYTES);
	if ((!first && !inputs_check(replay->inputs, err)) ||
	    !(replay->output = output_open(&replay->checks.output, replay->summary, err)) ||
	    !start_fabric(replay, err))
		return false;
	check_link_options(replay, request->fabric_options);
	replay->ports.time_offset_ns =
		(first ? first->packet.time_ns : 0) - runner_now_ns(replay->runner);
	runner_start_script(replay->runner, runner_now_ns(replay->runner));
	while (inputs_look_ahead(replay->inputs, PRESCAN_BYTES))
		;
	return ingress_bind(replay->ingress, err) &&
	       inputs_visit_ahead(replay->inputs, prescan_input, replay) &&
	       add_egress_port(&replay->ports, err) && start_trace(replay, request, err) &&
	       start_drop_watch(replay, request, err) && follow_lab(replay, &request->files, err);
}

/* Traces are in virtual time, whose offset from the captures' grows with each shortened gap. */
static void collect_trace(struct replay *replay, bool is_last)
{
	json_t *trace = replay->summary->trace;
	size_t known = json_array_size(trace);

	if (!is_last)
		tracer_collect(replay->tracer, trace);
	else if (tracer_stop(replay->tracer, trace, runner_now_ns(replay->runner)))
		summary_warn(replay->summary, "the trace lacks some steps; trace fewer packets");
	for (; known < json_array_size(trace); known++) {
		json_t *time = json_object_get(json_array_get(trace, known), "time_ns");

		json_integer_set(time, json_integer_value(time) + replay->ports.time_offset_ns);
	}
}

static void stop(struct replay *replay)
{
	if (replay->tracer)
		collect_trace(replay, true);
	if (replay->runner)
		drop_watch_stop(&replay->drop_watch, runner_now_ns(replay->runner));
	ingress_destroy(replay->ingress);
	runner_driver_free(&replay->driver);
	replay_ports_stop(&replay->ports);
	if (replay->runner)
		runner_destroy(replay->runner);
	pools_destroy(&replay->pools);
	lab_drops_close(replay->lab_drops);
	checks_free(&replay->checks);
	tickets_destroy(replay->tickets);
	output_close(replay->output);
	inputs_close(replay->inputs);
	if (replay->topology)
		topology_free(replay->topology);
}

/* A long gap is shortened, or an IGMP querier might send queries through years of it. */
static void run_for(struct replay *replay, uint64_t gap_ns)
{
	uint64_t simulated_ns = MIN(gap_ns, replay->gap_max_ns);

	runner_run(replay->runner, runner_now_ns(replay->runner) + simulated_ns, NULL, NULL);
	if (replay->tracer)
		collect_trace(replay, false);
	if (replay->drop_watch.session)
		drop_watch_collect(&replay->drop_watch, replay->ports.time_offset_ns);
	if (simulated_ns == gap_ns)
		return;
	replay->ports.time_offset_ns += gap_ns - simulated_ns;
	runner_driver_skip(&replay->driver, gap_ns - simulated_ns);
	runner_run(replay->runner, runner_now_ns(replay->runner), NULL, NULL);
}

/* A step of the script ends a gap, so that it keeps its time. */
static void run_until(struct replay *replay, uint64_t time_ns)
{
	uint64_t gap_ns, to_step_ns;

	do {
		uint64_t now_ns = runner_now_ns(replay->runner);
		uint64_t shown_ns = now_ns + replay->ports.time_offset_ns;

		gap_ns = time_ns > shown_ns ? time_ns - shown_ns : 0;
		to_step_ns = replay->runner->step_due_ns - now_ns;
		run_for(replay, MIN(gap_ns, to_step_ns));
	} while (to_step_ns < gap_ns);
}

static bool has_room(void *access)
{
	return access_port_has_room(access);
}

static void inject(struct replay *replay, struct replay_port *port,
		   const struct capture_packet *packet)
{
	struct runner *runner = replay->runner;

	/* First, so that the copy has left the store buffer by the time that it is parsed. */
	struct rte_mbuf *frame = frames_build(packet, replay->pools.frames, replay->topology->mtu);

	run_until(replay, packet->time_ns);
	if (!access_port_has_room(port->access))
		runner_run(runner, runner_now_ns(runner) + replay->gap_max_ns, has_room,
			   port->access);
	if (!frame) {
		access_port_count_drop(port->access, DROP_NO_BUFFER, 1);
	} else if (messages_prepare(&replay->messages, frame, packet->captured < packet->length)) {
		port->in++;
		fabric_receive(runner_fabric(runner), port->access, &frame, 1,
			       runner_now_ns(runner));
	} else {
		replay->summary->skipped[SKIP_CUT_SHORT]++;
		rte_pktmbuf_free(frame);
	}
}

static bool feed(struct replay *replay, const struct input *input, struct error *err)
{
	const struct capture_packet *packet = &input->packet;
	struct capture_packet fragment;
	struct replay_port *port;

	if (!ingress_lookup(replay->ingress, input, &port, err))
		return false;
	if (!port) {
		run_until(replay, packet->time_ns);
		replay->summary->skipped[SKIP_NOT_INPUT]++;
	} else if (packet->is_loopback &&
		   fragments_start(&replay->fragments, packet, replay->topology->mtu)) {
		while (fragments_next(&replay->fragments, &fragment))
			inject(replay, port, &fragment);
	} else {
		inject(replay, port, packet);
	}
	return true;
}

static bool has_frames_on_their_way(struct replay *replay)
{
	bool is_busy = false;

	for (uint32_t i = 0; i < replay->topology->node_count; i++) {
		struct node_status status = fabric_node_status(runner_fabric(replay->runner), i);

		for (enum egress_class class = 0; class < CLASS_COUNT; class ++)
			is_busy |= status.class_buffers_used[class] > 0;
		is_busy |= status.buffers_in_flight > 0;
	}
	return is_busy;
}

static void finish(struct replay *replay)
{
	struct replay_summary *summary = replay->summary;
	const struct timeline_step *missed;
	uint64_t linger_ns = LINGER_NS;

	do {
		runner_run(replay->runner, runner_now_ns(replay->runner) + linger_ns, NULL, NULL);
		linger_ns *= 2;
	} while (has_frames_on_their_way(replay) && linger_ns < replay->gap_max_ns);
	drop_watch_collect(&replay->drop_watch, replay->ports.time_offset_ns);
	summary_take_report(summary, runner_driver_report(&replay->driver));
	if ((missed = timeline_pending(&replay->driver.running.script)))
		summary_warn(summary, "the captures ended before the script's `%s` at %s",
			     text_quote_path(missed->command).text,
			     units_duration(missed->at_ns).text);
	for (uint32_t i = 0; i < replay->ports.count; i++) {
		const struct replay_port *port = replay->ports.list[i];

		json_array_append_new(summary->ports,
				      json_pack("{s:o, s:I, s:I}", "name", summary_text(port->name),
						"in", (json_int_t)port->in, "out",
						(json_int_t)port->out));
	}
	messages_finish(&replay->messages);
	if (summary->read && summary->skipped[SKIP_NOT_INPUT] == summary->read)
		summary_warn(summary,
			     "every packet is one that the fabric sent; record what enters it too");
}

static bool judge(struct replay *replay, struct error *err)
{
	const struct checks *checks = &replay->checks;
	const struct topology *topology = replay->topology;
	json_t *differences = replay->summary->differences;

	if (replay->lab_drops && checks->request->is_just_recorded)
		lab_drops_compare(replay->lab_drops, replay->summary);
	if (!checks_need_paths(checks))
		return output_finish(replay->output, err);

	json_t *paths = case_paths_measure(topology, runner_fabric(replay->runner));
	bool is_judged = rpc_result(paths, err) &&
			 (!checks_allow_update(checks, topology, paths, differences) ||
			  (output_finish(replay->output, err) &&
			   checks_finish(checks, topology, paths, differences, err)));

	json_decref(paths);
	return is_judged;
}

static bool replay_inputs(struct replay *replay, struct error *err)
{
	const struct input *input;

	while (!output_has_failed(replay->output) && (input = inputs_next(replay->inputs)))
		if (!feed(replay, input, err))
			return false;
	finish(replay);
	if (replay->ports.starved)
		return error_set(err, "the output is not whole: the buffers ran out");
	if ((replay->lab_drops && !lab_drops_finish(replay->lab_drops, err)) ||
	    !runner_driver_check(&replay->driver, err))
		return false;
	if (inputs_check(replay->inputs, err))
		return judge(replay, err);
	output_keep_partial(replay->output, err);
	return false;
}

bool replay_run(const struct replay_request *request, struct replay_summary *summary,
		struct error *err)
{
	struct replay replay = {.summary = summary, .err = err};
	bool done = start(&replay, request, err) && replay_inputs(&replay, err);

	stop(&replay);
	return done;
}
