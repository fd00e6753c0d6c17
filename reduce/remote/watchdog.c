#include "reduce/remote/watchdog.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

/* The one rank that a call waits for, or NULL. */
static const struct remote_peer *awaited_peer(const struct remote *remote,
					      const struct remote_call *call)
{
	const struct remote_peer *peer, *slowest = LIST_FIRST(&remote->unflushed);

	if (remote_kind_is_fence(call->kind)) {
		LIST_FOREACH(peer, &remote->unflushed, unflushed)
			if (peer->progress_ns < slowest->progress_ns)
				slowest = peer;
		return slowest;
	}
	if (call->kind == REMOTE_WAIT || remote_kind_is_multimem(call->kind) ||
	    call->rank == REMOTE_ANY_RANK)
		return NULL;
	return remote->peers[call->rank];
}

static void describe(const struct remote *remote, const struct remote_call *call,
		     struct error *text)
{
	const char *name = remote_kind_name(call->kind);
	char tag[40] = "", rank[32] = "";

	if (remote_kind_is_message(call->kind) && call->tag != REMOTE_ANY_TAG)
		snprintf(tag, sizeof(tag), " with tag %" PRId64, call->tag);
	if (call->kind == REMOTE_RECEIVE && call->rank == REMOTE_ANY_RANK)
		snprintf(rank, sizeof(rank), " from any rank");
	else if (remote_kind_is_message(call->kind) ||
		 (remote_kind_is_one_sided(call->kind) && !remote_kind_is_multimem(call->kind)))
		snprintf(rank, sizeof(rank), " %s rank %d",
			 call->kind == REMOTE_RECEIVE || call->kind == REMOTE_GET ? "from" : "to",
			 call->rank);
	error_format(text, "rank %u's %s%s%s", remote->rank, name, rank, tag);
}

static void explain(const struct remote *remote, const struct remote_call *call, struct error *why)
{
	const struct remote_peer *peer = awaited_peer(remote, call);

	if (peer && !peer_channel_is_heard(remote->channel, peer->rank))
		error_format(why,
			     "rank %u does not acknowledge its packets; check its process, and the "
			     "links between them and their MTU",
			     peer->rank);
	else if (call->kind == REMOTE_WAIT)
		error_format(why, "no rank has given the signal at offset %" PRIu64 " such a value",
			     call->offset);
	else if (remote_is_unmatched(remote, call))
		error_format(why, "no %s matches it",
			     call->kind == REMOTE_SEND ? "receive" : "send");
	else if (peer)
		error_format(why,
			     "the answer of rank %u does not arrive; check the links between them "
			     "and their MTU",
			     peer->rank);
	else
		error_format(why, "%" PRIu64 " ranks have not answered; check their links",
			     call->state.missing);
}

static uint64_t progress_ns(const struct remote *remote, const struct remote_call *call)
{
	const struct remote_peer *peer = awaited_peer(remote, call);

	/* While collectives run for multimem operations, their own timeout applies. */
	if (remote_kind_is_multimem(call->kind) && !LIST_EMPTY(&remote->multimems))
		return remote->now_ns;
	/* Short packets may go on for ever, as from a rank that polls this one's window. */
	if (!peer || remote_is_unmatched(remote, call))
		return MAX(call->state.since_ns, remote->transfer_ns);
	return MAX(call->state.since_ns, peer->progress_ns);
}

static void time_out(struct remote *remote, const struct remote_call *call, uint64_t timeout_ns,
		     const char *outage)
{
	struct error what, why;

	describe(remote, call, &what);
	explain(remote, call, &why);
	remote_fail(remote, WIRE_FAULT_TIMEOUT, "%s made no progress for %s: %s", what.text,
		    units_duration(timeout_ns).text, outage[0] ? outage : why.text);
}

void watchdog_check(struct remote *remote, uint64_t timeout_ns, const char *outage)
{
	const struct remote_call *call;

	remote->watch_ns = TIME_NEVER;
	TAILQ_FOREACH(call, &remote->unfinished, state.listed) {
		if (call->state.since_ns == TIME_NEVER)
			continue;

		uint64_t deadline_ns = progress_ns(remote, call) + timeout_ns;

		if (remote->now_ns >= deadline_ns)
			time_out(remote, call, timeout_ns, outage);
		remote->watch_ns = MIN(remote->watch_ns, deadline_ns);
	}
}
