#include "reduce/rank/member.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/rng.h"
#include "base/run_clock.h"
#include "base/units.h"
#include "reduce/rank/membership.h"
#include "reduce/remote/remote.h"
#include "reduce/transport/hop/receiver.h"

#define UNASKED_DATAGRAMS 12 /* answers to polls and renewals, and floods */

/* All its times are on its own clock. */
struct member {
	struct run_clock clock;
	struct membership job;
	/* These two are made when they are first needed. */
	struct remote *remote;
	/*
	 * Multimem operations run in a job of their own, with a tree of its own. In the first they
	 * would wait behind a collective that some rank makes only after them.
	 */
	struct membership *multimem;
	bool multimem_ran_last, job_goes_first;
	uint64_t quiet_ns; /* since when it has waited, and nothing at all has come */
	bool close_wanted;
};

static bool config_check(const struct member_config *config, struct error *err)
{
	if (!name_check("tree", config->name, err))
		return false;
	if (config->size < 1 || config->size > WIRE_RANKS_MAX)
		return error_set(err, "a tree has 1 to %d ranks, not %u", WIRE_RANKS_MAX,
				 config->size);
	if (config->rank >= config->size)
		return error_set(err, "rank %u is not below the size, %u", config->rank,
				 config->size);
	if (config->mtu < WIRE_MTU_MIN || config->mtu > WIRE_MTU_MAX)
		return error_set(err, "the MTU must be %d to %d, not %u", WIRE_MTU_MIN,
				 WIRE_MTU_MAX, config->mtu);
	if (config->lanes > WIRE_GROUPS_MAX)
		return error_set(err, "a tree has at most %d lanes, not %u", WIRE_GROUPS_MAX,
				 config->lanes);
	if (!config->timeout_ns || config->timeout_ns > TIME_NEVER / 2)
		return error_set(err, "the timeout must be above zero, and finite");
	return true;
}

struct member *member_create(const struct member_config *config, const struct datagram_io *io,
			     uint64_t now_ns, struct error *err)
{
	if (!config_check(config, err))
		return NULL;

	struct member *member = calloc(1, sizeof(*member));

	if (!member || !membership_init(&member->job, config, io, now_ns)) {
		error_format(err, "no memory for a member");
		member_destroy(member);
		return NULL;
	}
	member->clock = run_clock_start(now_ns);
	member->quiet_ns = now_ns;
	return member;
}

static void destroy_multimem(struct member *member)
{
	if (member->multimem)
		membership_free(member->multimem);
	free(member->multimem);
	member->multimem = NULL;
}

void member_destroy(struct member *member)
{
	if (!member)
		return;
	destroy_multimem(member);
	remote_destroy(member->remote);
	membership_free(&member->job);
	free(member);
}

static void fail_without_memory(struct member *member, uint64_t now_ns)
{
	session_fail(&member->job.session, now_ns, WIRE_FAULT_LOCAL, "rank %u is out of memory",
		     member->job.session.config.rank);
}

/* All ranks come to the same name, which no earlier tree has had. The job id and its quota stay. */
static struct member_config multimem_config(const struct session *session)
{
	struct member_config config = session->config;

	config.nonce = hash_mix(config.nonce + 1);
	config.mtu = session->mtu;
	config.shared_directory = NULL;
	snprintf(config.name, sizeof(config.name), "%.45s.multimem-%08" PRIx32,
		 session->config.name, (uint32_t)hash_mix(session->directory[0].nonce));
	return config;
}

static void run_multimem(void *context, struct collective *collective, uint64_t now_ns)
{
	struct member *member = context;

	if (!member->multimem && (member->multimem = malloc(sizeof(*member->multimem)))) {
		const struct member_config config = multimem_config(&member->job.session);

		if (!membership_init(member->multimem, &config, &member->job.calls.io, now_ns))
			destroy_multimem(member);
	}
	member->multimem_ran_last = true;
	if (member->multimem)
		membership_submit(member->multimem, collective, now_ns);
	else
		fail_without_memory(member, now_ns);
}

static bool session_carries_data(const struct session *session)
{
	return session_is_ready(session) && session->phase < SESSION_LEAVING;
}

static void note_closed_ranks(struct member *member)
{
	struct session *session = &member->job.session;

	for (unsigned rank = 0; session->closed_is_new && rank < session->config.size; rank++)
		if (isset(session->closed, rank) && rank != session->config.rank)
			remote_note_closed(member->remote, rank);
	session->closed_is_new = false;
}

/* Passes on what the manager has said. */
static void connect_remote(struct member *member, uint64_t now_ns)
{
	if (!member->remote || !session_carries_data(&member->job.session))
		return;

	const struct peer_channel_config channel =
		session_channel_config(&member->job.session, PEER_CHANNEL_REMOTE);

	remote_connect(member->remote, &channel, &member->job.calls.io, now_ns);
	note_closed_ranks(member);
}

