#include "switch/workers/worker.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rte_lcore.h>

#include "dataplane/shard/shard.h"

/*
 * How long it yields before it sleeps: longer than a host takes to answer. A wake-up costs about 30
 * us.
 */
#define YIELD_NS (150 * NS_PER_US)
/* A deadline closer than this is not worth sleeping for. */
#define SLEEP_MIN_NS (50 * NS_PER_US)
/* How often a busy worker checks its descriptors. */
#define EVENTS_PERIOD_NS (50 * NS_PER_US)
/* The longest sleep while a queue has no way to wake the worker. */
#define POLL_PERIOD_MAX_NS NS_PER_MS
/* This many empty polls cost about as much as one kick. */
#define IDLE_POLLS_MAX 256

struct call {
	worker_function *function;
	void *argument;
};

struct worker {
	struct fabric *fabric;
	struct shard *shard; /* or NULL */
	struct worker *const *peers;
	TAILQ_HEAD(, device_queue) queues; /* those that it polls */
	TAILQ_HEAD(, device_queue) idle;   /* not polled until their next event */
	uint64_t now_ns, deadline_ns;
	uint64_t active_ns, events_ns; /* the last work, and the last epoll_wait */
	unsigned busy_queues;          /* of WAKE_BUSY */
	bool had_backpressure;         /* so some queues were not polled */
	bool stopping;
	int epoll_fd;
	pthread_t thread;

	/* What other threads read, in a cache line of its own. */
	alignas(RTE_CACHE_LINE_SIZE) int wake_fd;
	_Atomic bool is_asleep;
	_Atomic(const struct call *) call;
	sem_t call_done;
};

/*
 * No wake-up is lost: we publish, then read `is_asleep`; the peer sets that, then reads the rings.
 */
static void wake_peers(const struct worker *worker, uint32_t peers)
{
	atomic_thread_fence(memory_order_seq_cst);
	for (; peers; peers &= peers - 1) {
		struct worker *peer = worker->peers[__builtin_ctz(peers)];

		if (atomic_load_explicit(&peer->is_asleep, memory_order_relaxed) &&
		    atomic_exchange(&peer->is_asleep, false))
			eventfd_write(peer->wake_fd, 1);
	}
}

/* Call after any change to the fabric. */
static void run_fabric(struct worker *worker)
{
	uint32_t peers;

	worker->deadline_ns = fabric_advance(worker->fabric, worker->now_ns);
	if (worker->shard && (peers = shard_publish(worker->shard)))
		wake_peers(worker, peers);
}

static void advance(struct worker *worker)
{
	worker->now_ns = clock_now_ns();
	run_fabric(worker);
}

static bool has_backpressure(const struct worker *worker)
{
	return worker->shard && shards_are_backed_up(worker->shard);
}

/* Handoffs go before new frames, up to a limit so that they starve nothing. */
static bool take_handoffs(struct worker *worker)
{
	unsigned bursts = 0;

	while (worker->shard && bursts < SHARD_BACKLOG_MAX / FRAME_BURST &&
	       fabric_take_handoffs(worker->fabric, worker->now_ns)) {
		advance(worker);
		bursts++;
	}
	return bursts > 0;
}

static void wake_queue(struct worker *worker, struct device_queue *queue)
{
	queue->drained = false;
	queue->idle_polls = 0;
	if (!queue->is_idle)
		return;
	queue->is_idle = false;
	TAILQ_REMOVE(&worker->idle, queue, entry);
	TAILQ_INSERT_TAIL(&worker->queues, queue, entry);
	if (queue->ops->wake == WAKE_KICK)
		queue->ops->ask_for_kicks(queue, false);
}

void worker_device_removed(struct device_queue *queue)
{
	queue->is_removed = true;
	wake_queue(queue->reader, queue);
}

/* Events are edge-triggered, so a queue under backpressure raises no more of them. */
static void read_events(struct worker *worker)
{
	struct epoll_event events[64];
	int count = epoll_wait(worker->epoll_fd, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		struct device_queue *queue = events[i].data.ptr;

		if (queue)
			wake_queue(worker, queue);
	}
	worker->events_ns = worker->now_ns;
}

static bool serve_call(struct worker *worker)
{
	const struct call *call = atomic_load_explicit(&worker->call, memory_order_acquire);

	if (!call)
		return false;
	call->function(worker->fabric, call->argument, worker->now_ns);
	atomic_store_explicit(&worker->call, NULL, memory_order_relaxed);
	sem_post(&worker->call_done);
	advance(worker);
	return true;
}

