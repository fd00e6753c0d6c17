#include "reduce/rank/calls.h"

#include <stdlib.h>

#include "reduce/algorithms/table.h"
#include "reduce/algorithms/takeover.h"

#define SHORT_PATH_NS (50 * NS_PER_US)
/* Executors are numbered: the tree, and then one for each channel. */
#define EXECUTOR_TREE 0
#define EXECUTOR_OF(channel) (1 + (channel))
#define EXECUTOR_COUNT EXECUTOR_OF(PEER_COLLECTIVE_CHANNELS)

void calls_init(struct calls *calls, struct session *session, const struct datagram_io *io)
{
	const struct member_config *config = &session->config;

	*calls = (struct calls){
		.session = session,
		.config = {.rank = config->rank,
			   .size = config->size,
			   .no_saturate = config->no_saturate,
			   .networks = &session->networks,
			   .places = session->places},
		.io = *io,
	};
	STAILQ_INIT(&calls->queue);
	tree_executor_init(&calls->tree, &calls->config, io);
}

void calls_free(struct calls *calls)
{
	for (unsigned channel = 0; channel < PEER_COLLECTIVE_CHANNELS; channel++)
		hosts_destroy(calls->hosts[channel]);
	free(calls->takeover);
	lanes_free(&calls->tree.lanes);
}

/*
 * A job that began with a tree keeps all-to-all on the main channel after a fallback, since a rank
 * may have one in flight there.
 */
static unsigned executor_for(const struct calls *calls, const struct collective *call)
{
	const struct session *session = calls->session;

	if (algorithm_executor(session->algorithm, call, &calls->config) == ALGORITHM_IN_TREE)
		return EXECUTOR_TREE;
	if (session->algorithm == WIRE_ALGORITHM_RING ||
	    (call->kind == WIRE_ALLTOALL && session->had_tree))
		return EXECUTOR_OF(PEER_CHANNEL_MAIN);
	return EXECUTOR_OF(PEER_CHANNEL_DIRECT);
}

/* NULL if it has not been made, or may not send and receive now. */
static struct executor *running(const struct calls *calls, unsigned number)
{
	const struct session *session = calls->session;

	if (number != EXECUTOR_TREE)
		return session->phase < SESSION_LEAVING ? calls->hosts[number - EXECUTOR_OF(0)]
							: NULL;
	if (session->phase == SESSION_JOINED && session->algorithm == WIRE_ALGORITHM_SWITCH)
		return (struct executor *)&calls->tree.executor;
	return NULL;
}

/* NULL if this rank cannot use that channel now. */
static struct executor *open_hosts(struct calls *calls, enum peer_channel_id id, uint64_t now_ns)
{
	struct session *session = calls->session;
	bool is_direct = id == PEER_CHANNEL_DIRECT;

	if (calls->hosts[id] || !session_is_ready(session) || session->phase >= SESSION_LEAVING ||
	    (is_direct && (session->algorithm == WIRE_ALGORITHM_SWITCH ||
			   session->algorithm == WIRE_ALGORITHM_RING)))
		return running(calls, EXECUTOR_OF(id));

	const struct peer_channel_config channel = session_channel_config(session, id);

	calls->config.order = session->order;
	calls->config.mtu = session->mtu;
	calls->hosts[id] = hosts_create(is_direct ? session->algorithm : WIRE_ALGORITHM_RING,
					&calls->config, &channel, &calls->io);
	if (!calls->hosts[id])
		session_fail(session, now_ns, WIRE_FAULT_LOCAL,
			     "no memory for the host-to-host transport");
	return calls->hosts[id];
}

/* Where a link sets the pace or has a delay, all the lanes are needed to keep it busy. */
static uint32_t inflight_bytes_max(const struct session *session)
{
	bool cpu_sets_pace = !session->path.rate_bps && session->path.rtt_ns < SHORT_PATH_NS;

	return cpu_sets_pace ? session->config.inflight_bytes_max : 0;
}

void calls_start(struct calls *calls, uint64_t now_ns)
{
	struct collective *call;

	calls->tree.inflight_bytes_max = inflight_bytes_max(calls->session);
	while ((call = calls->unstarted) && session_starts_calls(calls->session)) {
		unsigned number = executor_for(calls, call);
		struct executor *executor =
			number == EXECUTOR_TREE
				? &calls->tree.executor
				: open_hosts(calls, number - EXECUTOR_OF(0), now_ns);

		calls->unstarted = STAILQ_NEXT(call, submitted);
		call->path = session_start_call(calls->session);
		if (executor)
			executor->ops->submit(executor, call, now_ns);
	}
}

void calls_end(struct calls *calls, uint64_t now_ns)
{
	enum wire_fault fault = calls->session->fault;
	struct collective *call;

	if (fault)
		calls->unstarted = NULL;
	else if (calls->takeover)
		takeover_poll(calls->takeover);
	while ((call = STAILQ_FIRST(&calls->queue)) && (call->finished || fault)) {
		STAILQ_REMOVE_HEAD(&calls->queue, submitted);
		calls->waited_ns = now_ns;
		call->done(call, call->finished ? WIRE_FAULT_NONE : fault);
		fault = calls->session->fault;
	}
}

