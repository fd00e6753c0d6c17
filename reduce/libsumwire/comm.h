/*
 * A communicator: one member, its netdev, and the rule for which thread moves them.
 *
 * A thread that waits for a call is the poller: it makes the progress itself, and any other that
 * waits meanwhile sleeps until its own call is done or the poller leaves. With no poller, the
 * service thread (service.h) takes over: at once if calls are unfinished, and otherwise after
 * standing by for some milliseconds, so that back-to-back calls never wake it. With a window it
 * stands by only briefly.
 *
 * Functions here need the communicator's lock unless they say otherwise.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "reduce/libsumwire/include/sumwire.h"
#include "reduce/libsumwire/netdev/netdev.h"
#include "reduce/rank/member.h"

/* The options that concern waiting. */
struct comm_waiting {
	void (*callback)(void *context);
	void *context;
};

struct sumwire_comm {
	struct member_config config;
	struct comm_waiting waiting;
	bool inherited; /* this process is a forked child, and leaves the rest alone */
	int done_fd;    /* readable while `uncollected` is not empty */
	int wake_fd;    /* wakes a sleeping poller */
	int service_fd; /* wakes the service thread, which owns it */

	pthread_mutex_t lock;
	pthread_cond_t changed; /* a call is done, or the poller has left */
	struct netdev *netdev;
	struct member *member;
	uint64_t deadline_ns;      /* of the member's next step; 0 after any call to it */
	uint64_t left_ns;          /* when the last poller left */
	bool tells_fallback;       /* on standard error, when it comes */
	const char *told_fallback; /* the multimem job's may be followed by the first job's */
	bool aborted;              /* by the user */
	unsigned unfinished;
	unsigned watched_calls; /* made while the service thread was watching */
	/* The asynchronous ones that are unfinished, and then uncollected. */
	TAILQ_HEAD(request_list, sumwire_request) started, uncollected;
	TAILQ_HEAD(, sumwire_window) windows;
	struct sumwire_stats stats;

	/* The service thread uses these without the lock, so as never to queue behind a poller. */
	atomic_bool has_poller, has_windows;
	atomic_bool asleep;               /* the poller is, on descriptors */
	atomic_bool watched;              /* it sleeps on the netdev's descriptors */
	_Atomic uint64_t visit_ns;        /* when it comes by anyway */
	struct pollfd polled[NETDEV_FDS]; /* its own: those descriptors, and their events */
};

typedef bool comm_condition(const struct sumwire_comm *comm, const void *argument);

/* Returns once `reached` holds. The member's own deadlines see to it that it will. */
void comm_wait(struct sumwire_comm *comm, comm_condition *reached, const void *argument);

/* Receives and sends what is due, without waiting, and sees to it that someone carries on. */
void comm_push(struct sumwire_comm *comm);

/* Nothing more will be sent or received. */
bool comm_is_over(const struct sumwire_comm *comm);

/* For the service thread, without the lock. It may change `watched`. Returns when to come again. */
uint64_t comm_serve(struct sumwire_comm *comm, uint64_t now_ns);

/* Closes the netdev and every descriptor. Without the lock, when no other thread can enter. */
void comm_detach(struct sumwire_comm *comm);
