#include "reduce/transport/peer/state.h"

#include <stdlib.h>

bool peer_fail(struct peer_channel *channel, struct peer_fault fault)
{
	if (!channel->fault.kind)
		channel->fault = fault;
	return false;
}

struct connection *peer_connection(struct peer_channel *channel, unsigned rank)
{
	struct connection *connection = channel->connections[rank];

	if (connection)
		return connection;
	connection = channel->connections[rank] = calloc(1, sizeof(*connection));
	if (!connection) {
		peer_fail(channel, (struct peer_fault){.kind = PEER_FAULT_NO_MEMORY});
		return NULL;
	}
	channel->connection_count++;
	connection->rank = rank;
	connection->network = &channel->networks[peer_network_to(&channel->config, rank)];
	tx_state_init(&connection->tx, &connection->network->timing.sender);
	return connection;
}

bool peer_reserve_message(struct peer_channel *channel)
{
	return message_pool_reserve(&channel->pool) ||
	       peer_fail(channel, (struct peer_fault){.kind = PEER_FAULT_NO_MEMORY});
}

struct peer_position peer_limit(const struct peer_channel *channel)
{
	const struct transfer *transfer = channel->transfer;

	if (transfer && transfer->limit == PEER_INDEX_END)
		return (struct peer_position){channel->call + 1, 0};
	return (struct peer_position){channel->call, transfer ? transfer->limit : 0};
}

struct peer_tag peer_tag_between(const struct peer_channel *channel, unsigned from, unsigned to)
{
	const struct transfer *transfer = channel->transfer;

	return transfer->ops->tag ? transfer->ops->tag(transfer, from, to) : transfer->tag;
}

bool peer_check_tag(struct peer_channel *channel, unsigned from, const struct peer_tag *tag)
{
	struct peer_tag ours = peer_tag_between(channel, from, channel->config.rank);

	return peer_is_endless(channel) || memcmp(&ours, tag, sizeof(ours)) == 0 ||
	       peer_fail(channel, (struct peer_fault){PEER_FAULT_WRONG_TAG, from, channel->call,
						      ours, *tag});
}

void peer_transmit(struct peer_channel *channel, void *datagram, unsigned to,
		   struct peer_packet *packet)
{
	const struct wire_peer *peer = &channel->config.directory[to];

	packet->channel = channel->config.id;
	packet->from = channel->config.rank;
	packet->nonce = peer->nonce;
	channel->io.send(channel->io.context, &peer->endpoint, peer_encode(datagram, packet));
}

bool peer_post(struct peer_channel *channel, unsigned to, struct peer_packet *packet)
{
	void *datagram = channel->io.claim(channel->io.context);

	if (datagram)
		peer_transmit(channel, datagram, to, packet);
	return datagram;
}
