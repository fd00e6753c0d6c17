#include "reduce/rank/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"

#define RETRY_FIRST_NS (2 * NS_PER_MS)
#define RETRY_RTTS 4
#define RETRY_MAX_NS (100 * NS_PER_MS)
#define RENEWALS_PER_LEASE 5
#define UNHEARD_NS NS_PER_S
#define LEAVE_NS (250 * NS_PER_MS)

static void enter(struct session *session, enum session_phase phase, uint64_t give_up_ns,
		  uint64_t now_ns)
{
	session->phase = phase;
	session->give_up_ns = give_up_ns;
	session->send_ns = phase == SESSION_ENDED ? TIME_NEVER : now_ns;
	session->retry_ns = RETRY_FIRST_NS;
}

static void start_attempt(struct session *session, uint64_t give_up_ns, uint64_t now_ns)
{
	session->attempt++;
	enter(session, SESSION_JOINING, give_up_ns, now_ns);
}

bool session_init(struct session *session, const struct member_config *config, uint64_t now_ns)
{
	*session = (struct session){.config = *config,
				    .algorithm = config->algorithm,
				    .unanswered_ns = TIME_NEVER,
				    .closed_at_call = UINT64_MAX};
	start_attempt(session, now_ns + config->timeout_ns, now_ns);
	session->directory =
		config->shared_directory ?: calloc(config->size, sizeof(*session->directory));
	session->order = calloc(config->size, sizeof(*session->order));
	session->places = calloc(config->size, sizeof(*session->places));
	return session->directory && session->order && session->places;
}

void session_free(struct session *session)
{
	if (!session->config.shared_directory)
		free(session->directory);
	free(session->order);
	free(session->places);
}

static void set_fault(struct session *session, enum wire_fault fault, const char *cause)
{
	/* A closing member has all its results, and close succeeds whatever happens next. */
	if (session->fault || session->closing)
		return;
	session->fault = fault;
	error_format(&session->fault_text, "tree \"%s\": %s", session->config.name, cause);
}

void session_fail(struct session *session, uint64_t now_ns, enum wire_fault fault,
		  const char *format, ...)
{
	va_list args;

	if (session->phase >= SESSION_LEAVING)
		return;
	va_start(args, format);
	vsnprintf(session->cause, sizeof(session->cause), format, args);
	va_end(args);
	set_fault(session, fault, session->cause);
	enter(session, SESSION_LEAVING, now_ns + LEAVE_NS, now_ns);
}

void session_finish(struct session *session, uint64_t now_ns)
{
	if (session->done || session->phase >= SESSION_LEAVING)
		return;
	session->done = true;
	session->send_ns = now_ns;
}

void session_close(struct session *session, uint64_t now_ns)
{
	if (session->closing || session->phase >= SESSION_LEAVING)
		return;
	if (!session_is_ready(session)) {
		session_fail(session, now_ns, WIRE_FAULT_LOCAL,
			     "closed before all ranks had joined");
		return;
	}
	session->done = session->closing = true;
	enter(session, session->phase, now_ns + MIN(SESSION_CLOSE_NS, session->config.timeout_ns),
	      now_ns);
}

void session_stay(struct session *session, uint64_t until_ns)
{
	if (session->closing && session->phase < SESSION_LEAVING)
		session->give_up_ns = MAX(session->give_up_ns, until_ns);
}

static void await_renewal(struct session *session, uint64_t now_ns)
{
	/* A closing member keeps asking, in case the word that all have closed is lost. */
	if (session->closing || !session_is_ready(session))
		return;
	session->give_up_ns = TIME_NEVER;
	session->send_ns = now_ns + session->renew_every_ns;
	session->retry_ns = RETRY_MAX_NS / 2;
}

struct peer_channel_config session_channel_config(const struct session *session,
						  enum peer_channel_id id)
{
	return (struct peer_channel_config){
		.id = id,
		.rank = session->config.rank,
		.size = session->config.size,
		.mtu = session->mtu,
		.path = session->path,
		.directory = session->directory,
		.networks = &session->networks,
		.places = session->places,
	};
}

struct wire_path session_start_call(struct session *session)
{
	struct wire_path_version *version = &session->path_version;
	bool has_version = version->started++ >= version->first_call && version->number;

	return has_version ? session->path : session->earlier_path;
}

static void take_path(struct session *session, const struct wire_control *welcome)
{
	struct wire_path_version *version = &session->path_version;

	if (welcome->path_version.number <= version->number)
		return;
	if (version->number)
		session->earlier_path = session->path;
	session->path = welcome->path;
	version->number = welcome->path_version.number;
	version->first_call = welcome->path_version.first_call;
}

