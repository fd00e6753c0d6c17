#include "control/manager/job.h"

#include <stdarg.h>
#include <stdio.h>

#include "control/manager/directory.h"
#include "control/manager/forming.h"
#include "control/manager/history.h"
#include "control/manager/install.h"
#include "control/manager/isolation.h"
#include "control/manager/liveness.h"
#include "control/manager/notify.h"
#include "control/manager/path_version.h"

/* After this, the commands or their answers count as lost, and the ranks join again. */
#define INSTALL_TIMEOUT_NS NS_PER_S
/* Two tenants that start jobs of one name and id together look like one launch for a moment. */
#define SPLIT_GRACE_NS NS_PER_S

static void enter_forming(struct manager *manager, struct job *job)
{
	if (job->phase != JOB_FORMING)
		install_abort(manager, job);
	job->phase = JOB_FORMING;
}

static void enter_preparing(struct manager *manager, struct job *job, uint64_t now_ns)
{
	job->phase = JOB_PREPARING;
	job->install_ns = now_ns + INSTALL_TIMEOUT_NS;
	if (!install_prepare(manager, job))
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "the manager is out of memory");
}

static void enter_committing(struct manager *manager, struct job *job, uint64_t now_ns)
{
	job->phase = JOB_COMMITTING;
	if (!install_commit(manager, job))
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "the manager is out of memory");
}

static void enter_running(struct manager *manager, struct job *job)
{
	job->phase = JOB_RUNNING;
	history_job_runs(manager, job);
	notify_all(manager, job, WIRE_WELCOME);
}

void job_end(struct manager *manager, struct job *job, uint64_t now_ns, enum wire_fault fault,
	     const char *format, ...)
{
	va_list args;

	if (job->phase == JOB_ENDED)
		return;
	va_start(args, format);
	vsnprintf(job->cause, sizeof(job->cause), format, args);
	va_end(args);
	enter_forming(manager, job);
	job->reservation = NULL;
	job->phase = JOB_ENDED;
	job->fault = fault;
	job->ended_ns = now_ns;
	history_job_ended(manager, job);
	plan_free(&job->plan);
	/* A fault is kept longer, since a rank that is stopped asks for it late. */
	job->forget_ns = now_ns + (fault ? liveness_timeout_ns(job) : LEASE_NS);
	notify_all(manager, job, fault ? WIRE_FAULT : WIRE_CLOSED);
	job_schedule(manager, job);
}

void job_delete(struct manager *manager, struct job *job, uint64_t now_ns)
{
	job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "it was deleted by the operator");
	history_forget(manager, job);
}

void job_try_start(struct manager *manager, struct job *job, uint64_t now_ns)
{
	struct error err;

	switch (forming_complete(manager, job, &err)) {
	case FORMING_WAITS:
		break;
	case FORMING_READY:
		if (job->plan.lanes)
			enter_preparing(manager, job, now_ns);
		else
			enter_running(manager, job);
		break;
	case FORMING_MEMBER_GONE:
		job_end(manager, job, now_ns, WIRE_FAULT_PEER, "%s", err.text);
		break;
	case FORMING_MISMATCH:
		job_end(manager, job, now_ns, WIRE_FAULT_MISMATCH, "%s", err.text);
		break;
	case FORMING_REFUSED:
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "%s", err.text);
		break;
	}
}

void job_switch_answered(struct manager *manager, struct job *job, const struct node_event *event,
			 uint64_t now_ns)
{
	if (event->kind == EVENT_REFUSED && job->phase == JOB_COMMITTING) {
		/* The switch has restarted since it prepared, and has not said so yet. */
		enter_forming(manager, job);
	} else if (event->kind == EVENT_REFUSED) {
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "%s refused it: %s",
			manager->topology->nodes[event->node].name, event->refusal.text);
	} else if (event->kind == EVENT_PREPARED) {
		if (job->phase == JOB_PREPARING && install_note_answer(job, event->node))
			enter_committing(manager, job, now_ns);
	} else if (job->phase == JOB_COMMITTING && install_note_answer(job, event->node)) {
		enter_running(manager, job);
	}
}

void job_restart(struct manager *manager, struct job *job)
{
	if (job->phase == JOB_RUNNING)
		notify_all(manager, job, WIRE_REJOIN);
	enter_forming(manager, job);
}

static bool has_gone_member(const struct job *job)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (job->members[rank].gone)
			return true;
	return false;
}

void job_replace_tree(struct manager *manager, struct job *job)
{
	if (job->phase != JOB_RUNNING || !has_gone_member(job))
		job_restart(manager, job);
}

/* While ranks are cut off no other plan would work, so the tree stays until a link comes back. */
static bool should_restart(const struct manager *manager, struct job *job)
{
	job->path_is_outdated = false;
	return forming_check_placement(manager, job) ||
	       (!job->outage[0] && path_version_is_outdated(manager, job));
}

