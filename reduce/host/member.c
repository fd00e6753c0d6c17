#include "reduce/host/member.h"

#include <limits.h>
#include <stdlib.h>

#include "base/units.h"
#include "reduce/hop/receiver.h"
#include "reduce/host/lanes.h"
#include "reduce/host/session.h"

#define FORMED_IN_VAIN_NAMED 8 /* fewer are hardly why a call has stalled */
#define UNASKED_DATAGRAMS 12   /* answers to polls and renewals, and floods */
#define SHORT_PATH_NS (50 * NS_PER_US)
#define FULL_RETRY_NS (100 * NS_PER_US)

struct member {
	struct session session;
	struct lanes lanes;
	struct peers *peers;
	struct collectives calls;     /* those that are not done, oldest first */
	struct collective *unstarted; /* the first of them that waits for the join */
	uint32_t sequence;
	uint64_t called_ns; /* when the oldest call became that */
	/* When the job was first formed since anything moved, and how often it has been since. */
	uint64_t formed_ns;
	unsigned formed_in_vain;
	uint64_t heard_ns; /* when anything last came from the switch */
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
	if (config->lanes > WIRE_LANES_MAX)
		return error_set(err, "a tree has at most %d lanes, not %u", WIRE_LANES_MAX,
				 config->lanes);
	if (!config->timeout_ns || config->timeout_ns > TIME_NEVER / 2)
		return error_set(err, "the timeout must be above zero, and finite");
	return true;
}

struct member *member_create(const struct member_config *config, const struct member_io *io,
			     uint64_t now_ns, struct error *err)
{
	if (!config_check(config, err))
		return NULL;

	struct member *member = calloc(1, sizeof(*member));

	if (!member) {
		error_format(err, "no memory for a member");
		return NULL;
	}
	STAILQ_INIT(&member->calls);
	lanes_init(&member->lanes, io, config);
	if (session_init(&member->session, config, now_ns))
		return member;
	error_format(err, "no memory for a member");
	member_destroy(member);
	return NULL;
}

void member_destroy(struct member *member)
{
	if (!member)
		return;
	peers_destroy(member->peers);
	lanes_free(&member->lanes);
	session_free(&member->session);
	free(member);
}

static bool is_joined(const struct member *member)
{
	return member->session.phase == SESSION_JOINED;
}

static bool uses_lanes(const struct member *member)
{
	return is_joined(member) && !member->session.ring;
}

static bool goes_to_peers(const struct member *member, const struct collective *call)
{
	return member->session.ring || call->kind == WIRE_ALLTOALL;
}

static bool create_peers(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->session;
	const struct peers_config config = {
		.rank = session->config.rank,
		.size = session->config.size,
		.mtu = session->mtu,
		.no_saturate = session->config.no_saturate,
		.rate_bps = session->path.rate_bps,
		.round_trip_ns = session->path.round_trip_ns,
		.host_pause_ns = session->path.host_pause_ns,
		.directory = session->directory,
	};
	struct error err;

	member->peers = peers_create(&config, &member->lanes.io, &err);
	if (!member->peers)
		session_fail(session, now_ns, WIRE_FAULT_LOCAL, "%s", err.text);
	return member->peers;
}

/* Whether the peers may be called: they are made when first needed, and a fault stops them. */
static bool has_peers(const struct member *member)
{
	return member->peers && member->session.phase < SESSION_LEAVING;
}

static bool needs_peers(struct member *member, uint64_t now_ns)
{
	if (!member->peers && session_is_ready(&member->session) &&
	    member->session.phase < SESSION_LEAVING)
		create_peers(member, now_ns);
	return has_peers(member);
}

static void start_calls(struct member *member, uint64_t now_ns)
{
	struct collective *call;

	while ((call = member->unstarted) && session_is_ready(&member->session) &&
	       !member->session.fault) {
		member->unstarted = STAILQ_NEXT(call, submitted);
		if (!goes_to_peers(member, call))
			lanes_submit(&member->lanes, call);
		else if (needs_peers(member, now_ns))
			peers_submit(member->peers, call, now_ns);
	}
}

