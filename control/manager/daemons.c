#include "control/manager/daemons.h"

#include "control/manager/job.h"
#include "control/manager/liveness.h"
#include "control/manager/notify.h"

/* For the members on a daemon. A `heard_ns` of TIME_NEVER suspends their liveness checks. */
static void update_members(struct manager *manager, uint32_t daemon, uint64_t heard_ns,
			   bool forget_ports)
{
	struct job *job;

	TAILQ_FOREACH(job, &manager->jobs, entry) {
		for (unsigned rank = 0; rank < job->size; rank++) {
			struct job_member *member = &job->members[rank];

			if (!member->joined ||
			    manager->topology->nodes[member->at.node].daemon != daemon)
				continue;
			if (heard_ns == TIME_NEVER)
				member->check_ns = TIME_NEVER;
			else
				liveness_note_heard(member, heard_ns);
			if (forget_ports)
				member->at.port = PORT_UNKNOWN;
		}
		job_schedule(manager, job);
	}
}

void manager_daemon_lost(struct manager *manager, uint32_t daemon)
{
	struct job *job;

	routing_set_unreachable(&manager->routing, daemon, true);
	update_members(manager, daemon, TIME_NEVER, false);
	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job->phase == JOB_RUNNING)
			notify_all(manager, job, WIRE_LEASE);
}

void manager_daemon_connected(struct manager *manager, uint32_t daemon, bool restarted,
			      uint16_t generation, uint64_t now_ns)
{
	struct routing *routing = &manager->routing;

	/* The next generation must differ from any that an earlier manager left there. */
	routing->generation = MAX(routing->generation, generation);
	routing_set_unreachable(routing, daemon, false);
	update_members(manager, daemon, now_ns, restarted);
	for (uint32_t node = 0; node < manager->topology->switch_count; node++) {
		if (manager->topology->nodes[node].daemon != daemon)
			continue;
		manager_flush_switch(manager, node);
		manager_reload_node(manager, node);
	}
}

/* Whether the sender is a member that is back after its daemon restarted, on a new port id. */
static bool is_returning(const struct job *job, const struct wire_control *claim,
			 const struct node_event *event)
{
	if (claim->job != job->id || claim->ticket != job->ticket || claim->rank >= job->size)
		return false;

	const struct job_member *member = &job->members[claim->rank];

	return member->at.port == PORT_UNKNOWN && member->nonce == claim->nonce &&
	       member->at.node == event->from.node &&
	       wire_endpoint_equal(&member->at.endpoint, &event->from.endpoint) &&
	       strcmp(member->host, event->datagram.host) == 0;
}

static void restore_member(struct manager *manager, const struct node_event *event)
{
	struct wire_message message;
	struct job *job;

	if (wire_decode(event->datagram.bytes, event->datagram.length, &message) != WIRE_VALID ||
	    !wire_is_for_manager(message.type))
		return;
	TAILQ_FOREACH(job, &manager->jobs, entry) {
		if (!is_returning(job, &message.control, event))
			continue;
		job->members[message.control.rank].at = event->from;
		/* A tree that was installed meanwhile lacks the member's port. */
		if (job_is_live(job) && job->plan.lanes)
			job_restart(manager, job);
	}
}

void manager_remote_event(struct manager *manager, const struct node_event *event, uint64_t now_ns)
{
	if (event->kind == EVENT_DATAGRAM)
		restore_member(manager, event);
	manager_handle_event(manager, event, now_ns);
}
