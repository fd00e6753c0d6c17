#include "control/manager/notify.h"

#include <stdio.h>

#include "base/units.h"
#include "control/manager/directory.h"
#include "control/manager/install.h"
#include "control/manager/isolation.h"
#include "control/topology/link.h"
#include "control/trees/layout.h"

#define MISSING_NAMED 8

void notify_send(struct manager *manager, uint32_t node, const struct attachment *to,
		 const struct wire_message *message)
{
	struct node_command *command = node_command_create(COMMAND_SEND, node, 0);

	/* Without memory the message counts as lost, and the member asks again. */
	if (!command)
		return;
	command->datagram.length = wire_encode(command->datagram.bytes, message);
	command->datagram.to = *to;
	send_to_node(manager, command);
}

void notify_send_to_member(struct manager *manager, const struct job_member *member,
			   const struct wire_message *message)
{
	notify_send(manager, routing_switch_of(&manager->routing, member->at.node, member->node),
		    &member->at, message);
}

/* Whom a forming job waits for. */
static void describe_wait(const struct manager *manager, const struct job *job, char *text)
{
	char list[MISSING_NAMED * sizeof("rank 65535, ")] = "";
	unsigned missing = 0;
	struct error split;
	int length = 0;

	for (unsigned rank = 0; rank < job->size; rank++)
		if (job->members[rank].attempt == job->members[rank].used_attempt &&
		    missing++ < MISSING_NAMED)
			length += snprintf(list + length, sizeof(list) - length, "%srank %u",
					   length ? ", " : "", rank);
	if (job->phase != JOB_FORMING)
		snprintf(text, WIRE_TEXT_SIZE, "%s has not confirmed the tree",
			 install_pending_switch(manager, job));
	else if (job->outage[0])
		memcpy(text, job->outage, WIRE_TEXT_SIZE);
	else if (isolation_is_split(manager, job, &split))
		text_format(text, WIRE_TEXT_SIZE, "%s", split.text);
	else if (missing > MISSING_NAMED)
		snprintf(text, WIRE_TEXT_SIZE, "%s and %u more have not joined", list,
			 missing - MISSING_NAMED);
	else
		snprintf(text, WIRE_TEXT_SIZE, "%s %s not joined", list,
			 missing > 1 ? "have" : "has");
}

/* Names the rank that has been silent longest. It leaves `text` as it is if there is none. */
static void describe_silence(const struct job *job, char *text)
{
	const struct job_member *longest = NULL;
	unsigned count = 0;
	char others[48] = "";

	for (const struct job_member *member = job->members; member < job->members + job->size;
	     member++) {
		if (!member_is_present(member) || member->closing || !member->silent_ns ||
		    !member->timeout_ns)
			continue;
		count++;
		if (!longest || member->silent_ns > longest->silent_ns)
			longest = member;
	}
	if (count > 1)
		snprintf(others, sizeof(others), ", and %u more are silent too", count - 1);
	if (longest)
		snprintf(text, WIRE_TEXT_SIZE,
			 "rank %u (%s) has been silent for %s%s; it is stopped, busy or cut off",
			 (unsigned)(longest - job->members), longest->host,
			 units_duration(longest->silent_ns).text, others);
}

/* If the tree were lost, a rank that is behind could finish only with this one's input. */
static bool is_needed(const struct job *job, const struct job_member *closing)
{
	for (const struct job_member *other = job->members; other < job->members + job->size;
	     other++)
		if (other->timeout_ns && other->finished < closing->finished)
			return true;
	return false;
}

static void describe_lease(const struct job *job, struct wire_control *lease)
{
	lease->finished = UINT64_MAX;
	if (job->outage[0])
		memcpy(lease->text, job->outage, sizeof(lease->text));
	else
		describe_silence(job, lease->text);
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct job_member *member = &job->members[rank];

		if (member->closing && member->finished < lease->finished) {
			lease->finished = member->finished;
			snprintf(lease->text, sizeof(lease->text), "rank %u (%s)", rank,
				 member->host);
		}
	}
}

static void describe_closed(const struct job *job, struct wire_control *lease)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (job->members[rank].closing) {
			setbit(lease->closed, rank);
			lease->closed_bytes = rank / NBBY + 1;
		}
}

static void describe_tree(const struct manager *manager, const struct job *job, uint16_t rank,
			  struct wire_message *message)
{
	struct wire_control *welcome = &message->control;

