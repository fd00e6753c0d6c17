#include "control/manager/history.h"

#include <stdio.h>

#include "base/rng.h"

#define SWITCHES_NAMED 8

#define log_job(manager, job, format, ...) \
	manager_log(&(manager)->io, LOG_KIND_JOB, tenant_path(&(job)->tenant, (job)->name).text, \
		    "job %s " format, tenant_path(&(job)->tenant, (job)->name).text, __VA_ARGS__)

/* "leaf1, leaf2, spine1" */
static struct error list_switches(const struct manager *manager, const struct job *job)
{
	struct error list = {""};
	unsigned count = 0;

	for (uint32_t node = 0; node < job->plan.switch_count; node++) {
		size_t length = strlen(list.text);

		if (job_uses_switch(job, node) && count++ < SWITCHES_NAMED)
			text_format(list.text + length, sizeof(list.text) - length, "%s%s",
				    length ? ", " : "", manager->topology->nodes[node].name);
	}
	if (count > SWITCHES_NAMED)
		text_format(list.text + strlen(list.text), sizeof(list.text) - strlen(list.text),
			    " and %u more", count - SWITCHES_NAMED);
	return list;
}

/* Never 0. */
static uint64_t hash_placement(const struct job *job)
{
	uint64_t hash = 1;

	for (uint32_t node = 0; node < job->plan.switch_count; node++)
		hash = job_uses_switch(job, node) ? hash_add(hash, node) : hash;
	return hash | 1;
}

void history_job_runs(struct manager *manager, struct job *job)
{
	uint64_t before = job->placement;
	const char *ranks = job->size == 1 ? "rank" : "ranks";

	if (!manager->io.log)
		return;
	job->placement = hash_placement(job);
	if (!before && job->plan.lanes)
		log_job(manager, job, "has started with %u %s, in a tree of %u lanes on %s",
			job->size, ranks, job->plan.lanes, list_switches(manager, job).text);
	else if (!before)
		log_job(manager, job, "has started with %u %s, on the hosts%s%s", job->size, ranks,
			job->fell_back ? ": " : "", job->fell_back ? job->cause : "");
	else if (job->plan.lanes)
		log_job(manager, job, "has %s %s",
			before == job->placement ? "its tree again, on" : "moved its tree to",
			list_switches(manager, job).text);
	else if (before != job->placement)
		log_job(manager, job, "has fallen back to the hosts: %s", job->cause);
}

void history_drop(struct manager *manager, struct job *failure)
{
	TAILQ_REMOVE(&manager->failures, failure, entry);
	manager->failure_count--;
	job_free(failure);
}

/* A copy with only what a view reads. Without memory, nothing is kept. */
static void keep(struct manager *manager, struct job *job)
{
	struct job *kept = malloc(sizeof(*kept));
	struct job_member *members = calloc(job->size, sizeof(*members));

	if (!kept || !members) {
		free(kept);
		free(members);
		return;
	}
	for (unsigned rank = 0; rank < job->size; rank++) {
		members[rank] = job->members[rank];
		members[rank].positions = NULL;
	}
	*kept = *job;
	kept->members = members;
	kept->places = NULL;
	kept->pending = NULL;
	job->plan = (struct plan){0};
	job->fold_order = NULL;
	if (manager->failure_count == FAILURES_MAX)
		history_drop(manager, TAILQ_FIRST(&manager->failures));
	TAILQ_INSERT_TAIL(&manager->failures, kept, entry);
	manager->failure_count++;
}

void history_forget(struct manager *manager, const struct job *job)
{
	struct job *failure;

	TAILQ_FOREACH(failure, &manager->failures, entry)
		if (job_has_name(failure, &job->tenant, job->name))
			break;
	if (failure)
		history_drop(manager, failure);
}

void history_job_ended(struct manager *manager, struct job *job)
{
	if (job->fault)
		log_job(manager, job, "has failed: %s", job->cause);
	else
		log_job(manager, job, "has ended: %s", "all its ranks are done");
	history_forget(manager, job);
	if (job->fault && job->members)
		keep(manager, job);
}

void history_job_forgotten(struct manager *manager, const struct job *job)
{
	log_job(manager, job, "has been removed: %s", "all its ranks are silent");
}