/* NULL if memory has run out, which fails the job. */
static struct remote *open_remote(struct member *member, uint64_t now_ns)
{
	const struct member_config *config = &member->job.session.config;

	if (member->remote)
		return member->remote;
	member->remote = remote_create(&(struct remote_config){
		config->rank, config->size, config->no_saturate, run_multimem, member});
	if (!member->remote)
		fail_without_memory(member, now_ns);
	else if (member->close_wanted)
		remote_begin_close(member->remote, now_ns);
	member->job.session.asks_closed = true;
	connect_remote(member, now_ns);
	return member->remote;
}

/* A fault of any part is that of all. */
static void share_faults(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->job.session;
	struct session *multimem = member->multimem ? &member->multimem->session : NULL;
	const char *why;
	enum wire_fault fault = remote_fault(member->remote, &why);

	if (fault)
		session_fail(session, now_ns, fault, "%s", why);
	if (multimem && multimem->fault && !session->fault) {
		session_fail(session, now_ns, multimem->fault, "a multimem operation failed in %s",
			     multimem->fault_text.text);
		session->fault_is_silence = multimem->fault_is_silence;
	}
	if (multimem && session->fault)
		session_fail(multimem, now_ns, WIRE_FAULT_LOCAL, "%s", session->fault_text.text);
}

/* Tells the callers of the calls that are over. */
static void end_calls(struct member *member, uint64_t now_ns)
{
	if (member->remote) {
		share_faults(member, now_ns);
		if (member->multimem)
			calls_end(&member->multimem->calls, now_ns);
		remote_end(member->remote, member->job.session.fault);
	}
	calls_end(&member->job.calls, now_ns);
}

static enum wire_fault refusal(const struct member *member)
{
	if (member->job.session.fault)
		return member->job.session.fault;
	return member->close_wanted ? WIRE_FAULT_LOCAL : WIRE_FAULT_NONE;
}

void member_submit(struct member *member, struct collective *collective, uint64_t now_ns)
{
	member->multimem_ran_last = false;
	if (refusal(member))
		collective->done(collective, refusal(member));
	else
		membership_submit(&member->job, collective, run_clock_read(&member->clock, now_ns));
}

void member_submit_remote(struct member *member, struct remote_call *call, uint64_t now_ns)
{
	now_ns = run_clock_read(&member->clock, now_ns);
	if (!refusal(member) && open_remote(member, now_ns))
		remote_submit(member->remote, call, now_ns);
	else
		call->done(call, refusal(member));
}

void member_await(struct member *member, struct remote_call *call, uint64_t now_ns)
{
	remote_await(member->remote, call, run_clock_read(&member->clock, now_ns));
}

bool member_cancel(struct member *member, struct remote_call *call)
{
	return remote_cancel(member->remote, call);
}

bool member_add_window(struct member *member, struct remote_window *window, uint64_t now_ns)
{
	if (!open_remote(member, run_clock_read(&member->clock, now_ns)))
		return false;
	remote_add_window(member->remote, window);
	return true;
}

void member_remove_window(struct member *member, struct remote_window *window)
{
	remote_remove_window(member->remote, window);
}

/* The answer is shorter than what it answers. If it is lost, the stranger asks again. */
static void refuse_stranger(const struct member *member, const struct peer_packet *data,
			    const struct wire_endpoint *from)
{
	const struct datagram_io *io = &member->job.calls.io;
	const struct peer_packet packet = {PEER_REFUSAL, .channel = data->channel,
					   .nonce = data->nonce};
	void *datagram = io->claim(io->context);

	if (datagram)
		io->send(io->context, from, peer_encode(datagram, &packet));
}

static void receive_remote(struct member *member, const struct peer_packet *packet, unsigned marks,
			   const struct wire_endpoint *from, uint64_t now_ns)
{
	const struct session *session = &member->job.session;
	const struct member_config *config = &session->config;
	bool is_of_job = packet->nonce == config->nonce && packet->from < config->size &&
			 packet->from != config->rank;

	if (!is_of_job && packet->type == PEER_DATA)
		refuse_stranger(member, packet, from);
	else if (session_carries_data(session) &&
		 (is_of_job ? open_remote(member, now_ns) : member->remote))
		remote_receive(member->remote, packet, marks, now_ns);
}

static void receive_from_peer(struct member *member, const struct peer_packet *packet,
			      unsigned marks, const struct wire_endpoint *from, uint64_t now_ns)
{
	struct membership *multimem = member->multimem;

	if (packet->channel == PEER_CHANNEL_REMOTE)
		receive_remote(member, packet, marks, from, now_ns);
	else if (multimem && packet->nonce == multimem->session.config.nonce)
		calls_receive_from_peer(&multimem->calls, packet, marks, now_ns);
	else
		calls_receive_from_peer(&member->job.calls, packet, marks, now_ns);
}

