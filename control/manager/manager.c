#include "control/manager/manager.h"

#include <math.h>
#include <stdlib.h>

#include "control/manager/directory.h"
#include "control/manager/history.h"
#include "control/manager/job.h"
#include "control/manager/mismatch.h"
#include "control/manager/requests.h"
#include "control/manager/reserve.h"

/* How often a flush is retried while there is no memory for its command. */
#define FLUSH_RETRY_NS (100 * NS_PER_MS)

struct manager *manager_create(const struct topology *topology, const struct manager_io *io,
			       struct error *err)
{
	struct manager *manager = calloc(1, sizeof(*manager));

	if (!manager) {
		error_format(err, "no memory for the manager");
		return NULL;
	}
	manager->topology = topology;
	manager->io = *io;

	TAILQ_INIT(&manager->jobs);
	TAILQ_INIT(&manager->failures);
	TAILQ_INIT(&manager->reservations);
	manager->dirty = calloc(topology->switch_count, sizeof(*manager->dirty));
	if (!manager->dirty || !routing_init(&manager->routing, topology, io)) {
		error_format(err, "no memory for the manager");
		manager_destroy(manager);
		return NULL;
	}
	/* An earlier manager may have left trees that nobody would ever remove. */
	memset(manager->dirty, true, topology->switch_count);
	return manager;
}

void manager_allow_jobs(struct manager *manager, uint32_t count)
{
	manager->jobs_allowed = count;
}

void manager_destroy(struct manager *manager)
{
	if (!manager)
		return;
	while (!TAILQ_EMPTY(&manager->jobs))
		job_destroy(manager, TAILQ_FIRST(&manager->jobs));
	while (!TAILQ_EMPTY(&manager->failures))
		history_drop(manager, TAILQ_FIRST(&manager->failures));
	while (!TAILQ_EMPTY(&manager->reservations))
		reservation_destroy(manager, TAILQ_FIRST(&manager->reservations));
	routing_free(&manager->routing);
	free(manager->dirty);
	free(manager);
}

static struct job *find_epoch(const struct manager *manager, uint64_t epoch)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job->epoch == epoch && job->phase != JOB_FORMING && job->plan.lanes)
			break;
	return job;
}

static void handle_port_removed(struct manager *manager, const struct node_event *event,
				uint64_t now_ns)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry)
		for (unsigned rank = 0; job_is_live(job) && rank < job->size; rank++)
			if (job->members[rank].joined &&
			    job->members[rank].at.node == event->from.node &&
			    job->members[rank].at.port == event->from.port)
				job_member_lost(
					manager, job, rank,
					"is gone: its process ended without closing, or its "
					"port was removed",
					now_ns);
}

void manager_reload_node(struct manager *manager, uint32_t node)
{
	struct job *job;

	manager->routing.outdated = true;
	TAILQ_FOREACH(job, &manager->jobs, entry) {
		if (job_uses_switch(job, node))
			job_replace_tree(manager, job);
		if (job->phase == JOB_RUNNING)
			directory_send_to_node(manager, job, node);
	}
}

static void handle_restart(struct manager *manager, const struct node_event *event)
{
	const char *name = manager->topology->nodes[event->node].name;

	manager_log(&manager->io, LOG_KIND_RESTART, name, "switch %s has restarted", name);
	manager_reload_node(manager, event->node);
}

void manager_reconfigure(struct manager *manager, uint64_t now_ns)
{
	struct job *job;

	manager->routing.outdated = true;
	reservations_update_tenants(manager);
	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job_is_live(job))
			job_reconfigure(manager, job, now_ns);
}

