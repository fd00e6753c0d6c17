#include "reduce/libsumwire/comm.h"

#include <sched.h>

#include "reduce/libsumwire/descriptor.h"

/* Waking costs tens of microseconds, so a poller yields for about as long before it sleeps. */
#define YIELD_NS (100 * NS_PER_US)
/* About what a switch takes to answer. */
#define SPIN_NS (4 * NS_PER_US)
/* Far below a lease, and long enough that the service thread's visits cost nothing. */
#define STANDBY_NS (10 * NS_PER_MS)
/* With a window, other ranks wait for this one whenever neither thread serves it. */
#define WINDOW_STANDBY_NS (200 * NS_PER_US)
#define WATCHED_CALLS_MAX 16
#define CALLBACK_NS NS_PER_MS

struct arrival {
	struct sumwire_comm *comm;
	uint64_t now_ns;
	bool any;
};

static void deliver(void *context, const void *datagram, size_t length, unsigned marks,
		    const struct wire_endpoint *from)
{
	struct arrival *arrival = context;
	struct sumwire_comm *comm = arrival->comm;

	arrival->any = true;
	comm->stats.rx_frames++;
	comm->stats.rx_bytes += NETDEV_HEADER_BYTES + length;
	member_receive(comm->member, datagram, length, marks, from, arrival->now_ns);
}

static void step(struct sumwire_comm *comm, uint64_t now_ns)
{
	struct netdev *netdev = comm->netdev;

	netdev->burst_bytes = 0;
	comm->deadline_ns = member_step(comm->member, now_ns);
	if (netdev_burst_is_over(netdev))
		comm->deadline_ns = 0;
	netdev->rx_wanted = member_expected(comm->member);
	netdev->ops->flush(netdev);
}

/* Returns whether anything arrived, or more is ready to be sent. */
static bool progress(struct sumwire_comm *comm, uint64_t now_ns)
{
	struct netdev *netdev = comm->netdev;
	struct arrival arrival = {.comm = comm, .now_ns = now_ns};

	netdev->ops->receive(netdev, deliver, &arrival);
	if (arrival.any || now_ns >= comm->deadline_ns)
		step(comm, now_ns);
	return arrival.any || comm->deadline_ns == 0;
}

bool comm_is_over(const struct sumwire_comm *comm)
{
	return member_state(comm->member) == MEMBER_CLOSED;
}

static void poller_yield(struct sumwire_comm *comm)
{
	pthread_mutex_unlock(&comm->lock);
	sched_yield();
	pthread_mutex_lock(&comm->lock);
}

static void poller_call_back(struct sumwire_comm *comm)
{
	pthread_mutex_unlock(&comm->lock);
	comm->waiting.callback(comm->waiting.context);
	pthread_mutex_lock(&comm->lock);
}

static void poller_sleep(struct sumwire_comm *comm, uint64_t until_ns)
{
	struct netdev *netdev = comm->netdev;
	uint64_t deadline_ns = MIN(comm->deadline_ns, until_ns);
	struct pollfd fds[NETDEV_FDS + 1];
	struct pollfd *wake = &fds[NETDEV_FDS];

	if (!netdev->ops->arm(netdev))
		return;
	memcpy(fds, netdev->fds, sizeof(netdev->fds));
	*wake = (struct pollfd){.fd = comm->wake_fd, .events = POLLIN};
	comm->asleep = true;
	pthread_mutex_unlock(&comm->lock);
	descriptor_poll(fds, ARRAY_SIZE(fds), deadline_ns);
	pthread_mutex_lock(&comm->lock);
	comm->asleep = false;
	if (wake->revents)
		descriptor_clear(wake->fd);
	netdev->ops->polled(netdev, fds);
}

/*
 * It spins for SPIN_NS after its first yield. On a shared CPU the result is then about to arrive,
 * and a second yield would wait behind every other rank.
 */