void member_receive(struct member *member, const void *datagram, size_t length, unsigned marks,
		    const struct wire_endpoint *from, uint64_t now_ns)
{
	struct peer_packet packet;

	member->quiet_ns = now_ns = run_clock_read(&member->clock, now_ns);
	if (!wire_is_peer(datagram, length)) {
		membership_receive_from_switch(&member->job, datagram, length, now_ns);
		if (member->multimem)
			membership_receive_from_switch(member->multimem, datagram, length, now_ns);
		connect_remote(member, now_ns);
	} else if (peer_decode(datagram, length, &packet)) {
		receive_from_peer(member, &packet, marks, from, now_ns);
	}
	end_calls(member, now_ns);
}

/* It needs no deadline, since the member keeps asking a switch that does not answer. */
static void watch_silence(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->job.session;
	const struct member_config *config = &session->config;

	if (!config->silence_ns)
		return;
	if (!member_is_waiting(member) || (now_ns >= member->quiet_ns + config->silence_ns / 2 &&
					   membership_switch_is_stopped(&member->job)))
		member->quiet_ns = now_ns;
	if (now_ns >= member->quiet_ns + config->silence_ns)
		session_fail(
			session, now_ns, WIRE_FAULT_LOCAL,
			"the switch has not answered rank %u for %s; check its link and sumwired",
			config->rank, units_duration(config->silence_ns).text);
}

/* Until its last collective is over, other ranks may still be using its windows. */
static void close_if_due(struct member *member, uint64_t now_ns)
{
	if (!member->close_wanted || (member->remote && remote_has_calls(member->remote)))
		return;
	member->job.remote_is_unacked = member->remote && !remote_is_drained(member->remote);
	if (!member->job.close_wanted)
		membership_close(&member->job, now_ns);
	if (!member->remote || membership_has_calls(&member->job))
		return;
	remote_refuse_operations(member->remote);
	if (member->multimem && !member->multimem->close_wanted)
		membership_close(member->multimem, now_ns);
}

/* While the ranks join again, the join's own timeout applies. */
static uint64_t watch_remote(struct member *member, uint64_t now_ns)
{
	const struct session *session = &member->job.session;
	const char *outage = session_is_unheard(session, now_ns)
				     ? "the switch does not answer; check the link and sumwired"
				     : session->outage;

	return session->phase == SESSION_JOINED
		       ? remote_watch(member->remote, session->config.timeout_ns, outage, now_ns)
		       : TIME_NEVER;
}

static uint64_t step_remote(struct member *member, uint64_t now_ns)
{
	bool has_room =
		!session_carries_data(&member->job.session) || remote_send(member->remote, now_ns);
	uint64_t multimem_ns =
		member->multimem ? membership_step(member->multimem, now_ns) : TIME_NEVER;
	uint64_t watch_ns = watch_remote(member, now_ns);

	end_calls(member, now_ns);
	close_if_due(member, now_ns);
	if (!has_room)
		return now_ns + FULL_RETRY_NS;

	uint64_t remote_ns = session_carries_data(&member->job.session)
				     ? remote_deadline(member->remote)
				     : TIME_NEVER;

	return MIN(remote_ns, MIN(multimem_ns, watch_ns));
}

/* Which of the two goes first alternates, so that neither keeps the other out of a full netdev. */
static uint64_t step_both(struct member *member, uint64_t now_ns)
{
	const struct session *session = &member->job.session;
	uint64_t job_ns = TIME_NEVER, remote_ns;

	member->job.remote_transfer_ns = remote_transfer_ns(member->remote);
	member->job_goes_first = !member->job_goes_first;
	if (member->job_goes_first)
		job_ns = membership_step(&member->job, now_ns);

	enum session_phase phase = session->phase;

	remote_ns = step_remote(member, now_ns);
	if (!member->job_goes_first || member->close_wanted || session->phase != phase)
		job_ns = membership_step(&member->job, now_ns);
	end_calls(member, now_ns);
	/* The multimem job may have just failed or begun to close, and has yet to say so. */
	if (member->multimem && (session->fault || member->close_wanted)) {
		close_if_due(member, now_ns);

		uint64_t multimem_ns = membership_step(member->multimem, now_ns);

		remote_ns = MIN(remote_ns, multimem_ns);
	}
	return MIN(job_ns, remote_ns);
}

uint64_t member_step(struct member *member, uint64_t now_ns)
{
	now_ns = run_clock_read(&member->clock, now_ns);
	watch_silence(member, now_ns);
	return run_clock_set_deadline(&member->clock, now_ns,
				      member->remote ? step_both(member, now_ns)
						     : membership_step(&member->job, now_ns));
}