void job_review(struct manager *manager, struct job *job, uint64_t now_ns)
{
	bool had_outage = job->outage[0], all_joined = true;

	for (unsigned rank = 0; rank < job->size; rank++)
		all_joined &= job->members[rank].attempt > 0;
	if (job->phase == JOB_FORMING) {
		if (all_joined)
			forming_check_placement(manager, job);
		job_try_start(manager, job, now_ns);
	} else if (should_restart(manager, job) && !has_gone_member(job)) {
		job_restart(manager, job);
	} else if ((job->outage[0] || had_outage || manager->routing.health.small_mtu_count) &&
		   job->phase == JOB_RUNNING) {
		notify_all(manager, job, WIRE_LEASE);
	}
}

void job_reconfigure(struct manager *manager, struct job *job, uint64_t now_ns)
{
	struct error err;

	if (!isolation_review(manager->topology, job, &err))
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "the configuration changed: %s",
			err.text);
	else if (job->phase == JOB_RUNNING && manager->topology->vlan_count)
		directory_send(manager, job);
}

void job_end_if_split(struct manager *manager, struct job *job, uint64_t now_ns)
{
	struct job *part;
	struct error why;

	if (now_ns < job->joined_ns + SPLIT_GRACE_NS)
		return;
	TAILQ_FOREACH(part, &manager->jobs, entry)
		if (isolation_is_part(job, part) && now_ns < part->joined_ns + SPLIT_GRACE_NS)
			return;
	if (!isolation_is_split(manager, job, &why))
		return;
	TAILQ_FOREACH(part, &manager->jobs, entry)
		if (isolation_is_part(job, part))
			job_end(manager, part, now_ns, WIRE_FAULT_REFUSED, "%s", why.text);
}

void job_end_if_done(struct manager *manager, struct job *job, uint64_t now_ns)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (!job->members[rank].done)
			return;
	job_end(manager, job, now_ns, WIRE_FAULT_NONE, "closed");
}

void job_member_closing(struct manager *manager, struct job *job, uint16_t rank, uint64_t now_ns)
{
	unsigned closing = 0;

	if (job->members[rank].closing)
		return;
	job->members[rank].closing = job->members[rank].done = true;
	for (unsigned i = 0; i < job->size; i++)
		closing += job->members[i].closing;
	job_end_if_done(manager, job, now_ns);
	/* The lease tells the others that a call beyond this rank's last will never end. */
	if (closing == 1 && job->phase == JOB_RUNNING)
		notify_all(manager, job, WIRE_LEASE);
}

void job_member_lost(struct manager *manager, struct job *job, uint16_t rank, const char *how,
		     uint64_t now_ns)
{
	struct job_member *member = &job->members[rank];
	bool anyone_left = false;

	member->gone = true;
	for (unsigned i = 0; i < job->size; i++)
		anyone_left |= member_is_present(&job->members[i]);
	/* With no member left to check, a forming job would keep its name for ever. */
	if (!member->closing || !anyone_left)
		job_end(manager, job, now_ns, WIRE_FAULT_PEER, "rank %u (%s) %s", rank,
			member->host, how);
}

static void check_leases(struct manager *manager, struct job *job, uint64_t now_ns)
{
	char how[64 + WIRE_TEXT_SIZE];

	for (unsigned rank = 0; job_is_live(job) && rank < job->size; rank++) {
		if (liveness_check(manager, job, rank, now_ns))
			continue;
		snprintf(how, sizeof(how), "let its lease run out: %s",
			 job->outage[0] ? job->outage : "it died, is stopped or is cut off");
		job_member_lost(manager, job, rank, how, now_ns);
	}
}

/* If its ranks ever come back, they join again. */
static void forget(struct manager *manager, struct job *job)
{
	history_job_forgotten(manager, job);
	enter_forming(manager, job);
	job_destroy(manager, job);
}

bool job_free_name(struct manager *manager, const struct tenant *tenant, const char *name)
{
	struct job *holder = job_find_live(manager, tenant, name);

	if (holder && !liveness_all_are_silent(holder, LEASE_NS))
		return false;
	if (holder)
		forget(manager, holder);
	return true;
}

void job_expire(struct manager *manager, struct job *job, uint64_t now_ns)
{
	if (!job_is_live(job)) {
		job_destroy(manager, job);
		return;
	}
	if (job_is_installing(job) && job->install_ns <= now_ns)
		enter_forming(manager, job);
	check_leases(manager, job, now_ns);
	if (job_is_live(job) && liveness_all_are_silent(job, liveness_timeout_ns(job)))
		forget(manager, job);
	else
		job_schedule(manager, job);
}
