#include "reduce/rank/membership.h"

#include "base/units.h"

#define IDLE_EPOCHS_NAMED 8              /* fewer are not why a call has stalled */
#define NEEDED_STEP_NS (400 * NS_PER_MS) /* longer than a closing rank waits between steps */

bool membership_init(struct membership *membership, const struct member_config *config,
		     const struct datagram_io *io, uint64_t now_ns)
{
	*membership = (struct membership){0};

	bool has_memory = session_init(&membership->session, config, now_ns);

	calls_init(&membership->calls, &membership->session, io);
	return has_memory;
}

void membership_free(struct membership *membership)
{
	calls_free(&membership->calls);
	session_free(&membership->session);
}

bool membership_has_calls(const struct membership *membership)
{
	return !STAILQ_EMPTY(&membership->calls.queue);
}

void membership_submit(struct membership *membership, struct collective *collective,
		       uint64_t now_ns)
{
	if (membership->session.fault || membership->close_wanted) {
		collective->done(collective, membership->session.fault ? membership->session.fault
								       : WIRE_FAULT_LOCAL);
		return;
	}
	calls_submit(&membership->calls, collective, now_ns);
}

/* A stalled call gets a fresh timeout once. Else a tree that keeps being lost would hang it. */
static void note_formed(struct membership *membership, uint64_t now_ns)
{
	if (membership->formed_ns > calls_progress_ns(&membership->calls) &&
	    membership_has_calls(membership)) {
		membership->idle_epochs++;
	} else {
		membership->formed_ns = now_ns;
		membership->idle_epochs = 0;
	}
}

static void receive_control(struct membership *membership, const struct wire_message *message,
			    uint64_t now_ns)
{
	if (message->type == WIRE_WELCOME && message->control.mtu > membership->session.config.mtu)
		return;
	if (session_receive(&membership->session, message, now_ns)) {
		note_formed(membership, now_ns);
		calls_welcome(&membership->calls, message, now_ns);
	}
	calls_start(&membership->calls, now_ns);
}

void membership_receive_from_switch(struct membership *membership, const void *datagram,
				    size_t length, uint64_t now_ns)
{
	struct wire_message message;

	if (wire_decode(datagram, length, &message) != WIRE_VALID)
		return;
	membership->heard_ns = now_ns;
	if (message.type >= WIRE_TICKET)
		receive_control(membership, &message, now_ns);
	else if (message.type == WIRE_DOWN || message.type == WIRE_ACK)
		calls_receive_from_tree(&membership->calls, &message, now_ns);
}

static bool switch_is_silent(const struct membership *membership, uint64_t now_ns)
{
	const struct session *session = &membership->session;
	const struct executor *executor = calls_oldest_executor(&membership->calls);

	return (executor == &membership->calls.tree.executor &&
		now_ns - membership->heard_ns >= session->config.timeout_ns) ||
	       session_is_unheard(session, now_ns);
}

static void explain_stall(const struct membership *membership, struct error *why)
{
	const struct session *session = &membership->session;
	const struct executor *executor = calls_oldest_executor(&membership->calls);

	if (session->fault_is_silence)
		error_format(why, "the switch does not answer rank %u; check its link and sumwired",
			     session->config.rank);
	else if (session->outage[0])
		error_format(why, "%s", session->outage);
	else if (membership->idle_epochs >= IDLE_EPOCHS_NAMED &&
		 membership->formed_ns > calls_progress_ns(&membership->calls))
		error_format(why,
			     "its tree was lost %u times in a row; look for a link that flaps or a "
			     "switch that keeps restarting",
			     membership->idle_epochs);
	else
		executor->ops->explain_stall(executor, why);
}