static void receive_welcome(struct session *session, const struct wire_message *welcome,
			    uint64_t now_ns)
{
	const struct wire_control *control = &welcome->control;

	if (!session->epoch)
		session->mtu = control->mtu;
	if (session->algorithm == WIRE_ALGORITHM_SWITCH) {
		session->had_tree = control->positions.lanes;
		if (!control->stripe_count) {
			session->algorithm = WIRE_ALGORITHM_DIRECT;
			memcpy(session->fallback, control->text, sizeof(session->fallback));
		}
	}
	take_path(session, control);
	session->epoch = welcome->epoch;
	session->renew_every_ns = control->lease_ms * NS_PER_MS / RENEWALS_PER_LEASE;
	session->last_notice[0] = '\0';
	enter(session, SESSION_JOINED, session->give_up_ns, now_ns);
	await_renewal(session, now_ns);
}

static void check_order(struct session *session, uint64_t now_ns)
{
	if (fold_order_is_valid(session->order, session->config.size))
		return;
	free(session->order);
	session->order = NULL;
	if (session->algorithm != WIRE_ALGORITHM_SWITCH &&
	    session->algorithm != WIRE_ALGORITHM_RING)
		session_fail(session, now_ns, WIRE_FAULT_REFUSED,
			     "the direct algorithm needs a newer sumwired than this switch's");
}

/* Without valid places, the ranks count as one switched domain. */
static void check_places(struct session *session)
{
	if (wire_places_are_valid(&session->networks, session->places, session->config.size))
		return;
	session->networks = (struct wire_networks){
		.domains = 1,
		.scale_up = {.rate_bps = session->path.rate_bps,
			     .delay_ns = session->path.rtt_ns / 2},
	};
	for (uint16_t rank = 0; rank < session->config.size; rank++)
		session->places[rank] = (struct wire_place){0, rank, rank};
}

static void receive_peers(struct session *session, const struct wire_control *page, uint64_t now_ns)
{
	if (page->first_peer != session->located || !page->peer_count ||
	    page->peer_count > session->config.size - session->located)
		return;
	for (unsigned i = 0; i < page->peer_count; i++) {
		struct wire_peer *peer = &session->directory[session->located];

		*peer = page->peers[i];
		session->places[session->located] = peer->place;
		session->order[session->located++] = peer->step;
		if (peer->bypass && !session->config.bypass)
			peer->endpoint.ip = wire_alias_ip(peer->endpoint.mac);
	}
	if (!session->path_version.number)
		session->path = page->path;
	session->networks = page->networks;
	enter(session, SESSION_JOINED, session->give_up_ns, now_ns);
	await_renewal(session, now_ns);
	if (session_is_ready(session)) {
		check_places(session);
		check_order(session, now_ns);
	}
}

static bool receive_joining(struct session *session, const struct wire_message *message,
			    uint64_t now_ns)
{
	const struct wire_control *control = &message->control;

	switch (message->type) {
	case WIRE_TICKET:
		session->ticket = control->ticket;
		start_attempt(session, session->give_up_ns, now_ns);
		return false;
	case WIRE_WAIT:
		memcpy(session->last_notice, control->text, sizeof(session->last_notice));
		return false;
	case WIRE_WELCOME:
		receive_welcome(session, message, now_ns);
		return true;
	default:
		return false;
	}
}

static void receive_lease(struct session *session, const struct wire_control *lease,
			  uint64_t now_ns)
{
	await_renewal(session, now_ns);
	for (unsigned i = 0; i < lease->closed_bytes; i++) {
		session->closed_is_new |= lease->closed[i] & ~session->closed[i];
		session->closed[i] |= lease->closed[i];
	}
	if (lease->finished == UINT64_MAX) {
		memcpy(session->outage, lease->text, sizeof(session->outage));
	} else if (lease->finished < session->closed_at_call) {
		session->closed_at_call = lease->finished;
		memcpy(session->last_notice, lease->text, sizeof(session->last_notice));
	}
}

static void rejoin(struct session *session, uint64_t now_ns)
{
	session->rejoins++;
	session->outage[0] = '\0';
	session->last_notice[0] = '\0';
	session->closed_at_call = UINT64_MAX;
	start_attempt(session, MIN(session->give_up_ns, now_ns + session->config.timeout_ns),
		      now_ns);
	/* Calls stand still until all ranks are back, so a lost message is soon repeated. */
	if (session->path.rtt_ns)
		session->retry_ns =
			MIN(RETRY_RTTS * session->path.rtt_ns + session->path.host_pause_ns,
			    RETRY_MAX_NS);
}

