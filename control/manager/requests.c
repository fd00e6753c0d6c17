#include "control/manager/requests.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/manager/isolation.h"
#include "control/manager/job.h"
#include "control/manager/liveness.h"
#include "control/manager/notify.h"
#include "control/manager/path_version.h"

struct member_request {
	struct manager *manager;
	const struct node_event *event;
	struct wire_message message;
	struct tenant tenant; /* the sender's */
	uint64_t now_ns;
};

/* Answers the sender, whether or not it is a member. */
static void reply(const struct member_request *request, enum wire_type type, uint64_t ticket,
		  enum wire_fault fault, const char *text)
{
	const struct wire_control *asked = &request->message.control;
	struct wire_message answer = {
		.type = type,
		.epoch = request->message.epoch,
		.control = {.nonce = asked->nonce,
			    .attempt = asked->attempt,
			    .ticket = ticket,
			    .fault = fault},
	};

	snprintf(answer.control.text, sizeof(answer.control.text), "%.*s", WIRE_TEXT_SIZE - 1,
		 text);
	notify_send(request->manager, request->event->node, &request->event->from, &answer);
}

static void reply_ended(const struct member_request *request, const struct job *job)
{
	reply(request, job->fault ? WIRE_FAULT : WIRE_CLOSED, 0, job->fault, job->cause);
}

static struct job_member *member_of(const struct job *job, const struct wire_control *control)
{
	return control->rank < job->size ? &job->members[control->rank] : NULL;
}

/*
 * Whether the sender is the member that has joined with this rank. The job may have ended because
 * it has moved, and it must learn that.
 */
static bool is_member(const struct job *job, const struct member_request *request)
{
	const struct job_member *member = member_of(job, &request->message.control);
	const struct attachment *from = &request->event->from;

	return member && member->joined && member->nonce == request->message.control.nonce &&
	       (job->phase == JOB_ENDED || attachment_equal(&member->at, from));
}

/*
 * Among the jobs of that name and id: the one that the sender is a member of, ended or not; else
 * its tenant's that has not ended; else one that failed before this rank joined, so that it learns
 * why. NULL means that the launcher is starting a new one.
 */
static struct job *find_job(const struct member_request *request)
{
	const struct wire_control *control = &request->message.control;
	struct job *job, *live = NULL, *failed = NULL;

	TAILQ_FOREACH(job, &request->manager->jobs, entry) {
		if (job->id != control->job || strcmp(job->name, control->name) != 0)
			continue;

		const struct job_member *member = member_of(job, control);

		if (is_member(job, request))
			return job;
		if (!tenant_equal(&job->tenant, &request->tenant))
			continue;
		if (job->phase != JOB_ENDED)
			live = job;
		else if (job->fault && !(member && member->joined) &&
			 request->now_ns < job->ended_ns + LEASE_NS)
			failed = job;
	}
	return live ? live : failed;
}

static void add_member(struct job *job, struct job_member *member,
		       const struct member_request *request)
{
	*member = (struct job_member){
		.joined = true,
		.nonce = request->message.control.nonce,
		.node = request->event->node,
		.at = request->event->from,
	};
	name_copy(member->host, request->event->datagram.host);
	isolation_note_member(request->manager->topology, member);
	job->joined_ns = request->now_ns;
}

/* Another tenant's is not this job's, unless it names the sender's port, which is a trunk. */
static const struct reservation *find_reservation(const struct member_request *request,
						  const struct job *job)
{
	const struct reservation *reservation = reservation_find(request->manager, job->name);

	if (!reservation || job_find_holder(request->manager, reservation))
		return NULL;
	return tenant_equal(&reservation->tenant, &job->tenant) ||
			       reservation_admits(reservation, request->event->datagram.host)
		       ? reservation
		       : NULL;
}

/* The first rank gives the job its size, and claims the name. */
static enum wire_fault open_job(const struct member_request *request, struct job *job,
				struct error *err)
{
	const struct wire_control *join = &request->message.control;
	bool is_name_free = job_free_name(request->manager, &job->tenant, job->name);
	const struct reservation *reservation = find_reservation(request, job);

	job->reservation = reservation;
	job->members = calloc(join->size, sizeof(*job->members));
	job->size = job->members ? join->size : 0;
	if (!job->members)
		error_format(err, "the manager is out of memory");
	else if (!is_name_free)
		error_format(err,
			     "another job is using this name; choose another, or end that job");
	else if (reservation && job->size > reservation->host_count)
		error_format(err,
			     "it was created for %u ranks, not %u; delete it and create it anew",
			     reservation->host_count, job->size);
	else
		return WIRE_FAULT_NONE;
	return WIRE_FAULT_REFUSED;
}