static void take_down(struct worker *worker, struct device_queue *queue)
{
	queue->is_removed = false;
	access_port_take_down(queue->rx_access, worker->now_ns);
	advance(worker);
}

/* Returns whether there was anything to do. */
static bool poll_queue(struct worker *worker, struct device_queue *queue)
{
	struct rte_mbuf *frames[DEVICE_RECEIVE_MAX];
	unsigned count;

	if (unlikely(queue->is_removed)) {
		take_down(worker, queue);
		return true;
	}
	if (queue->drained || !access_port_has_room(queue->rx_access))
		return false;
	count = queue->ops->receive(queue, frames);
	if (count == 0)
		return queue->ops->wake == WAKE_READABLE && !queue->drained;
	atomic_store_explicit(&queue->rx_frames,
			      atomic_load_explicit(&queue->rx_frames, memory_order_relaxed) + count,
			      memory_order_relaxed);
	/* We may have been off the CPU, and a link must not start on a frame before it came. */
	advance(worker);
	for (unsigned done = 0; done < count; done += FRAME_BURST) {
		fabric_receive(worker->fabric, queue->rx_access, frames + done,
			       MIN(count - done, FRAME_BURST), worker->now_ns);
		run_fabric(worker);
	}
	return true;
}

/* For a queue whose poll was empty. Returns whether frames arrived after all. */
static bool try_idling(struct worker *worker, struct device_queue *queue)
{
	if (!queue->drained || queue->is_removed) {
		if (queue->ops->wake != WAKE_KICK || ++queue->idle_polls < IDLE_POLLS_MAX ||
		    !access_port_has_room(queue->rx_access))
			return false;
		queue->ops->ask_for_kicks(queue, true);
		atomic_thread_fence(memory_order_seq_cst); /* as before sleeping */
		if (poll_queue(worker, queue)) {
			queue->ops->ask_for_kicks(queue, false);
			return true;
		}
	}
	queue->is_idle = true;
	TAILQ_REMOVE(&worker->queues, queue, entry);
	TAILQ_INSERT_TAIL(&worker->idle, queue, entry);
	return false;
}

/* Round robin: a queue that had frames goes to the back, so that an uplink is shared fairly. */
static bool poll_queues(struct worker *worker)
{
	TAILQ_HEAD(, device_queue) served = TAILQ_HEAD_INITIALIZER(served);
	struct device_queue *next;
	bool busy;

	worker->had_backpressure = false;
	for (struct device_queue *queue = TAILQ_FIRST(&worker->queues); queue; queue = next) {
		next = TAILQ_NEXT(queue, entry);
		if (unlikely(has_backpressure(worker))) {
			worker->had_backpressure = true;
			break;
		}
		if (poll_queue(worker, queue) || try_idling(worker, queue)) {
			queue->idle_polls = 0;
			TAILQ_REMOVE(&worker->queues, queue, entry);
			TAILQ_INSERT_TAIL(&served, queue, entry);
		}
	}
	busy = !TAILQ_EMPTY(&served);
	TAILQ_CONCAT(&worker->queues, &served, entry);
	return busy;
}

static void ask_for_kicks(struct worker *worker, bool wanted)
{
	struct device_queue *queue;

	TAILQ_FOREACH(queue, &worker->queues, entry) {
		if (queue->ops->wake == WAKE_KICK)
			queue->ops->ask_for_kicks(queue,
						  wanted && access_port_has_room(queue->rx_access));
	}
}

static uint64_t wake_time_ns(const struct worker *worker)
{
	const struct device_queue *queue;
	uint64_t period_ns = MIN((worker->now_ns - worker->active_ns) / 4, POLL_PERIOD_MAX_NS);

	TAILQ_FOREACH(queue, &worker->queues, entry) {
		if (queue->ops->wake == WAKE_TIMER)
			return MIN(worker->deadline_ns, worker->now_ns + period_ns);
	}
	return worker->deadline_ns;
}

/* epoll_wait counts in milliseconds, so the wait is ppoll's. */
static void wait_until(struct worker *worker, uint64_t time_ns)
{
	struct pollfd events = {.fd = worker->epoll_fd, .events = POLLIN};
	uint64_t now_ns = clock_now_ns();
	struct timespec timeout = clock_timespec(time_ns - MIN(now_ns, time_ns));

	if (ppoll(&events, 1, time_ns == TIME_NEVER ? NULL : &timeout, NULL) > 0)
		read_events(worker);
}