bool session_receive(struct session *session, const struct wire_message *message, uint64_t now_ns)
{
	const struct wire_control *control = &message->control;

	if (message->type == WIRE_REJOIN) {
		if (session->phase == SESSION_JOINED && message->epoch == session->epoch)
			rejoin(session, now_ns);
		return false;
	}
	if (control->nonce != session->config.nonce || control->attempt != session->attempt ||
	    session->phase == SESSION_ENDED)
		return false;
	session->unanswered_ns = TIME_NEVER;
	if (message->type == WIRE_FAULT) {
		set_fault(session, control->fault, control->text);
		enter(session, SESSION_ENDED, TIME_NEVER, now_ns);
	} else if (message->type == WIRE_CLOSED && (session->done || session->fault)) {
		enter(session, SESSION_ENDED, TIME_NEVER, now_ns);
	} else if (message->type == WIRE_TICKET && session->phase == SESSION_LEAVING) {
		/* It failed before it was a member, and must be one to tell the others why. */
		session->ticket = control->ticket;
		session->send_ns = now_ns;
	} else if (message->type == WIRE_LEASE && session->phase == SESSION_JOINED) {
		session->is_needed = message->flags & WIRE_FLAG_NEEDED;
		receive_lease(session, control, now_ns);
	} else if (message->type == WIRE_PEERS && session->phase == SESSION_JOINED) {
		receive_peers(session, control, now_ns);
	} else if (session->phase == SESSION_JOINING) {
		return receive_joining(session, message, now_ns);
	}
	return false;
}

bool session_is_unheard(const struct session *session, uint64_t now_ns)
{
	return session->unanswered_ns < now_ns && now_ns - session->unanswered_ns >= UNHEARD_NS;
}

static void fail_to_form(struct session *session, uint64_t now_ns)
{
	session->fault_is_silence = !session->last_notice[0] || session_is_unheard(session, now_ns);
	session_fail(session, now_ns, WIRE_FAULT_TIMEOUT, "not %s after %s: %s",
		     session_is_ready(session) ? "formed again" : "formed",
		     units_duration(session->config.timeout_ns).text,
		     !session->fault_is_silence
			     ? session->last_notice
			     : "no switch answers; check that this host's link is up "
			       "and leads to a running sumwired");
}

void session_expire(struct session *session, uint64_t now_ns)
{
	if (now_ns < session->give_up_ns)
		return;
	if (session->phase == SESSION_LEAVING)
		enter(session, SESSION_ENDED, TIME_NEVER, now_ns);
	else if (session->closing)
		enter(session, SESSION_LEAVING, now_ns + LEAVE_NS, now_ns);
	else
		fail_to_form(session, now_ns);
}

static uint8_t flags_of(const struct session *session)
{
	const struct member_config *config = &session->config;

	return (config->algorithm != WIRE_ALGORITHM_SWITCH ? WIRE_FLAG_HOSTS : 0) |
	       (config->algorithm != WIRE_ALGORITHM_RING ? WIRE_FLAG_DIRECT : 0) |
	       (config->strict ? WIRE_FLAG_STRICT : 0) | (config->bypass ? WIRE_FLAG_BYPASS : 0) |
	       (session_has_fallen_back(session) ? WIRE_FLAG_FELL_BACK : 0) |
	       (session->asks_closed ? WIRE_FLAG_ASKS_CLOSED : 0) |
	       (session->done ? WIRE_FLAG_DONE : 0) | (session->closing ? WIRE_FLAG_CLOSING : 0);
}

void session_compose(struct session *session, struct wire_message *message, uint64_t now_ns)
{
	static const enum wire_type types[] = {
		[SESSION_JOINING] = WIRE_JOIN,
		[SESSION_JOINED] = WIRE_RENEW,
		[SESSION_LEAVING] = WIRE_LEAVE,
	};
	const struct member_config *config = &session->config;

	bool locating = session->phase == SESSION_JOINED && !session_is_ready(session);

	wire_start(message, locating ? WIRE_LOCATE : types[session->phase], session->epoch,
		   config->rank);
	message->flags = flags_of(session);
	message->control = (struct wire_control){
		.job = config->job,
		.nonce = config->nonce,
		.ticket = session->ticket,
		.attempt = session->attempt,
		.rank = config->rank,
		.size = config->size,
		.mtu = session->epoch ? session->mtu : config->mtu,
		.first_peer = session->located,
		.has_places = locating,
		.lanes = config->lanes,
		.prefix_bits = config->prefix_bits,
		.algorithm = config->algorithm,
		.lease_ms = MIN(howmany(config->timeout_ns, NS_PER_MS), UINT32_MAX),
		.fault = session->fault,
		.path = session->path,
		.has_path_version = true,
		.path_version = session->path_version,
	};
	name_copy(message->control.name, config->name);
	if (session_is_ready(session))
		message->control.networks = session->networks;
	/* A new manager learns from the JOINs why the job fell back, for ranks yet to be told. */
	memcpy(message->control.text,
	       message->type == WIRE_JOIN ? session->fallback : session->cause, WIRE_TEXT_SIZE);
	session->unanswered_ns = MIN(session->unanswered_ns, now_ns);
	session->send_ns = now_ns + session->retry_ns;
	session->retry_ns = MIN(2 * session->retry_ns, RETRY_MAX_NS);
}
