#include "reduce/transport/peer/channel.h"

#include <stdlib.h>

#include "reduce/transport/peer/rx.h"
#include "reduce/transport/peer/stall.h"
#include "reduce/transport/peer/tx.h"

static void set_timing(struct peer_channel *channel)
{
	channel->timing = peer_timing(&channel->config.path, channel->config.mtu);
	for (unsigned id = 0; id < PEER_NETWORK_COUNT; id++)
		channel->networks[id].timing = peer_network_timing(&channel->config, id);
}

struct peer_channel *peer_channel_create(const struct peer_channel_config *config,
					 const struct datagram_io *io)
{
	struct peer_channel *channel = calloc(1, sizeof(*channel));
	struct connection **connections = calloc(config->size, sizeof(struct connection *));

	if (!channel || !connections) {
		free(channel);
		free(connections);
		return NULL;
	}
	channel->config = *config;
	channel->io = *io;
	set_timing(channel);
	channel->connections = connections;
	message_pool_init(&channel->pool, peer_chunk_bytes(config->mtu), io->shared_payload);
	for (unsigned id = 0; id < PEER_NETWORK_COUNT; id++) {
		TAILQ_INIT(&channel->networks[id].tx_queue);
		TAILQ_INIT(&channel->networks[id].turn_queue);
	}
	TAILQ_INIT(&channel->ack_queue);
	TAILQ_INIT(&channel->limit_queue);
	TAILQ_INIT(&channel->early);
	return channel;
}

void peer_channel_destroy(struct peer_channel *channel)
{
	for (unsigned rank = 0; rank < channel->config.size; rank++) {
		struct connection *connection = channel->connections[rank];

		if (!connection)
			continue;
		tx_state_free(&connection->tx, &channel->pool);
		rx_state_free(&connection->rx);
		free(connection);
	}
	message_put_all(&channel->pool, &channel->early);
	message_pool_free(&channel->pool);
	free(channel->connections);
	free(channel);
}

void peer_channel_restart(struct peer_channel *channel)
{
	for (unsigned rank = 0; rank < channel->config.size; rank++) {
		struct connection *connection = channel->connections[rank];

		if (!connection)
			continue;
		sender_restart(&connection->tx.sender);
		heap_set(&channel->timers, &connection->timer, 0);
	}
}

void peer_channel_set_path(struct peer_channel *channel, const struct wire_path *path)
{
	if (memcmp(&channel->config.path, path, sizeof(*path)) == 0)
		return;
	channel->config.path = *path;
	set_timing(channel);
	peer_channel_restart(channel);
}

struct message_pool *peer_channel_pool(struct peer_channel *channel)
{
	return &channel->pool;
}

void peer_channel_begin(struct peer_channel *channel, struct transfer *transfer, uint32_t call,
			uint64_t now_ns)
{
	channel->transfer = transfer;
	channel->call += (uint32_t)(call - channel->call); /* in 64 bits, so it never wraps */
	channel->progress_ns = now_ns;
	channel->probe = (struct stall_probe){.rank = PEER_NONE};
}

void peer_channel_end(struct peer_channel *channel)
{
	channel->transfer = NULL;
	channel->call++;
	peer_rx_make_acks_due(channel);
}

static bool is_for_us(const struct peer_channel *channel, const struct peer_packet *packet)
{
	const struct peer_channel_config *config = &channel->config;

	return packet->nonce == config->directory[config->rank].nonce &&
	       packet->from < config->size && packet->from != config->rank &&
	       packet->payload_bytes <= channel->pool.chunk_bytes;
}

static void take_refusal(struct peer_channel *channel, const struct peer_packet *refusal)
{
	for (unsigned rank = 0; rank < channel->config.size; rank++)
		if (channel->connections[rank] &&
		    channel->config.directory[rank].nonce == refusal->nonce)
			peer_fail(channel,
				  (struct peer_fault){PEER_FAULT_NOT_JOINED, .rank = rank});
}

void peer_channel_receive(struct peer_channel *channel, const struct peer_packet *packet,
			  unsigned marks, uint64_t now_ns)
{
	struct connection *connection;

	if (packet->type == PEER_REFUSAL) {
		take_refusal(channel, packet);
		return;
	}
	if (!is_for_us(channel, packet) || !(connection = peer_connection(channel, packet->from)))
		return;
	if (packet->type == PEER_DATA)
		peer_rx_data(channel, connection, packet, marks, now_ns);
	else if (packet->type == PEER_PROBE)
		peer_rx_probe(channel, connection, packet);
	else if (packet->type == PEER_STATUS)
		peer_stall_take_status(channel, connection, packet);
	else
		peer_tx_take_feedback(channel, connection, packet, now_ns);
}

bool peer_channel_deliver_early(struct peer_channel *channel, uint64_t now_ns)
{
	return peer_rx_deliver_early(channel, now_ns);
}

void peer_channel_wake(struct peer_channel *channel, unsigned rank)
{
	struct connection *connection = peer_connection(channel, rank);

	if (connection)
		peer_tx_schedule(connection);
}

void peer_channel_abandon(struct peer_channel *channel, unsigned rank)
{
	if (channel->connections[rank])
		peer_tx_abandon(channel, channel->connections[rank]);
}

uint64_t peer_channel_arrived(const struct peer_channel *channel, unsigned rank)
{
	return channel->connections[rank] ? channel->connections[rank]->rx.floor : 0;
}

bool peer_channel_has_unacked(const struct peer_channel *channel, unsigned rank)
{
	return channel->connections[rank] && channel->connections[rank]->tx.unacked_bytes;
}

bool peer_channel_is_heard(const struct peer_channel *channel, unsigned rank)
{
	return peer_stall_is_heard(channel->connections[rank]);
}

bool peer_channel_send_acks(struct peer_channel *channel, uint64_t now_ns)
{
	return peer_rx_send_acks(channel, now_ns);
}

bool peer_channel_send_data(struct peer_channel *channel, uint64_t now_ns)
{
	return peer_tx_send(channel, now_ns);
}

bool peer_channel_send_stall_probe(struct peer_channel *channel, uint64_t now_ns)
{
	return peer_stall_send_probe(channel, now_ns);
}

uint64_t peer_channel_deadline(const struct peer_channel *channel)
{
	uint64_t ack_ns = peer_rx_deadline(channel), probe_ns = peer_stall_deadline(channel);

	return MIN(heap_deadline(&channel->timers), MIN(ack_ns, probe_ns));
}

bool peer_channel_is_drained(const struct peer_channel *channel)
{
	return !channel->transfer && channel->unacked_bytes == 0;
}

const struct peer_fault *peer_channel_fault(const struct peer_channel *channel)
{
	return &channel->fault;
}

uint64_t peer_channel_progress_ns(const struct peer_channel *channel)
{
	return channel->progress_ns;
}

void peer_channel_explain_stall(const struct peer_channel *channel, struct error *why)
{
	peer_stall_explain(channel, why);
}

struct peer_stats peer_channel_stats(const struct peer_channel *channel)
{
	return channel->stats;
}

struct peer_footprint peer_channel_footprint(const struct peer_channel_config *config,
					     uint64_t part_bytes)
{
	size_t chunk_bytes = peer_chunk_bytes(config->mtu), bytes = MIN(part_bytes, chunk_bytes);

	return (struct peer_footprint){
		.packet_bytes = bytes,
		.window_packets = peer_timing(&config->path, config->mtu).sender.window.initial *
				  message_weight(chunk_bytes) / message_weight(bytes),
		.message_bytes = message_footprint(bytes, chunk_bytes),
		.connection_bytes = sizeof(struct connection),
	};
}
