#include "switch/offline/runner/runner.h"

#include "dataplane/fabric/link_state.h"
#include "dataplane/node.h"
#include "switch/offline/runner/rank.h"

#define RNG_STREAM UINT64_MAX /* the links have the low ones */

/* A message on its way between the manager and a switch. */
struct control_message {
	struct runner_event timer_event;
	unsigned daemon;
	struct node_command *command; /* or NULL for an event */
	struct node_event event;
};

static void discard_message(struct runner_event *timer_event)
{
	struct control_message *message =
		CONTAINER_OF(timer_event, struct control_message, timer_event);

	free(message->command);
	free(message);
}

static bool post_event(void *context, const struct node_event *event);

static void deliver_message(struct runner *runner, struct runner_event *timer_event)
{
	struct control_message *message =
		CONTAINER_OF(timer_event, struct control_message, timer_event);
	struct staged_command staged;

	if (message->daemon != runner->daemon) {
		free(message->command);
	} else if (message->command) {
		fabric_stage(&staged, message->command);
		fabric_apply(runner->fabric, &staged, runner->now_ns);
		if (staged.answered)
			post_event(runner, &staged.answer);
		fabric_unstage(&staged);
	} else {
		manager_handle_event(runner->manager, &message->event, runner->now_ns);
		runner_schedule(runner, &runner->manager_step, runner->now_ns);
	}
	free(message);
}

static struct control_message *post(struct runner *runner, uint32_t node, bool is_command,
				    bool may_be_lost)
{
	const struct runner_control *control = &runner->control;
	uint64_t *last_ns = &runner->nodes[node].last_message_ns[is_command];
	uint64_t stopped_ns = MAX(runner->nodes[node].stopped_ns, runner->manager_stopped_ns);
	uint64_t due_ns = MAX(runner->now_ns, stopped_ns) + control->delay_ns +
			  (control->jitter_ns ? rng_below(&runner->rng, control->jitter_ns) : 0);

	if (may_be_lost && rng_chance(&runner->rng, control->loss))
		return NULL;

	struct control_message *message = calloc(1, sizeof(*message));

	if (message) {
		message->timer_event =
			(struct runner_event){.run = deliver_message, .discard = discard_message};
		message->daemon = runner->daemon;
		*last_ns = MAX(*last_ns, due_ns);
		runner_schedule(runner, &message->timer_event, *last_ns);
	}
	return message;
}

static void log_line(void *context, enum log_kind kind, const char *subject, const char *text)
{
	const struct runner_script *script = ((struct runner *)context)->script;

	if (script)
		script->log(script->context, kind, subject, text);
}

static bool post_event(void *context, const struct node_event *event)
{
	if (event->kind == EVENT_LOG) {
		log_line(context, event->log_kind,
			 ((struct runner *)context)->topology->nodes[event->node].name,
			 event->line.text);
		return true;
	}

	struct control_message *message = post(context, event->node, false, true);

	if (message)
		message->event = *event;
	return message;
}

static void post_command(void *context, struct node_command *command)
{
	bool is_repeated = command->kind == COMMAND_PREPARE || command->kind == COMMAND_COMMIT ||
			   command->kind == COMMAND_LOAD_FIB || command->kind == COMMAND_SEND;
	struct control_message *message = post(context, command->node, true, is_repeated);

	if (message)
		message->command = command;
	else
		free(command);
}

static uint64_t draw_ticket(void *context, const char *name, uint64_t job)
{
	struct runner *runner = context;
	uint64_t known = runner->find_ticket ? runner->find_ticket(runner->tickets, name, job) : 0;

	return known ? known : rng_next(&runner->rng);
}

void runner_set_tickets(struct runner *runner, runner_ticket_finder *find, void *context)
{
	runner->find_ticket = find;
	runner->tickets = context;
}

static void step_manager(struct runner *runner, struct runner_event *timer_event)
{
	uint64_t deadline_ns = runner->manager_stopped_ns;

	if (runner->now_ns >= deadline_ns)
		deadline_ns = manager_step(runner->manager, runner->now_ns);
	runner_schedule(runner, timer_event, deadline_ns);
}

static bool start_manager(struct runner *runner, struct error *err)
{
	const struct manager_io io = {.send = post_command,
				      .draw_ticket = draw_ticket,
				      .context = runner,
				      .log = log_line};
	struct manager *manager = manager_create(runner->topology, &io, err);

	if (!manager)
		return false;
	manager_destroy(runner->manager);
	runner->manager = manager;
	runner_schedule(runner, &runner->manager_step, runner->now_ns);
	return true;
}

