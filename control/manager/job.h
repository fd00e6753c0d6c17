/*
 * The manager's records: a job for each run of ranks that asks for a tree, with a seat for each
 * rank, and reservations made ahead. Private to control/manager.
 */
#pragma once

#include <sys/queue.h>

#include "base/heap.h"
#include "control/manager/manager.h"
#include "control/manager/routing.h"
#include "control/plan/plan.h"

#define LEASE_NS (5 * NS_PER_S)
#define JOBS_MAX 1024
#define RESERVATIONS_MAX 1024

struct seat {
	bool taken;
	bool closing; /* its calls are done, so the others no longer depend on it... */
	bool gone;    /* ...unless they must join again */
	uint64_t nonce;
	uint32_t attempt, spent_attempt; /* its highest, and the last that went into a tree */
	uint64_t finished;               /* once closing: its number of calls */
	uint64_t expires_ns;
	uint32_t node; /* the switch that it last spoke through */
	struct attachment at;
	char host[NAME_SIZE];
	uint16_t mtu, lanes;
	uint8_t wishes;                   /* the flags of its JOIN */
	struct wire_positions *positions; /* NULL until it has been in a tree */
};

enum job_phase {
	JOB_FORMING,
	JOB_PREPARING,
	JOB_COMMITTING,
	JOB_RUNNING,
	JOB_ENDED, /* kept for a lease, to tell stragglers how */
};

struct job {
	TAILQ_ENTRY(job) siblings;
	struct heap_node timer;
	char name[NAME_SIZE];
	uint64_t id, ticket;
	enum job_phase phase;
	/* 0 and NULL until a JOIN shows the ticket: a stale one must not claim the name. */
	uint16_t size;
	struct seat *seats;
	uint64_t forget_ns; /* while it has no seats, and once it has ended */
	struct plan plan;
	struct wire_positions positions; /* no lanes on the ring */
	struct wire_path path;
	uint64_t epoch;
	uint32_t buffers; /* charged to the switch; 0 under a reservation */
	enum wire_fault fault;
	char cause[WIRE_TEXT_SIZE];
};

struct reservation {
	TAILQ_ENTRY(reservation) siblings;
	char name[NAME_SIZE];
	struct plan plan;
	uint32_t buffers, host_count;
	char hosts[][NAME_SIZE];
};

struct manager {
	const struct topology *topology;
	struct manager_io io;
	struct routing routing;
	TAILQ_HEAD(, job) jobs; /* oldest first */
	TAILQ_HEAD(, reservation) reservations;
	uint32_t job_count, reservation_count;
	uint32_t spare_buffers;
	struct heap timers;
};

/* job.c: the records, and telling their ranks. */

/* NULL if every record is in use. */
struct job *job_create(struct manager *manager, const char *name, uint64_t id, uint64_t now_ns);
void job_destroy(struct manager *manager, struct job *job);

static inline bool job_holds_name(const struct job *job)
{
	return job->seats && job->phase != JOB_ENDED;
}

struct job *job_holding(const struct manager *manager, const char *name);
/* Sets its timer. Call it after changing a job. */
void job_schedule(struct manager *manager, struct job *job);

void job_send(struct manager *manager, uint32_t node, const struct attachment *to,
	      const struct wire_message *message);
/* Sends a rank what it needs to know now: WAIT, WELCOME, LEASE, FAULT or CLOSED. */
void job_tell(struct manager *manager, const struct job *job, uint16_t rank, enum wire_type type);
void job_tell_peers(struct manager *manager, const struct job *job, uint16_t rank, uint16_t first);
void job_tell_all(struct manager *manager, const struct job *job, enum wire_type type);

/* Frees the tree and tells every rank; with WIRE_FAULT_NONE, that all have closed. */
void job_end(struct manager *manager, struct job *job, uint64_t now_ns, enum wire_fault fault,
	     const char *format, ...) PRINTF_LIKE(5, 6);
void job_close_seat(struct manager *manager, struct job *job, uint16_t rank, uint64_t finished,
		    uint64_t now_ns);
/* A rank is no longer there. Unless it was closing, that ends the job: "rank 2 (h3) `how`". */
void job_lose_seat(struct manager *manager, struct job *job, uint16_t rank, const char *how,
		   uint64_t now_ns);

/* joining.c: JOIN, RENEW and LEAVE. */

void joining_receive(struct manager *manager, const struct report *report, uint64_t now_ns);

/* install.c: from a job whose ranks are all in to a tree on the switch. */

/* Whether a job that has just been given its size may go on. */
bool install_check_room(const struct manager *manager, const struct job *job, uint16_t lanes,
			struct error *err);
void install_if_ready(struct manager *manager, struct job *job, uint64_t now_ns);
void install_advance(struct manager *manager, struct job *job, const struct report *report,
		     uint64_t now_ns);
/* Takes the job's tree, if it has one, off the switch. The job is forming again. */
void install_undo(struct manager *manager, struct job *job);

/* directory.c: where the ranks are. */

/* Once the plan has its MTU. */
bool directory_publish(struct manager *manager, struct job *job, struct error *err);
void directory_describe(const struct job *job, uint16_t first, struct wire_control *page);

/* reservation.c */

struct reservation *reservation_find(const struct manager *manager, const char *name);
/* Whether a rank on `host` may join the tree `name`. */
bool reservation_admits(const struct manager *manager, const char *name, const char *host);
void reservation_destroy(struct manager *manager, struct reservation *reservation);
