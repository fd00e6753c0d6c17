#include "switch/runtime/control_channel.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "dataplane/shard/shard.h"

#define RING_SIZE 2048
/* Half of the ring is reserved for other events, since only datagrams are retransmitted. */
#define RING_DATAGRAMS_MAX (RING_SIZE / 2)

/* One worker's copy of a command. */
struct queued_command {
	STAILQ_ENTRY(queued_command) entry;
	unsigned worker;
	bool is_last; /* of the copies, and so the one whose answer counts */
	struct staged_command staged;
};

STAILQ_HEAD(command_queue, queued_command);

struct event_ring {
	int wake_fd;
	_Atomic uint32_t written, taken;
	struct node_event slots[RING_SIZE];
};

struct control_channel {
	struct running *running;
	const struct topology *topology;
	const struct control_channel_relay *relay;
	struct manager *manager;
	struct workers *workers;
	struct event *timer, *events_waiting;
	struct command_queue commands;
	int wake_fd;
	unsigned worker_count;
	struct event_ring rings[];
};

static bool post_event(void *context, const struct node_event *event)
{
	struct event_ring *ring = context;
	uint32_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
	uint32_t room = event->kind == EVENT_DATAGRAM ? RING_DATAGRAMS_MAX : RING_SIZE;

	if (written - atomic_load(&ring->taken) >= room)
		return false;
	ring->slots[written % RING_SIZE] = *event;
	atomic_store(&ring->written, written + 1);
	/* If older events are left, the reader has been woken and will see this one too. */
	if (atomic_load(&ring->taken) == written)
		eventfd_write(ring->wake_fd, 1);
	return true;
}

struct fabric_hooks control_channel_hooks(struct control_channel *control, unsigned worker)
{
	control->rings[worker].wake_fd = control->wake_fd;
	return (struct fabric_hooks){post_event, &control->rings[worker]};
}

static void log_line(void *context, enum log_kind kind, const char *subject, const char *text)
{
	running_log(((struct control_channel *)context)->running, kind, subject, "%s", text);
}

static void dispatch_event(struct control_channel *control, const struct node_event *event)
{
	if (event->kind == EVENT_LOG)
		log_line(control, event->log_kind, control->topology->nodes[event->node].name,
			 event->line.text);
	else if (control->manager)
		manager_handle_event(control->manager, event, clock_now_ns());
	else if (control->relay)
		control->relay->event(control->relay->context, event);
}

static void drain_ring(struct control_channel *control, struct event_ring *ring)
{
	uint32_t taken = atomic_load(&ring->taken), end;

	for (end = atomic_load(&ring->written); taken != end; taken++)
		dispatch_event(control, &ring->slots[taken % RING_SIZE]);
	atomic_store(&ring->taken, taken);
	/* Later ones wait for the loop's next turn, so that a flood leaves time for requests. */
	if (atomic_load(&ring->written) != taken)
		eventfd_write(control->wake_fd, 1);
}

static void on_events(int fd, UNUSED short what, void *context)
{
	struct control_channel *control = context;
	eventfd_t ignored;

	eventfd_read(fd, &ignored);
	for (unsigned i = 0; i < control->worker_count; i++)
		drain_ring(control, &control->rings[i]);
	control_channel_step(control);
}

static void on_timer(UNUSED int fd, UNUSED short what, void *context)
{
	control_channel_step(context);
}

static struct node_command *copy_command(const struct node_command *command)
{
	size_t bytes = sizeof(*command) + command->body_bytes;
	struct node_command *copy = malloc(bytes);

	return copy ? memcpy(copy, command, bytes) : NULL;
}

/* The manager retransmits any other command by itself. */
static void lose_command(struct control_channel *control, struct node_command *command)
{
	if (control->manager &&
	    (command->kind == COMMAND_ABORT || command->kind == COMMAND_ABORT_ALL))
		manager_mark_dirty(control->manager, command->node);
	free(command);
}

/* If any copy of a command is lost, so is the last, and there is no answer. */
void control_channel_take_command(struct control_channel *control, struct node_command *command)
{
	for (uint32_t left = shards_of_command(command, control->worker_count); left;
	     left &= left - 1) {
		bool is_last = !(left & (left - 1));
		struct queued_command *queued = malloc(sizeof(*queued));
		struct node_command *own = queued && !is_last ? copy_command(command) : command;

		if (!queued || !own) {
			free(queued);
			lose_command(control, command);
			return;
		}
		queued->worker = __builtin_ctz(left);
		queued->is_last = is_last;
		fabric_stage(&queued->staged, own);
		STAILQ_INSERT_TAIL(&control->commands, queued, entry);
	}
}