bool runner_restart_manager(struct runner *runner, struct error *err)
{
	struct port *port;

	/* The topology tells it which links are down, but only their ends know of other faults. */
	for (uint32_t i = 0; i < runner->topology->node_count; i++) {
		struct node *node = fabric_node(runner->fabric, i, runner->now_ns);

		TAILQ_FOREACH(port, &node->ports, siblings)
			if (port->status.silent ||
			    !link_quality_equal(&port->quality, &(struct link_quality){0}))
				node_link_changed(node, port);
	}
	return start_manager(runner, err);
}

struct runner *runner_create(const struct topology *topology, const struct pools *pools,
			     struct error *err)
{
	struct runner *runner = malloc(sizeof(*runner));
	const struct fabric_hooks hooks = {post_event, runner};

	error_format(err, "no memory for the simulation");
	if (!runner)
		return NULL;
	*runner = (struct runner){
		.topology = topology,
		.pools = *pools,
		.nodes = calloc(topology->node_count, sizeof(*runner->nodes)),
		.rng = rng_seeded(topology->seed, RNG_STREAM),
		.now_ns = RUNNER_START_NS,
		.manager_step.run = step_manager,
		.step_due_ns = TIME_NEVER,
		.observe_ns = TIME_NEVER,
	};
	TAILQ_INIT(&runner->sending);
	if (runner->nodes && (runner->fabric = fabric_create(topology, pools, &hooks, err)) &&
	    start_manager(runner, err)) {
		runner_run(runner, RUNNER_START_NS, NULL, NULL); /* the nodes get their routes */
		return runner;
	}
	runner_destroy(runner);
	return NULL;
}

void runner_destroy(struct runner *runner)
{
	struct heap_node *timer;

	while ((timer = timer_wheel_pop(&runner->event_queue, TIME_NEVER))) {
		struct runner_event *timer_event = CONTAINER_OF(timer, struct runner_event, timer);

		if (timer_event->discard)
			timer_event->discard(timer_event);
	}
	manager_destroy(runner->manager);
	fabric_destroy(runner->fabric);
	size_classes_free(&runner->size_classes);
	free(runner->nodes);
	free(runner);
}

bool runner_use_size_classes(struct runner *runner, struct error *err)
{
	return size_classes_init(&runner->size_classes,
				 rte_pktmbuf_data_room_size(runner->pools.frames), err);
}

uint64_t runner_now_ns(const struct runner *runner)
{
	return runner->now_ns;
}

struct fabric *runner_fabric(struct runner *runner)
{
	return runner->fabric;
}

struct manager *runner_manager(struct runner *runner)
{
	runner_schedule(runner, &runner->manager_step, runner->now_ns);
	return runner->manager;
}

void runner_observe(struct runner *runner, runner_observer *observer, void *context)
{
	runner->observer = observer;
	runner->observed = context;
	runner->observe_ns = observer ? runner->now_ns : TIME_NEVER;
}

void runner_start_script(struct runner *runner, uint64_t origin_ns)
{
	if (runner->script)
		runner->step_due_ns = runner->script->start(runner->script->context, origin_ns);
}

/* Does everything that is due now, and returns the next time at which anything is. */
static uint64_t run_due(struct runner *runner)
{
	for (;;) {
		uint64_t fabric_ns = fabric_advance(runner->fabric, runner->now_ns);
		struct heap_node *timer = timer_wheel_pop(&runner->event_queue, runner->now_ns);

		if (timer) {
			struct runner_event *timer_event =
				CONTAINER_OF(timer, struct runner_event, timer);

			timer_event->run(runner, timer_event);
		} else if (!runner_flush_ranks(runner)) {
			return MIN(fabric_ns, timer_wheel_deadline(&runner->event_queue));
		}
	}
}

bool runner_run(struct runner *runner, uint64_t end_ns, bool (*done)(void *context), void *context)
{
	for (;;) {
		uint64_t next_ns = run_due(runner);

		if (done && done(context))
			return true;
		if (runner->now_ns >= runner->step_due_ns) {
			runner->step_due_ns = runner->script->step(runner->script->context);
			continue;
		}
		if (runner->now_ns >= end_ns)
			return false;
		next_ns = MIN(next_ns, MIN(end_ns, runner->step_due_ns));
		while (runner->observe_ns < next_ns)
			runner->observe_ns = runner->observer(runner->observed, runner->observe_ns);
		runner->now_ns = next_ns;
	}
}