/* Tells the caller of the calls that are over, in order. After a fault, all are. */
static void end_calls(struct member *member, uint64_t now_ns)
{
	struct collective *call;

	if (member->session.fault)
		member->unstarted = NULL;
	while ((call = STAILQ_FIRST(&member->calls)) && (call->finished || member->session.fault)) {
		STAILQ_REMOVE_HEAD(&member->calls, submitted);
		member->called_ns = now_ns;
		call->done(call, call->finished ? WIRE_FAULT_NONE : member->session.fault);
	}
}

/* Ranks must not seem to disagree on what a call does not use. */
static void clear_unused(struct collective *call)
{
	if (call->kind != WIRE_REDUCE && call->kind != WIRE_BROADCAST)
		call->root = 0;
	if (!wire_kind_folds(call->kind))
		call->op = 0;
	if (call->kind == WIRE_BARRIER) {
		call->type = 0;
		call->count = 0;
	}
}

void member_submit(struct member *member, struct collective *collective, uint64_t now_ns)
{
	if (member->session.fault || member->close_wanted) {
		collective->done(collective,
				 member->session.fault ? member->session.fault : WIRE_FAULT_LOCAL);
		return;
	}
	clear_unused(collective);
	collective->sequence = member->sequence++;
	collective->finished = false;
	if (STAILQ_EMPTY(&member->calls))
		member->called_ns = now_ns;
	STAILQ_INSERT_TAIL(&member->calls, collective, submitted);
	if (!member->unstarted)
		member->unstarted = collective;
	start_calls(member, now_ns);
}

/* When a call last began to be waited for, or got any further. */
static uint64_t moved_ns(const struct member *member)
{
	const struct collective *oldest = STAILQ_FIRST(&member->calls);
	bool is_peers = oldest && member->peers && goes_to_peers(member, oldest);

	return MAX(member->called_ns,
		   is_peers ? peers_progress_ns(member->peers) : member->lanes.progress_ns);
}

/* A stalled call gets a fresh timeout once. Else a tree that keeps being lost would hang it. */
static void note_formed(struct member *member, uint64_t now_ns)
{
	if (member->formed_ns > moved_ns(member) && !STAILQ_EMPTY(&member->calls)) {
		member->formed_in_vain++;
	} else {
		member->formed_ns = now_ns;
		member->formed_in_vain = 0;
	}
}

static void receive_control(struct member *member, const struct wire_message *message,
			    uint64_t now_ns)
{
	struct session *session = &member->session;
	struct error err;

	if (message->type == WIRE_WELCOME && message->control.mtu > session->config.mtu)
		return;
	if (session_receive(session, message, now_ns)) {
		note_formed(member, now_ns);
		if (!session->ring && !lanes_resume(&member->lanes, message, &err))
			session_fail(session, now_ns, WIRE_FAULT_LOCAL, "%s", err.text);
	}
	start_calls(member, now_ns);
}

static void receive_from_switch(struct member *member, const void *datagram, size_t length,
				uint64_t now_ns)
{
	struct wire_message message;

	if (wire_decode(datagram, length, &message) != WIRE_VALID)
		return;
	member->heard_ns = now_ns;
	if (message.type >= WIRE_TICKET)
		receive_control(member, &message, now_ns);
	else if (!uses_lanes(member) || message.epoch != member->session.epoch)
		return;
	else if (message.type == WIRE_DOWN || message.type == WIRE_ACK)
		lanes_receive(&member->lanes, &message, now_ns);
}

void member_receive(struct member *member, const void *datagram, size_t length, unsigned marks,
		    uint64_t now_ns)
{
	if (!wire_is_peer(datagram, length))
		receive_from_switch(member, datagram, length, now_ns);
	else if (needs_peers(member, now_ns))
		peers_receive(member->peers, datagram, length, marks, now_ns);
	end_calls(member, now_ns);
}