/* Ranks must not seem to disagree on what a call does not use. */
static void clear_unused(struct collective *call)
{
	if (!wire_kind_has_root(call->kind))
		call->root = 0;
	if (!wire_kind_folds(call->kind))
		call->op = 0;
	if (call->kind == WIRE_BARRIER) {
		call->type = 0;
		call->count = 0;
	}
}

void calls_submit(struct calls *calls, struct collective *call, uint64_t now_ns)
{
	clear_unused(call);
	call->sequence = calls->sequence++;
	call->finished = false;
	if (STAILQ_EMPTY(&calls->queue))
		calls->waited_ns = now_ns;
	STAILQ_INSERT_TAIL(&calls->queue, call, submitted);
	if (!calls->unstarted)
		calls->unstarted = call;
	calls_start(calls, now_ns);
}

static bool take_over(struct calls *calls, const struct wire_positions *positions, uint64_t now_ns,
		      struct error *err)
{
	if (!calls->session->order)
		return error_set(err, "the tree is gone, and the order of its folds is not known");
	if (!lanes_leave_tree(&calls->tree.lanes, positions, err))
		return false;

	struct executor *direct = open_hosts(calls, PEER_CHANNEL_DIRECT, now_ns);

	calls->waited_ns = now_ns;
	calls->takeover = direct ? takeover_start(&calls->tree.lanes, direct, now_ns) : NULL;
	return calls->takeover || error_set(err, "no memory to go on without the tree");
}

void calls_welcome(struct calls *calls, const struct wire_message *welcome, uint64_t now_ns)
{
	struct session *session = calls->session;
	bool resumed = true;
	struct error err;

	for (unsigned channel = 0; channel < PEER_COLLECTIVE_CHANNELS; channel++)
		if (calls->hosts[channel])
			hosts_set_path(calls->hosts[channel], &session->path);
	if (session->algorithm == WIRE_ALGORITHM_SWITCH)
		resumed = lanes_resume(&calls->tree.lanes, welcome, &session->path, &err);
	else if (calls->tree.lanes.end && !calls->takeover)
		resumed = take_over(calls, &welcome->control.positions, now_ns, &err);
	if (!resumed)
		session_fail(session, now_ns, WIRE_FAULT_LOCAL, "%s", err.text);
}

void calls_receive_from_tree(struct calls *calls, const struct wire_message *message,
			     uint64_t now_ns)
{
	if (running(calls, EXECUTOR_TREE) && message->epoch == calls->session->epoch)
		lanes_receive(&calls->tree.lanes, message, now_ns);
}

void calls_receive_from_peer(struct calls *calls, const struct peer_packet *packet, unsigned marks,
			     uint64_t now_ns)
{
	struct executor *hosts = open_hosts(calls, packet->channel, now_ns);

	if (hosts)
		hosts_receive(hosts, packet, marks, now_ns);
}

bool calls_send(struct calls *calls, uint64_t now_ns)
{
	bool has_room = true;

	for (unsigned number = 0; number < EXECUTOR_COUNT; number++) {
		struct executor *executor = running(calls, number);
		enum wire_fault fault;
		struct error why;

		if (!executor)
			continue;
		has_room = has_room && executor->ops->send(executor, now_ns);
		if ((fault = executor->ops->fault(executor, &why)))
			session_fail(calls->session, now_ns, fault, "%s", why.text);
	}
	return has_room;
}

uint64_t calls_deadline(const struct calls *calls)
{
	uint64_t deadline_ns = TIME_NEVER;

	for (unsigned number = 0; number < EXECUTOR_COUNT; number++) {
		const struct executor *executor = running(calls, number);
		uint64_t due_ns = executor ? executor->ops->deadline(executor) : TIME_NEVER;

		deadline_ns = MIN(deadline_ns, due_ns);
	}
	return deadline_ns;
}

bool calls_are_drained(const struct calls *calls)
{
	for (unsigned number = 0; number < EXECUTOR_COUNT; number++) {
		const struct executor *executor = running(calls, number);

		if (executor && !executor->ops->is_drained(executor))
			return false;
	}
	return true;
}

const struct executor *calls_oldest_executor(const struct calls *calls)
{
	const struct collective *oldest = STAILQ_FIRST(&calls->queue);
	unsigned number = oldest ? executor_for(calls, oldest) : EXECUTOR_TREE;
	const struct executor *hosts =
		number == EXECUTOR_TREE ? NULL : calls->hosts[number - EXECUTOR_OF(0)];

	return hosts ? hosts : &calls->tree.executor;
}

uint64_t calls_progress_ns(const struct calls *calls)
{
	const struct executor *executor = calls_oldest_executor(calls);
	uint64_t progress_ns = executor->ops->progress_ns(executor);

	return MAX(calls->waited_ns, progress_ns);
}