/* Fails the oldest call if it cannot finish. Returns when to look again. */
static uint64_t watch_calls(struct membership *membership, uint64_t now_ns)
{
	struct session *session = &membership->session;
	const struct collective *oldest = STAILQ_FIRST(&membership->calls.queue);
	struct error why;

	if (!oldest || session->phase != SESSION_JOINED || !session_is_ready(session))
		return TIME_NEVER;

	uint64_t since_ns = MAX(membership->formed_ns, membership->remote_transfer_ns);
	uint64_t deadline_ns =
		MAX(calls_progress_ns(&membership->calls), since_ns) + session->config.timeout_ns;

	if (oldest->sequence >= session->closed_at_call) {
		session_fail(session, now_ns, WIRE_FAULT_PEER, "%s closed without making call %u",
			     session->last_notice, oldest->sequence + 1);
	} else if (now_ns >= deadline_ns) {
		session->fault_is_silence = switch_is_silent(membership, now_ns);
		explain_stall(membership, &why);
		session_fail(session, now_ns, WIRE_FAULT_TIMEOUT,
			     "call %u made no progress for %s: %s", oldest->sequence + 1,
			     units_duration(session->config.timeout_ns).text, why.text);
	}
	return deadline_ns;
}

bool membership_switch_is_stopped(const struct membership *membership)
{
	const struct datagram_io *io = &membership->calls.io;

	return io->is_unread && io->is_unread(io->context);
}

static bool send_control(struct membership *membership, uint64_t now_ns)
{
	const struct datagram_io *io = &membership->calls.io;
	const struct collective *oldest = STAILQ_FIRST(&membership->calls.queue);
	struct wire_endpoint group = wire_group();
	struct wire_message message;
	void *datagram = io->claim(io->context);

	if (!datagram)
		return false;
	session_compose(&membership->session, &message, now_ns);
	message.control.finished = oldest ? oldest->sequence : membership->calls.sequence;
	lanes_positions(&membership->calls.tree.lanes, &message.control.positions);
	io->send(io->context, &group, wire_encode(datagram, &message));
	return true;
}

/*
 * A closing rank stays for more than its usual time while another rank may need it: for packets
 * that are not acknowledged, or to repeat its last chunks if the tree is lost. It also waits for a
 * stopped switch, which would otherwise take it for dead. Returns when to look again.
 */
static uint64_t close_if_due(struct membership *membership, uint64_t now_ns)
{
	struct session *session = &membership->session;
	const struct member_config *config = &session->config;

	if (!membership->close_wanted || membership_has_calls(membership))
		return TIME_NEVER;

	uint64_t since_ns = MAX(membership->calls.waited_ns, membership->close_wanted_ns);
	uint64_t silence_ns = config->silence_ns ? config->silence_ns : config->timeout_ns;
	uint64_t needed_ns = session_is_unheard(session, now_ns) ? silence_ns : config->timeout_ns;
	uint64_t usual_ns = MIN(SESSION_CLOSE_NS, config->timeout_ns);

	if ((!calls_are_drained(&membership->calls) || membership->remote_is_unacked) &&
	    now_ns < since_ns + config->timeout_ns) {
		session_finish(session, now_ns);
		session_stay(session, now_ns + usual_ns);
		return since_ns + config->timeout_ns;
	}
	if (now_ns < since_ns + silence_ns && session_is_unheard(session, now_ns) &&
	    membership_switch_is_stopped(membership))
		session_stay(session, now_ns + usual_ns);
	if (now_ns < since_ns + needed_ns && session->is_needed)
		session_stay(session, now_ns + NEEDED_STEP_NS);
	session_close(session, now_ns);
	return TIME_NEVER;
}

uint64_t membership_step(struct membership *membership, uint64_t now_ns)
{
	struct session *session = &membership->session;

	session_expire(session, now_ns);

	/* A renewal goes first, so that chunks cannot keep it out of a full netdev. */
	bool has_room = (session->send_ns > now_ns || send_control(membership, now_ns)) &&
			calls_send(&membership->calls, now_ns);

	calls_end(&membership->calls, now_ns);

	uint64_t stall_ns = watch_calls(membership, now_ns);

	calls_end(&membership->calls, now_ns);

	uint64_t close_ns = close_if_due(membership, now_ns);

	if (!has_room || (session->send_ns <= now_ns && !send_control(membership, now_ns)))
		return now_ns + FULL_RETRY_NS;

	uint64_t calls_ns = calls_deadline(&membership->calls);

	return MIN(MIN(calls_ns, MIN(stall_ns, close_ns)),
		   MIN(session->send_ns, session->give_up_ns));
}

void membership_close(struct membership *membership, uint64_t now_ns)
{
	membership->close_wanted = true;
	membership->close_wanted_ns = now_ns;
	close_if_due(membership, now_ns);
}