	welcome->mtu = job->mtu;
	welcome->positions = job->positions;
	welcome->path = job->path;
	welcome->has_path_version = job->path_version.number;
	welcome->path_version = job->path_version;
	welcome->lease_ms = LEASE_NS / NS_PER_MS;
	welcome->target_delay_ns = job->plan.target_delay_ns;
	welcome->ack_delay_ns = job->plan.ack_delay_ns;
	message->flags = plan_is_deep(&job->plan) ? WIRE_FLAG_DEEP : 0;
	if (job->plan.lanes)
		plan_welcome(&job->plan, manager->topology, rank, welcome);
	else
		memcpy(welcome->text, job->cause, sizeof(job->cause));
}

/*
 * The daemon of one of the job's ranks. Failing that, any unreachable one if the job is cut off or
 * lacks ranks.
 */
static const char *find_unreachable_daemon(const struct manager *manager, const struct job *job)
{
	const struct topology *topology = manager->topology;
	bool suspects_any = job->outage[0];

	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct job_member *member = &job->members[rank];

		if (member->joined && routing_is_unreachable(&manager->routing, member->at.node))
			return topology_daemon_of(topology, member->at.node)->name;
		suspects_any |= !member->joined;
	}
	return suspects_any ? topology->daemons[__builtin_ctzll(manager->routing.unreachable)].name
			    : NULL;
}

static void describe_unreachable(const struct manager *manager, const struct job *job, char *text)
{
	const char *name =
		manager->routing.unreachable ? find_unreachable_daemon(manager, job) : NULL;
	size_t length = strlen(text);

	if (name)
		snprintf(text + length, WIRE_TEXT_SIZE - length, "%sdaemon %s is unreachable",
			 length ? "; " : "", name);
}

static bool may_use_link(const struct manager *manager, const struct job *job, uint32_t link)
{
	uint32_t host = manager->topology->links[link].ends[0];
	bool may_use = host < manager->topology->switch_count;

	for (unsigned rank = 0; !may_use && rank < job->size; rank++)
		may_use = job->members[rank].joined && job->members[rank].at.node == host;
	return may_use && manager->routing.usable[link];
}

/* Names a link that cannot be avoided, and that drops the job's longest packets. */
static void describe_small_mtu(const struct manager *manager, const struct job *job, char *text)
{
	const struct link_health *health = &manager->routing.health;
	size_t length = strlen(text);

	for (uint32_t link = 0; health->small_mtu_count && link < manager->topology->link_count;
	     link++) {
		uint16_t mtu = health->verdicts[link].quality.mtu;

		if (mtu && mtu < job->mtu && may_use_link(manager, job, link)) {
			text_format(text + length, WIRE_TEXT_SIZE - length, "%slink %s %s",
				    length ? "; " : "",
				    topology_link_name(manager->topology, link).text,
				    link_health_describe(health, link).text);
			return;
		}
	}
}

static void notify(struct manager *manager, const struct job *job, uint16_t rank,
		   enum wire_type type, const struct wire_control *locate)
{
	const struct job_member *member = &job->members[rank];
	struct wire_message message = {
		.type = type,
		.child = rank,
		.epoch = job->epoch,
		.control = {.nonce = member->nonce,
			    .attempt = member->attempt,
			    .fault = job->fault},
	};

	if (type == WIRE_WAIT)
		describe_wait(manager, job, message.control.text);
	else if (type == WIRE_WELCOME)
		describe_tree(manager, job, rank, &message);
	else if (type == WIRE_PEERS)
		directory_describe(job, locate, &message.control);
	else if (type == WIRE_LEASE)
		describe_lease(job, &message.control);
	else if (type == WIRE_FAULT)
		memcpy(message.control.text, job->cause, sizeof(job->cause));
	if (type == WIRE_LEASE && member->asks_closed)
		describe_closed(job, &message.control);
	if (type == WIRE_LEASE && member->closing && is_needed(job, member))
		message.flags = WIRE_FLAG_NEEDED;
	/* These two tell what else may be why the rank waits. */
	if (type == WIRE_WAIT || (type == WIRE_LEASE && message.control.finished == UINT64_MAX)) {
		describe_unreachable(manager, job, message.control.text);
		describe_small_mtu(manager, job, message.control.text);
	}
	notify_send_to_member(manager, member, &message);
}

void notify_member(struct manager *manager, const struct job *job, uint16_t rank,
		   enum wire_type type)
{
	notify(manager, job, rank, type, NULL);
}

void notify_peers(struct manager *manager, const struct job *job, const struct wire_control *locate)
{
	notify(manager, job, locate->rank, WIRE_PEERS, locate);
}

void notify_all(struct manager *manager, const struct job *job, enum wire_type type)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (member_is_present(&job->members[rank]))
			notify_member(manager, job, rank, type);
}
