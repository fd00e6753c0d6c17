#include "reduce/host/member.h"

#include <stdlib.h>

#include "base/units.h"
#include "reduce/host/lanes.h"
#include "reduce/host/session.h"

#define FULL_RETRY_NS (100 * NS_PER_US)

struct member {
	struct session session;
	struct lanes lanes;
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
	session_init(&member->session, config, now_ns);
	lanes_init(&member->lanes, io, config->no_saturate);
	return member;
}

void member_destroy(struct member *member)
{
	if (member)
		lanes_free(&member->lanes);
	free(member);
}

static bool is_joined(const struct member *member)
{
	return member->session.phase == SESSION_JOINED;
}

static void report_fault(struct member *member)
{
	if (member->session.fault)
		lanes_fail_all(&member->lanes, member->session.fault);
}

void member_submit(struct member *member, struct collective *collective, uint64_t now_ns)
{
	if (member->session.fault)
		collective->done(collective, member->session.fault);
	else if (member->close_wanted)
		collective->done(collective, WIRE_FAULT_LOCAL);
	else
		lanes_submit(&member->lanes, collective, now_ns);
}

static void receive_control(struct member *member, const struct wire_message *message,
			    uint64_t now_ns)
{
	struct session *session = &member->session;
	struct error err;

	if (message->type == WIRE_WELCOME && message->control.mtu > session->config.mtu)
		return;
	if (session_receive(session, message, now_ns) &&
	    !lanes_resume(&member->lanes, message, now_ns, &err))
		session_fail(session, now_ns, WIRE_FAULT_LOCAL, "%s", err.text);
	report_fault(member);
}

void member_receive(struct member *member, const void *datagram, size_t length,
		    unsigned marks UNUSED, uint64_t now_ns)
{
	struct wire_message message;

	if (wire_decode(datagram, length, &message) != WIRE_VALID)
		return;
	member->heard_ns = now_ns;
	if (message.type >= WIRE_TICKET)
		receive_control(member, &message, now_ns);
	else if (!is_joined(member) || message.epoch != member->session.epoch)
		return;
	else if (message.type == WIRE_DOWN)
		lanes_receive_result(&member->lanes, &message.chunk, now_ns);
	else if (message.type == WIRE_ACK)
		lanes_receive_ack(&member->lanes, &message, now_ns);
}

/* Says where the lowest unfinished chunk is stuck. */
static void explain_stall(const struct member *member, uint64_t now_ns, struct error *why)
{
	const struct lanes *lanes = &member->lanes;
	uint64_t silence_ns = now_ns - member->heard_ns;
	size_t bytes;
	bool unacknowledged = lanes_floor_is_unacknowledged(lanes, &bytes);
	size_t packet_bytes = WIRE_IP_UDP_BYTES + WIRE_CHUNK_HEADER_BYTES + bytes;

	if (silence_ns >= MIN(member->session.config.timeout_ns, 2 * NS_PER_S))
		error_format(why, "the switch does not answer rank %u; check its link and sumwired",
			     member->session.config.rank);
	else if (unacknowledged)
		error_format(
			why,
			"the switch answers rank %u but does not get its packets of %zu bytes; "
			"check the MTU of its link",
			member->session.config.rank, packet_bytes);
	else if (lanes->absent_count > 1)
		error_format(why, "rank %u and %u more have not sent their part",
			     lanes->absent_rank, lanes->absent_count - 1);
	else if (lanes->absent_count)
		error_format(why, "rank %u has not sent its part", lanes->absent_rank);
	else
		error_format(why,
			     "results of %zu bytes do not reach rank %u; check the MTU of its link",
			     packet_bytes, member->session.config.rank);
}

/* Fails the oldest call if it cannot finish. Returns when to look again. */
static uint64_t watch_calls(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->session;
	const struct collective *oldest = STAILQ_FIRST(&member->lanes.queue);
	uint64_t deadline_ns = member->lanes.progress_ns + session->config.timeout_ns;
	struct error why;

	if (!oldest || !is_joined(member))
		return TIME_NEVER;
	if (oldest->first_chunk >= session->closed_at_chunk) {
		session_fail(session, now_ns, WIRE_FAULT_PEER, "%s closed without making call %u",
			     session->news, oldest->sequence + 1);
	} else if (now_ns >= deadline_ns) {
		explain_stall(member, now_ns, &why);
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
	message.control.finished = member->lanes.floor;
	if (member->lanes.count) {
		message.control.mtu = member->lanes.mtu;
		lanes_positions(&member->lanes, &message.control.positions);
	}
	io->send(io->context, &group, wire_encode(datagram, &message));
	return true;
}

uint64_t member_step(struct member *member, uint64_t now_ns)
{
	struct session *session = &member->session;
	uint64_t deadline_ns = watch_calls(member, now_ns);

	session_expire(session, now_ns);
	report_fault(member);
	if (member->close_wanted && STAILQ_EMPTY(&member->lanes.queue))
		session_close(session, now_ns);
	if (session->send_ns <= now_ns && !send_control(member, now_ns))
		return now_ns + FULL_RETRY_NS;
	if (!is_joined(member))
		deadline_ns = TIME_NEVER;
	else if (lanes_send(&member->lanes, now_ns))
		deadline_ns = MIN(deadline_ns, lanes_deadline(&member->lanes));
	else
		return now_ns + FULL_RETRY_NS;
	return MIN(deadline_ns, MIN(session->send_ns, session->give_up_ns));
}

void member_close(struct member *member, uint64_t now_ns)
{
	member->close_wanted = true;
	if (STAILQ_EMPTY(&member->lanes.queue))
		session_close(&member->session, now_ns);
}

void member_abort(struct member *member, const char *cause, uint64_t now_ns)
{
	session_fail(&member->session, now_ns, WIRE_FAULT_LOCAL, "%s", cause);
	report_fault(member);
}

enum member_state member_state(const struct member *member)
{
	const struct session *session = &member->session;

	if (session->phase == SESSION_ENDED)
		return MEMBER_CLOSED;
	if (session->phase == SESSION_LEAVING || member->close_wanted)
		return MEMBER_CLOSING;
	return session->epoch ? MEMBER_READY : MEMBER_JOINING;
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
	return (struct member_stats){
		.chunks = member->lanes.floor,
		.retransmissions = member->lanes.retransmissions,
		.polls = member->lanes.polls,
		.rejoins = member->session.rejoins,
		.lanes = member->lanes.count,
		.mtu = member->lanes.mtu,
	};
}

const char *member_fallback_text(const struct member *member UNUSED)
{
	return NULL;
}
