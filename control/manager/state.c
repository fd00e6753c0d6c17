#include "control/manager/state.h"

#include <stdlib.h>

/* The job that ended first, else the oldest that has only handed out its ticket, else NULL. */
static struct job *find_evictable(const struct manager *manager)
{
	struct job *job, *ended = NULL, *empty = NULL;

	TAILQ_FOREACH(job, &manager->jobs, entry) {
		if (job->phase == JOB_ENDED && (!ended || job->ended_ns < ended->ended_ns))
			ended = job;
		else if (!job->members && !empty)
			empty = job;
	}
	return ended ?: empty;
}

struct job *job_create(struct manager *manager, const struct tenant *tenant, const char *name,
		       uint64_t id, uint64_t now_ns, struct error *err)
{
	struct job *job;

	if (manager->job_count == MAX(JOBS_MAX, manager->jobs_allowed)) {
		job = find_evictable(manager);
		if (!job) {
			error_format(err,
				     "the manager is at its limit of %d jobs; wait for one to end, "
				     "or end one with `sumwire tree delete`",
				     JOBS_MAX);
			return NULL;
		}
		job_destroy(manager, job);
	}
	job = calloc(1, sizeof(*job));
	if (!job) {
		error_format(err, "the manager is out of memory");
		return NULL;
	}
	name_copy(job->name, name);
	job->tenant = *tenant;
	job->id = id;
	job->ticket = manager->io.draw_ticket(manager->io.context, name, id) | 1; /* 0 means none */
	job->forget_ns = now_ns + LEASE_NS;
	TAILQ_INSERT_TAIL(&manager->jobs, job, entry);
	manager->job_count++;
	job_schedule(manager, job);
	return job;
}

void job_destroy(struct manager *manager, struct job *job)
{
	TAILQ_REMOVE(&manager->jobs, job, entry);
	manager->job_count--;
	heap_set(&manager->timers, &job->timer, TIME_NEVER);
	job_free(job);
}

void job_free(struct job *job)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		free(job->members[rank].positions);
	plan_free(&job->plan);
	free(job->fold_order);
	free(job->places);
	free(job->pending);
	free(job->members);
	free(job);
}

struct job *job_find_live(const struct manager *manager, const struct tenant *tenant,
			  const char *name)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job_is_live(job) && job_has_name(job, tenant, name))
			break;
	return job;
}

struct job *job_find_holder(const struct manager *manager, const struct reservation *reservation)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job->reservation == reservation)
			break;
	return job;
}

void job_schedule(struct manager *manager, struct job *job)
{
	uint64_t due_ns = job_is_live(job) ? TIME_NEVER : job->forget_ns;

	for (unsigned rank = 0; job_is_live(job) && rank < job->size; rank++)
		if (member_is_present(&job->members[rank]))
			due_ns = MIN(due_ns, job->members[rank].check_ns);
	heap_set(&manager->timers, &job->timer,
		 job_is_installing(job) ? MIN(due_ns, job->install_ns) : due_ns);
}

struct reservation *reservation_find(const struct manager *manager, const char *name)
{
	struct reservation *reservation;

	TAILQ_FOREACH(reservation, &manager->reservations, entry)
		if (strcmp(reservation->name, name) == 0)
			break;
	return reservation;
}

bool reservation_admits(const struct reservation *reservation, const char *host)
{
	for (uint32_t i = 0; reservation && i < reservation->host_count; i++)
		if (strcmp(reservation->hosts[i], host) == 0)
			return true;
	return !reservation;
}

void reservation_destroy(struct manager *manager, struct reservation *reservation)
{
	TAILQ_REMOVE(&manager->reservations, reservation, entry);
	manager->reservation_count--;
	reservation_free(reservation);
}

void reservation_free(struct reservation *reservation)
{
	plan_free(&reservation->plan);
	free(reservation);
}