static enum wire_fault check_new_member(const struct member_request *request, const struct job *job,
					struct error *err)
{
	const struct wire_control *join = &request->message.control;
	const char *host = request->event->datagram.host;
	const struct job_member *member = member_of(job, join);

	if (join->size != job->size) {
		error_format(err,
			     "ranks differ in size: rank %u (%s) says %u, an earlier rank said %u",
			     join->rank, host, join->size, job->size);
		return WIRE_FAULT_MISMATCH;
	}
	if (member->joined) {
		error_format(err, "rank %u is claimed twice, on %s and on %s", join->rank,
			     member->host, host);
		return WIRE_FAULT_MISMATCH;
	}
	if (!reservation_admits(job->reservation, host)) {
		error_format(err,
			     "rank %u is on %s, which is not among the hosts it was created for",
			     join->rank, host);
		return WIRE_FAULT_REFUSED;
	}
	return WIRE_FAULT_NONE;
}

/* Makes a sender that has shown the ticket a member, or answers it and returns false. */
static bool admit(const struct member_request *request, struct job *job)
{
	const struct wire_control *join = &request->message.control;
	struct job_member *member = member_of(job, join);
	enum wire_fault fault = job->fault;
	struct error err;

	if (member && member->closing) {
		reply(request, WIRE_WAIT, 0, WIRE_FAULT_NONE,
		      "some ranks have not closed the last communicator of this name");
		return false;
	}
	if (!fault && !job->members)
		fault = open_job(request, job, &err);
	if (!fault)
		fault = check_new_member(request, job, &err);
	/* A non-member can fail only a job that has never started. */
	if (fault && job->epoch && !job->fault) {
		reply(request, WIRE_FAULT, 0, fault, err.text);
		return false;
	}
	if (fault && !job->fault)
		job_end(request->manager, job, request->now_ns, fault, "%s", err.text);
	member = member_of(job, join);
	if (member && !member->joined)
		add_member(job, member, request);
	if (fault)
		reply_ended(request, job);
	return !fault;
}

static bool record_attempt(struct job_member *member, const struct wire_control *join)
{
	if (join->positions.lanes) {
		if (!member->positions && !(member->positions = malloc(sizeof(*member->positions))))
			return false;
		*member->positions = join->positions;
	}
	member->attempt = join->attempt;
	member->mtu = join->mtu;
	member->lanes = join->lanes;
	member->prefix_bits = join->prefix_bits;
	member->has_path_version = join->has_path_version;
	member->path = join->path;
	member->path_version = join->path_version;
	return true;
}

/* A JOIN that names none asks by its flags. */
static enum wire_algorithm algorithm_asked(const struct wire_message *join)
{
	if (!(join->flags & WIRE_FLAG_HOSTS))
		return WIRE_ALGORITHM_SWITCH;
	if (join->control.algorithm != WIRE_ALGORITHM_SWITCH)
		return join->control.algorithm;
	return join->flags & WIRE_FLAG_DIRECT ? WIRE_ALGORITHM_DIRECT : WIRE_ALGORITHM_RING;
}

static void handle_join(const struct member_request *request, struct job *job,
			struct job_member *member)
{
	const struct wire_control *join = &request->message.control;
	struct manager *manager = request->manager;

	if (join->attempt > member->attempt) {
		if (!record_attempt(member, join))
			return;
		member->flags = request->message.flags;
		member->algorithm = algorithm_asked(&request->message);
		if (member->flags & WIRE_FLAG_FELL_BACK)
			memcpy(job->cause, join->text, sizeof(job->cause));
		if (join->networks.domains && !job->places)
			job->networks = join->networks;
		job_restart(manager, job);
		job_try_start(manager, job, request->now_ns);
	}
	if (job->phase == JOB_FORMING)
		job_end_if_split(manager, job, request->now_ns);
	if (job->phase == JOB_RUNNING)
		notify_member(manager, job, join->rank, WIRE_WELCOME);
	else if (job->phase == JOB_FORMING && member->attempt == member->used_attempt)
		/* Its WELCOME was lost, and that tree is gone. An attempt serves one tree only.
		 */
		reply(request, WIRE_TICKET, job->ticket, WIRE_FAULT_NONE, "");
	else if (job->phase != JOB_ENDED)
		notify_member(manager, job, join->rank, WIRE_WAIT);
}