/* Says where the lowest unfinished chunk is stuck. */
static void explain_lanes(const struct member *member, struct error *why)
{
	struct stall stall = lanes_stall(&member->lanes);
	size_t packet_bytes = WIRE_IP_UDP_BYTES + WIRE_CHUNK_HEADER_BYTES +
			      (stall.unacknowledged ? stall.up_bytes : stall.down_bytes);
	const char *or_else = member->lanes.deep ? ", or it is lost between switches; `sumwire "
						   "tree show` says where it waits"
						 : "";

	if (stall.unacknowledged)
		error_format(
			why,
			"the switch answers rank %u but does not get its packets of %zu bytes; "
			"check the MTU of its link",
			member->session.config.rank, packet_bytes);
	else if (stall.absence.count > 1)
		error_format(why, "rank %u and %u more have not sent their part%s",
			     stall.absence.rank, stall.absence.count - 1, or_else);
	else if (stall.absence.count)
		error_format(why, "rank %u has not sent its part%s", stall.absence.rank, or_else);
	else
		error_format(why, "results of %zu bytes do not reach rank %u; check the MTU of %s",
			     packet_bytes, member->session.config.rank,
			     member->lanes.deep ? "the links between it and the tree's root"
						: "its link");
}

static void explain_stall(const struct member *member, bool is_peers, uint64_t now_ns,
			  struct error *why)
{
	const struct session *session = &member->session;
	bool is_silent = !is_peers && now_ns - member->heard_ns >= session->config.timeout_ns;

	if (is_silent || session_is_unheard(session, now_ns))
		error_format(why, "the switch does not answer rank %u; check its link and sumwired",
			     session->config.rank);
	else if (session->outage[0])
		error_format(why, "%s", session->outage);
	else if (member->formed_in_vain >= FORMED_IN_VAIN_NAMED &&
		 member->formed_ns > moved_ns(member))
		error_format(why,
			     "its tree was lost %u times in a row; look for a link that flaps or a "
			     "switch that keeps restarting",
			     member->formed_in_vain);
	else if (is_peers)
		peers_explain_stall(member->peers, why);
	else
		explain_lanes(member, why);
}

/* Fails the oldest call if it cannot finish. Returns when to look again. */
static uint64_t watch_calls(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->session;
	const struct collective *oldest = STAILQ_FIRST(&member->calls);
	struct error why;
	enum wire_fault fault =
		has_peers(member) ? peers_fault(member->peers, &why) : WIRE_FAULT_NONE;

	if (fault)
		session_fail(session, now_ns, fault, "%s", why.text);
	if (!oldest || !is_joined(member) || !session_is_ready(session))
		return TIME_NEVER;

	bool is_peers = goes_to_peers(member, oldest);
	uint64_t deadline_ns =
		MAX(moved_ns(member), member->formed_ns) + session->config.timeout_ns;

	if (oldest->sequence >= session->closed_at_call) {
		session_fail(session, now_ns, WIRE_FAULT_PEER, "%s closed without making call %u",
			     session->news, oldest->sequence + 1);
	} else if (now_ns >= deadline_ns) {
		explain_stall(member, is_peers, now_ns, &why);
		session_fail(session, now_ns, WIRE_FAULT_TIMEOUT,
			     "call %u made no progress for %s: %s", oldest->sequence + 1,
			     units_duration(session->config.timeout_ns).text, why.text);
	}
	return deadline_ns;
}

static bool send_control(struct member *member, uint64_t now_ns)
{
	const struct member_io *io = &member->lanes.io;
	struct wire_endpoint group = wire_group();
	struct wire_message message;
	void *datagram = io->claim(io->context);

	if (!datagram)
		return false;
	session_compose(&member->session, &message, now_ns);
	message.control.finished = member->sequence;
	lanes_positions(&member->lanes, &message.control.positions);
	io->send(io->context, &group, wire_encode(datagram, &message));
	return true;
}