static void take_command(void *context, struct node_command *command)
{
	struct control_channel *control = context;

	if (topology_is_here(control->topology, command->node)) {
		control_channel_take_command(control, command);
		return;
	}
	if (control->relay)
		control->relay->command(control->relay->context, command);
	free(command);
}

void control_channel_set_relay(struct control_channel *control,
			       const struct control_channel_relay *relay)
{
	control->relay = relay;
}

static uint64_t draw_ticket(UNUSED void *context, UNUSED const char *name, UNUSED uint64_t job)
{
	uint64_t ticket;

	/* It fails only for a signal, and only before the kernel's generator is seeded. */
	while (getrandom(&ticket, sizeof(ticket), 0) != sizeof(ticket))
		continue;
	return ticket;
}

struct delivery {
	struct command_queue queue;
	unsigned worker;
};

static void apply_commands(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct delivery *delivery = argument;
	struct queued_command *queued;

	STAILQ_FOREACH(queued, &delivery->queue, entry) {
		if (queued->worker != delivery->worker)
			continue;
		fabric_apply(fabric, &queued->staged, now_ns);
		fabric_advance(fabric, now_ns);
	}
}

/* Commands that the answers cause wait for the next call. */
static void deliver_commands(struct control_channel *control)
{
	struct delivery delivery = {.queue = STAILQ_HEAD_INITIALIZER(delivery.queue)};
	struct queued_command *queued, *next;
	uint32_t workers = 0;

	STAILQ_CONCAT(&delivery.queue, &control->commands);
	STAILQ_FOREACH(queued, &delivery.queue, entry)
		workers |= 1U << queued->worker;
	for (; workers; workers &= workers - 1) {
		delivery.worker = __builtin_ctz(workers);
		workers_call_one(control->workers, delivery.worker, apply_commands, &delivery);
	}
	for (queued = STAILQ_FIRST(&delivery.queue); queued; queued = next) {
		next = STAILQ_NEXT(queued, entry);
		if (queued->is_last && queued->staged.answered)
			dispatch_event(control, &queued->staged.answer);
		fabric_unstage(&queued->staged);
		free(queued);
	}
}

void control_timer_set(struct event *timer, uint64_t deadline_ns)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec wait = clock_timespec(deadline_ns - MIN(now_ns, deadline_ns) + NS_PER_US);

	if (deadline_ns == TIME_NEVER)
		event_del(timer);
	else
		event_add(timer, &(struct timeval){wait.tv_sec, wait.tv_nsec / NS_PER_US});
}

static uint64_t step_manager(struct control_channel *control)
{
	return control->manager ? manager_step(control->manager, clock_now_ns()) : TIME_NEVER;
}

void control_channel_step(struct control_channel *control)
{
	uint64_t deadline_ns = step_manager(control);

	while (!STAILQ_EMPTY(&control->commands)) {
		deliver_commands(control);
		deadline_ns = step_manager(control);
	}
	control_timer_set(control->timer, deadline_ns);
}

struct manager *control_channel_manager(struct control_channel *control)
{
	return control->manager;
}

void control_channel_connect(struct control_channel *control, struct workers *workers)
{
	control->workers = workers;
	if (workers)
		control_channel_step(control);
}

static bool control_channel_init(struct control_channel *control, struct event_base *loop,
				 const struct topology *topology, struct error *err)
{
	struct manager_io io = {take_command, draw_ticket, control, HOST_PAUSE_NS, log_line};

	control->topology = topology;
	STAILQ_INIT(&control->commands);
	control->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	control->timer = evtimer_new(loop, on_timer, control);
	control->events_waiting =
		event_new(loop, control->wake_fd, EV_READ | EV_PERSIST, on_events, control);
	if (control->wake_fd < 0 || !control->timer || !control->events_waiting ||
	    event_add(control->events_waiting, NULL) != 0)
		return error_set(err, "cannot start the manager: %m");
	if (!topology_manager_is_here(topology))
		return true;
	control->manager = manager_create(topology, &io, err);
	return control->manager != NULL;
}

struct control_channel *control_channel_create(struct event_base *loop, struct running *running,
					       struct error *err)
{
	unsigned worker_count = running->shard_count;
	struct control_channel *control =
		calloc(1, sizeof(*control) + worker_count * sizeof(control->rings[0]));

	if (!control) {
		error_format(err, "out of memory");
		return NULL;
	}
	control->running = running;
	control->worker_count = worker_count;
	if (control_channel_init(control, loop, running->topology, err))
		return control;
	control_channel_destroy(control);
	return NULL;
}

void control_channel_destroy(struct control_channel *control)
{
	if (control->manager)
		manager_destroy(control->manager);
	if (control->timer)
		event_free(control->timer);
	if (control->events_waiting)
		event_free(control->events_waiting);
	close(control->wake_fd);
	free(control);
}