static void handle_renew(const struct member_request *request, struct job *job)
{
	const struct wire_control *asked = &request->message.control;

	if (job->phase == JOB_RUNNING && path_version_may_catch_up(job))
		job_review(request->manager, job, request->now_ns);
	if (job->phase != JOB_RUNNING || request->message.epoch != job->epoch)
		reply(request, WIRE_REJOIN, 0, WIRE_FAULT_NONE, "");
	else if (request->message.type == WIRE_LOCATE)
		notify_peers(request->manager, job, asked);
	else
		notify_member(request->manager, job, asked->rank, WIRE_LEASE);
}

static void handle_leave(const struct member_request *request, struct job *job,
			 struct job_member *member)
{
	const struct wire_control *leave = &request->message.control;

	member->gone = true;
	if (member->closing)
		job_member_lost(request->manager, job, leave->rank, "has closed", request->now_ns);
	else
		job_end(request->manager, job, request->now_ns,
			leave->fault == WIRE_FAULT_TIMEOUT ? WIRE_FAULT_TIMEOUT : WIRE_FAULT_PEER,
			"rank %u (%s) gave up: %s", leave->rank, member->host, leave->text);
	reply(request, WIRE_CLOSED, 0, WIRE_FAULT_NONE, "");
}

static void handle_member(const struct member_request *request, struct job *job)
{
	const struct wire_message *message = &request->message;
	struct job_member *member = member_of(job, &message->control);

	if (message->control.attempt < member->attempt)
		return;
	member->node = request->event->node;
	member->timeout_ns = message->control.lease_ms * NS_PER_MS;
	member->finished = MAX(member->finished, message->control.finished);
	member->asks_closed = message->flags & WIRE_FLAG_ASKS_CLOSED;
	liveness_note_heard(member, request->now_ns);
	if (message->flags & WIRE_FLAG_DONE && !member->done) {
		member->done = true;
		job_end_if_done(request->manager, job, request->now_ns);
	}
	if (message->flags & WIRE_FLAG_CLOSING && job->phase != JOB_ENDED)
		job_member_closing(request->manager, job, message->control.rank, request->now_ns);
	if (job->phase == JOB_ENDED)
		reply_ended(request, job);
	else if (message->type == WIRE_JOIN)
		handle_join(request, job, member);
	else if (message->type == WIRE_LEAVE)
		handle_leave(request, job, member);
	else
		handle_renew(request, job);
	job_schedule(request->manager, job);
}

/* Only a JOIN with the job's ticket is admitted, and no JOIN from an earlier run has it. */
static void handle_non_member(const struct member_request *request, struct job *job)
{
	const struct wire_control *control = &request->message.control;
	bool has_ticket = job && control->ticket == job->ticket;
	struct error err;

	if (request->message.type == WIRE_RENEW || request->message.type == WIRE_LOCATE)
		reply(request, WIRE_REJOIN, 0, WIRE_FAULT_NONE, "");
	else if (has_ticket && admit(request, job))
		handle_member(request, job);
	else if (has_ticket)
		return;
	else if (request->message.type == WIRE_LEAVE && control->ticket)
		reply(request, WIRE_CLOSED, 0, WIRE_FAULT_NONE, "");
	else if (job || (job = job_create(request->manager, &request->tenant, control->name,
					  control->job, request->now_ns, &err)))
		reply(request, WIRE_TICKET, job->ticket, WIRE_FAULT_NONE, "");
	else
		reply(request, WIRE_FAULT, 0, WIRE_FAULT_REFUSED, err.text);
}

/* The switch passes on a PING that came back in an ICMP port unreachable. */
static void handle_port_unreachable(const struct member_request *request, struct job *job)
{
	if (job && job_is_live(job) && is_member(job, request))
		job_member_lost(request->manager, job, request->message.control.rank,
				"is gone: its process ended without closing, and its host refuses "
				"its port",
				request->now_ns);
}

void requests_receive(struct manager *manager, const struct node_event *event, uint64_t now_ns)
{
	struct member_request request = {.manager = manager, .event = event, .now_ns = now_ns};
	const struct wire_message *message = &request.message;

	if (wire_decode(event->datagram.bytes, event->datagram.length, &request.message) !=
		    WIRE_VALID ||
	    (!wire_is_for_manager(message->type) && message->type != WIRE_PING))
		return;
	request.tenant = tenant_of_vlan(manager->topology, event->from.endpoint.vlan);

	struct job *job = find_job(&request);

	if (message->type == WIRE_PING)
		handle_port_unreachable(&request, job);
	else if (job && is_member(job, &request) && message->control.ticket == job->ticket)
		handle_member(&request, job);
	else
		handle_non_member(&request, job);
}
