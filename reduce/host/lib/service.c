#include "reduce/host/lib/service.h"

#include <errno.h>
#include <signal.h>

#include "reduce/host/lib/comm.h"
#include "reduce/host/lib/descriptor.h"

static struct {
	pthread_mutex_t lifetime; /* over adding and removing, which start and join the thread */
	pthread_t thread;
	int wake_fd;

	pthread_mutex_t lock; /* taken after `lifetime`, and before a communicator's */
	struct sumwire_comm *comms[SERVICE_COMMS_MAX];
	unsigned count;
	bool moved; /* `comms` has changed since the thread last looked */
} service = {
	.lifetime = PTHREAD_MUTEX_INITIALIZER,
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.wake_fd = -1,
};

static uint64_t serve_all(struct pollfd *fds)
{
	uint64_t deadline_ns = TIME_NEVER;

	/* These events may be another communicator's. Those that matter will come again. */
	if (service.moved)
		memset(fds, 0, service.count * ATTACHMENT_FDS * sizeof(*fds));
	service.moved = false;
	for (unsigned i = 0; i < service.count; i++) {
		uint64_t visit_ns = comm_serve(service.comms[i], &fds[i * ATTACHMENT_FDS]);

		deadline_ns = MIN(deadline_ns, visit_ns);
	}
	return deadline_ns;
}

static void *run(void *argument UNUSED)
{
	struct pollfd fds[1 + SERVICE_COMMS_MAX * ATTACHMENT_FDS] = {
		{.fd = service.wake_fd, .events = POLLIN},
	};

	pthread_setname_np(pthread_self(), "sumwire");
	pthread_mutex_lock(&service.lock);
	while (service.count > 0) {
		size_t fd_count = 1 + service.count * ATTACHMENT_FDS;
		uint64_t deadline_ns = serve_all(&fds[1]);

		pthread_mutex_unlock(&service.lock);
		descriptor_poll(fds, fd_count, deadline_ns);
		if (fds[0].revents)
			descriptor_clear(fds[0].fd);
		pthread_mutex_lock(&service.lock);
	}
	pthread_mutex_unlock(&service.lock);
	return NULL;
}

static void lock_all(void)
{
	pthread_mutex_lock(&service.lifetime);
	pthread_mutex_lock(&service.lock);
}

static void unlock_all(void)
{
	pthread_mutex_unlock(&service.lock);
	pthread_mutex_unlock(&service.lifetime);
}

/* A child that kept the connections open would make its parent look alive after its death. */
static void after_fork_in_child(void)
{
	for (unsigned i = 0; i < service.count; i++) {
		service.comms[i]->inherited = true;
		comm_detach(service.comms[i]);
	}
	service.count = 0;
	descriptor_close(&service.wake_fd);
	unlock_all();
}

static void watch_forks(void)
{
	pthread_atfork(lock_all, unlock_all, after_fork_in_child);
}

static bool start_thread(struct error *err)
{
	sigset_t all, before;
	int failure;

	if (!descriptor_event(&service.wake_fd, err))
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(&service.thread, NULL, run, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!failure)
		return true;
	descriptor_close(&service.wake_fd);
	errno = failure;
	return error_set(err, "cannot start the background thread: %m");
}

static bool add_locked(struct sumwire_comm *comm, struct error *err)
{
	if (service.count == SERVICE_COMMS_MAX)
		return error_set(err, "a process may have %d communicators open; close one",
				 SERVICE_COMMS_MAX);
	if (service.count == 0 && !start_thread(err))
		return false;
	service.comms[service.count++] = comm;
	service.moved = true;
	service_wake();
	return true;
}

bool service_add(struct sumwire_comm *comm, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool added;

	pthread_once(&once, watch_forks);
	lock_all();
	added = add_locked(comm, err);
	unlock_all();
	return added;
}

void service_remove(struct sumwire_comm *comm)
{
	unsigned at = 0;

	lock_all();
	while (service.comms[at] != comm)
		at++;
	service.comms[at] = service.comms[--service.count];
	service.moved = true;
	service_wake(); /* its poll holds the descriptors open */
	pthread_mutex_unlock(&service.lock);
	if (service.count == 0) {
		pthread_join(service.thread, NULL);
		descriptor_close(&service.wake_fd);
	}
	pthread_mutex_unlock(&service.lifetime);
}

void service_wake(void)
{
	descriptor_signal(service.wake_fd);
}