static void sleep_unless_raced(struct worker *worker)
{
	ask_for_kicks(worker, true);
	atomic_store_explicit(&worker->is_asleep, true, memory_order_relaxed);
	/* A peer adds a frame, then reads the kick flag; we do the reverse (virtio 1.2, 2.7.13). */
	atomic_thread_fence(memory_order_seq_cst);
	/* A call's kick may be among the events that were read since we last served one. */
	if (take_handoffs(worker) || poll_queues(worker) || worker->had_backpressure ||
	    has_backpressure(worker) || atomic_load(&worker->call))
		worker->active_ns = worker->now_ns;
	else
		wait_until(worker, wake_time_ns(worker));
	atomic_store_explicit(&worker->is_asleep, false, memory_order_relaxed);
	ask_for_kicks(worker, false);
}

static void step(struct worker *worker)
{
	bool busy;

	advance(worker);
	if (worker->now_ns - worker->events_ns >= EVENTS_PERIOD_NS)
		read_events(worker);
	busy = serve_call(worker);
	busy |= take_handoffs(worker);
	busy |= poll_queues(worker);
	if (busy) {
		worker->active_ns = worker->now_ns;
	} else if (worker->busy_queues || worker->now_ns - worker->active_ns < YIELD_NS ||
		   worker->deadline_ns < worker->now_ns + SLEEP_MIN_NS) {
		sched_yield();
		read_events(worker);
	} else {
		sleep_unless_raced(worker);
	}
}

static void *run(void *argument)
{
	struct worker *worker = argument;

	pthread_setname_np(pthread_self(), "sumwired-worker");
	prctl(PR_SET_TIMERSLACK, NS_PER_US);
	if (rte_thread_register() != 0)
		fprintf(stderr, "sumwired: a worker has no lcore, and so no buffer cache; "
				"give the EAL fewer lcores\n");
	while (!worker->stopping)
		step(worker);
	rte_thread_unregister();
	return NULL;
}

void worker_call(struct worker *worker, worker_function *function, void *argument)
{
	const struct call call = {function, argument};

	atomic_store(&worker->call, &call);
	eventfd_write(worker->wake_fd, 1);
	while (sem_wait(&worker->call_done) != 0)
		continue;
}

/* Nobody reads the watched eventfds: with EPOLLET each write is an event, whatever the count. */
bool worker_watch(struct worker *worker, int fd, struct device_queue *queue, struct error *err)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = queue};

	if (epoll_ctl(worker->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
		return error_set(err, "cannot wait for its descriptor: %m");
	return true;
}

void worker_unwatch(struct worker *worker, int fd)
{
	epoll_ctl(worker->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

void worker_add_queue(struct worker *worker, struct device_queue *queue)
{
	queue->drained = false;
	queue->idle_polls = 0;
	worker->busy_queues += queue->ops->wake == WAKE_BUSY;
	TAILQ_INSERT_TAIL(&worker->queues, queue, entry);
}

void worker_remove_queue(struct worker *worker, struct device_queue *queue)
{
	if (queue->is_idle)
		TAILQ_REMOVE(&worker->idle, queue, entry);
	else
		TAILQ_REMOVE(&worker->queues, queue, entry);
	queue->is_idle = false;
	worker->busy_queues -= queue->ops->wake == WAKE_BUSY;
}

void worker_free(struct worker *worker)
{
	close(worker->epoll_fd);
	close(worker->wake_fd);
	sem_destroy(&worker->call_done);
	free(worker);
}

static bool spawn(struct worker *worker, const cpu_set_t *cpus, struct error *err)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	if (cpus)
		pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
	int failure = pthread_create(&worker->thread, &attributes, run, worker);

	pthread_attr_destroy(&attributes);
	return failure == 0 || error_set(err, "%s", strerror(failure));
}

struct worker *worker_start(struct fabric *fabric, struct shard *shard, struct worker *const *peers,
			    const cpu_set_t *cpus, struct error *err)
{
	struct worker *worker = aligned_alloc(alignof(struct worker), sizeof(*worker));

	if (!worker) {
		error_format(err, "out of memory");
		return NULL;
	}
	*worker = (struct worker){
		.fabric = fabric,
		.shard = shard,
		.peers = peers,
		.queues = TAILQ_HEAD_INITIALIZER(worker->queues),
		.idle = TAILQ_HEAD_INITIALIZER(worker->idle),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	sem_init(&worker->call_done, 0, 0);
	if (!worker_watch(worker, worker->wake_fd, NULL, err) || !spawn(worker, cpus, err)) {
		error_prepend(err, "cannot start a worker");
		worker_free(worker);
		return NULL;
	}
	return worker;
}

static void stop(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	struct worker *worker = argument;

	worker->stopping = true;
}

void worker_stop(struct worker *worker)
{
	worker_call(worker, stop, worker);
	pthread_join(worker->thread, NULL);
}