/* A call may end with its last packets unacknowledged. This is how long closing waits for that. */
static uint64_t settle_deadline(const struct member *member)
{
	return member->called_ns + member->session.config.timeout_ns;
}

static void close_if_due(struct member *member, uint64_t now_ns)
{
	bool settled = !has_peers(member) || peers_are_settled(member->peers) ||
		       now_ns >= settle_deadline(member);

	if (member->close_wanted && STAILQ_EMPTY(&member->calls) && settled)
		session_close(&member->session, now_ns);
}

/* Where a link sets the pace or has a delay, all the lanes are needed to keep it busy. */
static uint32_t reach_bytes(const struct member *member)
{
	const struct wire_path *path = &member->session.path;
	bool cpu_sets_pace = !path->rate_bps && path->round_trip_ns < SHORT_PATH_NS;

	return cpu_sets_pace ? member->session.config.reach_bytes : 0;
}

uint64_t member_step(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->session;
	bool has_room = true;

	session_expire(session, now_ns);
	/* First, so that chunks cannot keep a renewal out of a full attachment. */
	if (session->send_ns <= now_ns)
		has_room = send_control(member, now_ns);
	if (has_room && uses_lanes(member))
		has_room = lanes_send(&member->lanes, reach_bytes(member), now_ns);
	if (has_room && has_peers(member))
		has_room = peers_send(member->peers, now_ns);
	end_calls(member, now_ns);

	uint64_t deadline_ns = watch_calls(member, now_ns);

	end_calls(member, now_ns);
	close_if_due(member, now_ns);
	if (!has_room || (session->send_ns <= now_ns && !send_control(member, now_ns)))
		return now_ns + FULL_RETRY_NS;
	if (uses_lanes(member))
		deadline_ns = MIN(deadline_ns, lanes_deadline(&member->lanes));
	if (has_peers(member))
		deadline_ns = MIN(deadline_ns, peers_deadline(member->peers));
	if (member->close_wanted && settle_deadline(member) > now_ns)
		deadline_ns = MIN(deadline_ns, settle_deadline(member));
	return MIN(deadline_ns, MIN(session->send_ns, session->give_up_ns));
}

unsigned member_expected(const struct member *member)
{
	unsigned results = lanes_awaited(&member->lanes);

	return member->peers ? UINT_MAX : results + results / HOP_ACK_BATCH + UNASKED_DATAGRAMS;
}

void member_close(struct member *member, uint64_t now_ns)
{
	member->close_wanted = true;
	close_if_due(member, now_ns);
}

void member_abort(struct member *member, const char *cause, uint64_t now_ns)
{
	session_fail(&member->session, now_ns, WIRE_FAULT_LOCAL, "%s", cause);
	end_calls(member, now_ns);
}

enum member_state member_state(const struct member *member)
{
	const struct session *session = &member->session;

	if (session->phase == SESSION_ENDED)
		return MEMBER_CLOSED;
	if (session->phase == SESSION_LEAVING || member->close_wanted)
		return MEMBER_CLOSING;
	return session_is_ready(session) ? MEMBER_READY : MEMBER_JOINING;
}

enum wire_fault member_fault(const struct member *member)
{
	return member->session.fault;
}

const char *member_fault_text(const struct member *member)
{
	return member->session.fault_text.text;
}

struct member_stats member_stats(const struct member *member)
{
	struct member_stats stats = {
		.rejoins = member->session.rejoins,
		.mtu = session_is_ready(&member->session) ? member->session.mtu : 0,
		.ring = member->session.ring,
	};

	lanes_add_stats(&member->lanes, &stats);
	if (member->peers)
		stats.peers = peers_stats(member->peers);
	return stats;
}

const char *member_fallback_text(const struct member *member)
{
	const struct session *session = &member->session;

	return session->ring && session->config.algorithm != MEMBER_RING ? session->fallback : NULL;
}