static void poll_until(struct sumwire_comm *comm, comm_condition *reached, const void *argument)
{
	uint64_t now_ns = clock_now_ns(), busy_ns = now_ns, spin_end_ns = 0;
	uint64_t callback_ns = comm->waiting.callback ? now_ns + CALLBACK_NS : TIME_NEVER;

	for (;; now_ns = clock_now_ns()) {
		if (progress(comm, now_ns)) {
			busy_ns = now_ns;
			spin_end_ns = 0;
		}
		if (reached(comm, argument))
			break;
		if (now_ns < spin_end_ns)
			continue;
		if (now_ns >= callback_ns) {
			poller_call_back(comm);
			callback_ns = clock_now_ns() + CALLBACK_NS;
		} else if (now_ns - busy_ns < YIELD_NS) {
			poller_yield(comm);
			spin_end_ns = spin_end_ns ? spin_end_ns : clock_now_ns() + SPIN_NS;
		} else {
			poller_sleep(comm, callback_ns);
		}
	}
	comm->left_ns = now_ns;
}

/* While a poller sleeps the service thread comes seldom, so that an idle process stays idle. */
static uint64_t standby_ns(const struct sumwire_comm *comm)
{
	return comm->has_windows && !comm->asleep ? WINDOW_STANDBY_NS : STANDBY_NS;
}

static bool comes_back_soon(const struct sumwire_comm *comm)
{
	return !comm->has_windows || comm->visit_ns <= clock_now_ns() + WINDOW_STANDBY_NS;
}

/*
 * Wakes the service thread only if it would otherwise come too late, or should stand by. A thread
 * that watches is woken inside the kernel by every packet that a poller then takes first, and never
 * returns to learn that it is not needed.
 */
static void hand_over(struct sumwire_comm *comm)
{
	struct netdev *netdev = comm->netdev;
	bool in_time = comm->watched
			       ? netdev->ops->arm(netdev) && comm->visit_ns <= comm->deadline_ns
			       : comm->unfinished == 0 && comes_back_soon(comm);

	if (!in_time || (comm->watched && ++comm->watched_calls % WATCHED_CALLS_MAX == 0)) {
		comm->visit_ns = 0;
		descriptor_signal(comm->service_fd);
	}
}

void comm_push(struct sumwire_comm *comm)
{
	progress(comm, clock_now_ns());
	if (!comm->has_poller)
		hand_over(comm);
	else if (comm->asleep)
		descriptor_signal(comm->wake_fd);
}

void comm_wait(struct sumwire_comm *comm, comm_condition *reached, const void *argument)
{
	if (comm->has_poller)
		comm_push(comm);
	while (comm->has_poller && !reached(comm, argument))
		pthread_cond_wait(&comm->changed, &comm->lock);
	if (reached(comm, argument))
		return;
	comm->has_poller = true;
	poll_until(comm, reached, argument);
	comm->has_poller = false;
	pthread_cond_broadcast(&comm->changed);
	hand_over(comm);
}

static void serve_locked(struct sumwire_comm *comm)
{
	struct netdev *netdev = comm->netdev;
	uint64_t now_ns = clock_now_ns();

	if (comm->has_poller ||
	    (comm->unfinished == 0 && !comm->has_windows && now_ns < comm->left_ns + STANDBY_NS))
		return;
	netdev->ops->polled(netdev, comm->polled);
	progress(comm, now_ns);
	comm->watched = !comm_is_over(comm);
	if (comm->watched)
		comm->visit_ns = netdev->ops->arm(netdev) ? comm->deadline_ns : 0;
	else
		comm->visit_ns = TIME_NEVER;
}

uint64_t comm_serve(struct sumwire_comm *comm, uint64_t now_ns)
{
	bool due = now_ns >= comm->visit_ns;

	for (unsigned i = 0; i < NETDEV_FDS; i++)
		due |= comm->polled[i].revents != 0;
	if (due) {
		/*
		 * Stand by first: a poller that leaves after the test below then sees that we do.
		 */
		comm->watched = false;
		comm->visit_ns = now_ns + standby_ns(comm);
		if (!comm->has_poller) {
			pthread_mutex_lock(&comm->lock);
			serve_locked(comm);
			pthread_mutex_unlock(&comm->lock);
		}
		for (unsigned i = 0; i < NETDEV_FDS; i++)
			comm->polled[i].revents = 0;
	}
	return comm->visit_ns;
}

void comm_detach(struct sumwire_comm *comm)
{
	if (comm->netdev)
		comm->netdev->ops->close(comm->netdev);
	comm->netdev = NULL;
	descriptor_close(&comm->done_fd);
	descriptor_close(&comm->wake_fd);
}