unsigned member_expected(const struct member *member)
{
	unsigned results = lanes_awaited(&member->job.calls.tree.lanes);

	for (unsigned channel = 0; channel < PEER_COLLECTIVE_CHANNELS; channel++)
		if (member->job.calls.hosts[channel])
			return UINT_MAX;
	return member->remote ? UINT_MAX : results + results / HOP_ACK_BATCH + UNASKED_DATAGRAMS;
}

void member_set_timeout(struct member *member, uint64_t timeout_ns)
{
	member->job.session.config.timeout_ns = timeout_ns;
	if (member->multimem)
		member->multimem->session.config.timeout_ns = timeout_ns;
	if (member->remote)
		remote_watch_again(member->remote);
}

void member_close(struct member *member, uint64_t now_ns)
{
	now_ns = run_clock_read(&member->clock, now_ns);
	member->close_wanted = true;
	if (member->remote)
		remote_begin_close(member->remote, now_ns);
	close_if_due(member, now_ns);
}

void member_abort(struct member *member, const char *cause, uint64_t now_ns)
{
	now_ns = run_clock_read(&member->clock, now_ns);
	session_fail(&member->job.session, now_ns, WIRE_FAULT_LOCAL, "%s", cause);
	end_calls(member, now_ns);
}

enum member_state member_state(const struct member *member)
{
	const struct session *session = &member->job.session;

	if (session->phase == SESSION_ENDED &&
	    (!member->multimem || member->multimem->session.phase == SESSION_ENDED))
		return MEMBER_CLOSED;
	if (session->phase >= SESSION_LEAVING || member->close_wanted)
		return MEMBER_CLOSING;
	return session_is_ready(session) ? MEMBER_READY : MEMBER_JOINING;
}

bool member_is_waiting(const struct member *member)
{
	return membership_has_calls(&member->job) || member_state(member) == MEMBER_JOINING ||
	       (member->remote && remote_has_calls(member->remote));
}

enum wire_fault member_fault(const struct member *member)
{
	return member->job.session.fault;
}

bool member_fault_is_silence(const struct member *member)
{
	return member->job.session.fault_is_silence;
}

const char *member_fault_text(const struct member *member)
{
	return member->job.session.fault_text.text;
}

static void add_stats(struct member_stats *stats, const struct membership *membership,
		      bool ran_last)
{
	const struct lanes *lanes = &membership->calls.tree.lanes;
	const struct lanes_stats tree = lanes_stats(lanes);
	const struct executor *direct = membership->calls.hosts[PEER_CHANNEL_DIRECT];

	stats->chunks += lanes->floor;
	stats->retransmissions += tree.retransmissions;
	stats->polls += tree.polls;
	stats->rejoins += membership->session.rejoins;
	stats->saturated += lanes->saturated;
	if (ran_last)
		stats->last_algorithm =
			direct ? hosts_last_algorithm(direct) : membership->session.algorithm;
	for (unsigned channel = 0; channel < PEER_COLLECTIVE_CHANNELS; channel++) {
		const struct executor *hosts = membership->calls.hosts[channel];

		if (!hosts)
			continue;
		peer_stats_add(&stats->peers, hosts_channel_stats(hosts));
		stats->saturated += hosts_saturated(hosts);
	}
}

struct member_stats member_stats(const struct member *member)
{
	const struct session *session = &member->job.session;
	bool has_tree = session->algorithm == WIRE_ALGORITHM_SWITCH;
	struct member_stats stats = {
		.lanes = has_tree ? member->job.calls.tree.lanes.count : 0,
		.mtu = session_is_ready(session) ? session->mtu : 0,
		.algorithm = session->algorithm,
	};

	add_stats(&stats, &member->job, true);
	if (member->multimem)
		add_stats(&stats, member->multimem, member->multimem_ran_last);
	if (member->remote) {
		peer_stats_add(&stats.peers, remote_channel_stats(member->remote));
		stats.saturated += remote_saturated(member->remote);
	}
	return stats;
}

const char *member_fallback_text(const struct member *member)
{
	if (session_has_fallen_back(&member->job.session))
		return member->job.session.fallback;
	if (member->multimem && session_has_fallen_back(&member->multimem->session))
		return member->multimem->session.fallback;
	return NULL;
}

const struct fold_step *member_fold_order(const struct member *member)
{
	const struct session *session = &member->job.session;

	return session_is_ready(session) && wire_algorithm_has_fold_order(session->algorithm)
		       ? session->order
		       : NULL;
}

struct wire_path member_path(const struct member *member)
{
	return member->job.session.path;
}

struct rank_config member_rank_config(const struct member *member)
{
	struct rank_config config = member->job.calls.config;

	config.mtu = member->job.session.mtu;
	return config;
}
