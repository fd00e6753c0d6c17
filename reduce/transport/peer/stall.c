#include "reduce/transport/peer/stall.h"

#define PROBE_EVERY_NS (50 * NS_PER_MS)
#define UNANSWERED_MAX 3

bool peer_stall_is_heard(const struct connection *connection)
{
	return !connection || connection->tx.sender.probes <= UNANSWERED_MAX;
}

bool peer_stall_send_status(struct peer_channel *channel, const struct connection *connection)
{
	struct peer_packet status = {.type = PEER_STATUS,
				     .number = connection->tx.next_number,
				     .position.call = channel->call};

	if (channel->transfer)
		status.tag = peer_tag_between(channel, channel->config.rank, connection->rank);
	else
		status.flags = PEER_FLAG_IDLE;
	return peer_post(channel, connection->rank, &status);
}

/* PEER_NONE if this rank has early data for the call, since it is then the slow one itself. */
static int awaited_rank(const struct peer_channel *channel)
{
	const struct peer_message *early = message_of(TAILQ_FIRST(&channel->early));

	if (early && early->position.call == channel->call)
		return PEER_NONE;
	return channel->transfer->ops->awaited(channel->transfer);
}

/* The rank that holds the transfer up: one that takes no packets, or else one that sends none. */
static int blocking_rank(const struct peer_channel *channel)
{
	int awaited = awaited_rank(channel);

	if (channel->transfer->unsent || awaited == PEER_NONE)
		for (unsigned rank = 0; rank < channel->config.size; rank++) {
			const struct connection *connection = channel->connections[rank];

			if (connection && (connection->probe_ns || connection->tx.sender.probes))
				return (int)rank;
		}
	return awaited;
}

void peer_stall_take_status(struct peer_channel *channel, const struct connection *connection,
			    const struct peer_packet *status)
{
	uint64_t call = status->position.call;
	bool in_our_call = call == channel->call && !(status->flags & PEER_FLAG_IDLE);
	bool has_sent_more = status->number > connection->rx.floor;

	if (!channel->transfer || peer_is_endless(channel) ||
	    (in_our_call && !peer_check_tag(channel, connection->rank, &status->tag)) ||
	    connection->rank != channel->probe.rank)
		return;
	channel->probe.unanswered = 0;
	channel->probe.in_call = in_our_call || call > channel->call;
	channel->probe.has_sent_more = has_sent_more;
	if (call > channel->call && !has_sent_more && awaited_rank(channel) == connection->rank)
		peer_fail(channel,
			  (struct peer_fault){.kind = PEER_FAULT_NEVER_SENT,
					      .rank = connection->rank,
					      .call = channel->call,
					      .ours = peer_tag_between(channel, connection->rank,
								       channel->config.rank)});
}

uint64_t peer_stall_deadline(const struct peer_channel *channel)
{
	uint64_t every_ns = MAX(PROBE_EVERY_NS, 2 * channel->timing.sender.rtt_ns);

	if (!channel->transfer || peer_is_endless(channel))
		return TIME_NEVER;
	return MAX(channel->progress_ns, channel->probe.sent_ns) + every_ns;
}

bool peer_stall_send_probe(struct peer_channel *channel, uint64_t now_ns)
{
	struct stall_probe *probe = &channel->probe;

	if (now_ns < peer_stall_deadline(channel))
		return true;

	int rank = blocking_rank(channel);

	if (rank != PEER_NONE &&
	    !peer_post(channel, rank, &(struct peer_packet){.type = PEER_PROBE}))
		return false;
	if (rank != probe->rank)
		*probe = (struct stall_probe){.rank = rank};
	probe->sent_ns = now_ns;
	probe->unanswered++;
	return true;
}

void peer_stall_explain(const struct peer_channel *channel, struct error *why)
{
	const struct stall_probe *probe = &channel->probe;
	int rank = channel->transfer ? blocking_rank(channel) : PEER_NONE;
	unsigned own = channel->config.rank;

	if (rank == PEER_NONE) {
		error_format(why, "rank %u gets its packets through too slowly; check its links",
			     own);
		return;
	}

	const struct connection *connection = channel->connections[rank];

	if (rank != probe->rank)
		error_format(why, "rank %u waits for rank %d", own, rank);
	else if (probe->unanswered > UNANSWERED_MAX)
		error_format(why,
			     "rank %d does not answer rank %u; check its process and the links "
			     "between them",
			     rank, own);
	else if (!probe->in_call)
		error_format(why, "rank %d has not made this call", rank);
	else if (probe->has_sent_more || (connection && connection->tx.sender.probes))
		error_format(why,
			     "rank %d answers rank %u, but packets of up to %u bytes do not pass "
			     "between them; check the MTU of their links",
			     rank, own, channel->config.mtu);
	else
		error_format(why, "rank %u waits for rank %d, which is itself held up", own, rank);
}