void manager_handle_event(struct manager *manager, const struct node_event *event, uint64_t now_ns)
{
	struct job *job;

	if (event->kind == EVENT_DATAGRAM)
		requests_receive(manager, event, now_ns);
	else if (event->kind == EVENT_PORT_REMOVED)
		handle_port_removed(manager, event, now_ns);
	else if (event->kind == EVENT_RESTARTED)
		handle_restart(manager, event);
	else if (event->kind >= EVENT_FIB_LOADED)
		routing_report(&manager->routing, event);
	else if (!(job = find_epoch(manager, event->epoch)))
		return;
	else if (event->kind == EVENT_MISMATCH)
		job_end(manager, job, now_ns, WIRE_FAULT_MISMATCH, "%s",
			mismatch_describe(event).text);
	else
		job_switch_answered(manager, job, event, now_ns);
}

void manager_mark_dirty(struct manager *manager, uint32_t node)
{
	mark_dirty(manager, node);
}

void manager_flush_switch(struct manager *manager, uint32_t node)
{
	struct node_command *command = node_command_create(COMMAND_ABORT_ALL, node, 0);
	struct job *job;

	if (!command) {
		manager_mark_dirty(manager, node);
		return;
	}
	manager->dirty[node] = false;
	send_to_node(manager, command);
	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job_uses_switch(job, node))
			job_replace_tree(manager, job);
}

static void flush_dirty_switches(struct manager *manager, uint64_t now_ns)
{
	uint32_t switches = manager->topology->switch_count;

	for (uint32_t node = 0; node < switches; node++)
		if (manager->dirty[node])
			manager_flush_switch(manager, node);
	manager->flush_ns =
		memchr(manager->dirty, true, switches) ? now_ns + FLUSH_RETRY_NS : TIME_NEVER;
}

static void review_jobs(struct manager *manager, uint64_t now_ns)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job_is_live(job)) {
			job_review(manager, job, now_ns);
			job_schedule(manager, job);
		}
}

uint64_t manager_step(struct manager *manager, uint64_t now_ns)
{
	struct heap_node *timer;

	if (now_ns >= manager->flush_ns)
		flush_dirty_switches(manager, now_ns);
	if (routing_step(&manager->routing, now_ns))
		review_jobs(manager, now_ns);
	while ((timer = heap_pop(&manager->timers, now_ns)))
		job_expire(manager, CONTAINER_OF(timer, struct job, timer), now_ns);

	uint64_t deadline_ns =
		MIN(heap_deadline(&manager->timers), routing_deadline(&manager->routing));

	return MIN(deadline_ns, MAX(manager->flush_ns, now_ns));
}

json_t *manager_degraded_link(const struct manager *manager, uint32_t link)
{
	static const char *const causes[] = {
		[LINK_SLOW] = "delay", [LINK_LOSSY] = "loss", [LINK_SMALL_MTU] = "mtu"};
	const struct link_health *health = &manager->routing.health;
	const struct link_verdict *verdict = &health->verdicts[link];
	const struct link_quality *quality = &verdict->quality;

	if (!verdict->fault)
		return NULL;
	return json_pack("{s:s, s:s, s:f, s:I, s:i, s:f}", "cause", causes[verdict->fault], "text",
			 link_health_describe(health, link).text, "loss",
			 round(1e4 * quality->loss) / 1e4, "rtt_ns", (json_int_t)quality->rtt_ns,
			 "mtu", quality->mtu ? quality->mtu : manager->topology->mtu, "share",
			 round(100 * health->shares[link]) / 100);
}

bool manager_delete(struct manager *manager, const char *name, uint64_t now_ns, struct error *err)
{
	struct named_tree tree;

	if (!view_find_tree(manager, name, &tree, err))
		return false;
	if (!tree.job && !tree.reservation)
		return error_set(err, "there is no tree \"%s\"; `sumwire tree list` shows them",
				 text_quote_path(name).text);
	if (tree.job && job_is_live(tree.job))
		job_delete(manager, tree.job, now_ns);
	else if (tree.job)
		history_drop(manager, tree.job);
	if (tree.reservation)
		reservation_destroy(manager, tree.reservation);
	return true;
}
