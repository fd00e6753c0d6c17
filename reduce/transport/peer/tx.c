#include "reduce/transport/peer/tx.h"

enum stop {
	STOP_NONE,
	STOP_CONNECTION,   /* it has nothing to send, or no room */
	STOP_NO_CREDIT,    /* the other rank's limit is too low */
	STOP_NETWORK,      /* its connections together have enough under way */
	STOP_BACKPRESSURE, /* the netdev is full */
};

/* Any change to a TX state goes between these two. */
static void subtract_totals(struct peer_channel *channel, const struct connection *connection)
{
	connection->network->flight_bytes -= connection->counted_bytes;
	channel->unacked_bytes -= connection->tx.unacked_bytes;
}

/* Where messages stand alone, those for a rank that does not answer must not hold up the others. */
static void add_totals(struct peer_channel *channel, struct connection *connection)
{
	bool is_left_out = connection->tx.sender.probes && peer_is_endless(channel);

	connection->counted_bytes = is_left_out ? 0 : connection->tx.flight_bytes;
	connection->network->flight_bytes += connection->counted_bytes;
	channel->unacked_bytes += connection->tx.unacked_bytes;
}

/* Repairs and probes go first, since the rank's limits do not apply to them. */
static bool is_urgent(const struct connection *connection)
{
	return !TAILQ_EMPTY(&connection->tx.waiting) || connection->probe_ns ||
	       connection->wants_tail_probe;
}

void peer_tx_schedule(struct connection *connection)
{
	if (is_urgent(connection))
		queue_move_to_front(&connection->network->tx_queue, &connection->in_tx_queue);
	else
		queue_append(&connection->network->tx_queue, &connection->in_tx_queue);
}

void peer_tx_take_feedback(struct peer_channel *channel, struct connection *connection,
			   const struct peer_packet *feedback, uint64_t now_ns)
{
	subtract_totals(channel, connection);
	if (feedback->type == PEER_ACK)
		tx_state_take_ack(&connection->tx, &channel->pool, feedback, now_ns);
	else if (tx_state_take_nack(&connection->tx, feedback, now_ns))
		channel->stats.trimmed += !(feedback->flags & PEER_FLAG_REFUSED);
	add_totals(channel, connection);
	/* Its timer is looked at when the channel next sends. */
	heap_set(&channel->timers, &connection->timer, 0);
}

void peer_tx_abandon(struct peer_channel *channel, struct connection *connection)
{
	subtract_totals(channel, connection);
	tx_state_free(&connection->tx, &channel->pool);
	tx_state_init(&connection->tx, &connection->network->timing.sender);
	add_totals(channel, connection);
}

/* More than one window that fills the path would only queue in this rank's own link. */
static bool has_room(const struct peer_channel *channel, const struct peer_network *network,
		     double window)
{
	double packets = MAX(window, network->timing.flight_packets);

	return (double)network->flight_bytes <
		       packets * (double)message_weight(channel->pool.chunk_bytes) &&
	       channel->unacked_bytes < channel->timing.unacked_bytes_max;
}

static enum stop send_message(struct peer_channel *channel, struct connection *connection,
			      struct peer_message *message, uint64_t now_ns)
{
	void *datagram = channel->io.claim(channel->io.context);
	bool repeat = message->was_sent;

	if (!datagram)
		return STOP_BACKPRESSURE;
	subtract_totals(channel, connection);
	tx_state_mark_sent(&connection->tx, message, now_ns);
	add_totals(channel, connection);
	channel->stats.packets++;
	channel->stats.retransmissions += repeat;
	peer_transmit(channel, datagram, connection->rank,
		      &(struct peer_packet){
			      .type = PEER_DATA,
			      .flags = repeat ? WIRE_FLAG_REPEAT : 0,
			      .number = message->packet.number,
			      .stamp = message->packet.sent_ns,
			      .position = message->position,
			      .tag = message->tag,
			      .saturated = message->saturated,
			      .payload = message->payload,
			      .payload_bytes = message->bytes,
		      });
	return STOP_NONE;
}

static struct peer_message *take_message(struct peer_channel *channel,
					 struct connection *connection,
					 struct peer_position position, uint64_t now_ns)
{
	struct peer_message *message =
		channel->transfer->ops->take(channel->transfer, connection->rank);

	message->position = position;
	if (!peer_is_endless(channel))
		message->tag = peer_tag_between(channel, channel->config.rank, connection->rank);
	subtract_totals(channel, connection);
	tx_state_add(&connection->tx, message);
	add_totals(channel, connection);
	channel->progress_ns = now_ns;
	return message;
}

/* Of the transfer's next message. Its index is PEER_INDEX_END if there is none. */
static struct peer_position new_position(const struct peer_channel *channel,
					 const struct connection *connection)
{
	const struct transfer *transfer = channel->transfer;

	return (struct peer_position){channel->call,
				      transfer ? transfer->ops->peek(transfer, connection->rank)
					       : PEER_INDEX_END};
}

/*
 * Repairs go first. But one that is beyond the limit lets an earlier new message pass, since the
 * receiver may need that to raise its limit. NULL if the next message is a new one.
 */
static struct peer_message *next_waiting(const struct peer_channel *channel,
					 const struct connection *connection)
{
	struct peer_message *waiting = message_of(TAILQ_FIRST(&connection->tx.waiting));

	if (waiting && !tx_state_has_credit(&connection->tx, waiting->position) &&
	    peer_is_before(new_position(channel, connection), waiting->position))
		return NULL;
	return waiting;
}

/* Of the message that is to go next. Its index is PEER_INDEX_END if there is none. */
static struct peer_position next_position(const struct peer_channel *channel,
					  const struct connection *connection)
{
	const struct peer_message *waiting = next_waiting(channel, connection);

	return waiting ? waiting->position : new_position(channel, connection);
}

/* Half of the memory is kept for messages that have credit, which a late rank cannot hold up. */
static bool may_send_without_credit(const struct peer_channel *channel, const struct tx_state *tx)
{
	if (tx_state_is_refused(tx))
		return false;
	return !TAILQ_EMPTY(&tx->waiting) ||
	       (tx_state_is_first_window(tx, channel->call) &&
		channel->unacked_bytes < channel->timing.unacked_bytes_max / 2);
}

/* Sets `room_ns` if the window is what stops it. */
static enum stop send_one(struct peer_channel *channel, struct connection *connection,
			  uint64_t *room_ns, uint64_t now_ns)
{
	struct tx_state *tx = &connection->tx;
	struct peer_message *waiting = next_waiting(channel, connection);
	struct peer_position position =
		waiting ? waiting->position : new_position(channel, connection);

	if (position.index == PEER_INDEX_END)
		return STOP_CONNECTION;
	if (!tx_state_has_credit(tx, position) && !peer_is_endless(channel) &&
	    !may_send_without_credit(channel, tx))
		return STOP_NO_CREDIT;

	uint64_t earliest_ns = sender_room_ns(&tx->sender);

	if (earliest_ns > now_ns) {
		*room_ns = earliest_ns;
		return STOP_CONNECTION;
	}
	if (waiting)
		return send_message(channel, connection, waiting, now_ns);
	if (!tx_state_has_number(tx) || !peer_reserve_message(channel))
		return STOP_CONNECTION;
	if (!has_room(channel, connection->network, tx->sender.window.packets))
		return STOP_NETWORK;
	return send_message(channel, connection,
			    take_message(channel, connection, position, now_ns), now_ns);
}

/* The other rank advertises its limit when that rises, so this is only in case that is lost. */
static enum stop probe_limit(struct peer_channel *channel, struct connection *connection,
			     uint64_t now_ns)
{
	if (connection->probe_ns > now_ns)
		return STOP_NO_CREDIT;
	if (connection->probe_ns) {
		struct peer_packet packet = {.type = PEER_PROBE,
					     .position = next_position(channel, connection)};

		if (!peer_post(channel, connection->rank, &packet))
			return STOP_BACKPRESSURE;
		connection->probes++;
	}
	connection->probe_ns =
		now_ns + sender_backoff_ns(&connection->tx.sender,
					   sender_rto_ns(&connection->tx.sender),
					   connection->probes, channel->connection_count);
	return STOP_NO_CREDIT;
}

/*
 * A tail probe is DATA without a payload, whose number has been acknowledged, as in a keep-alive of
 * TCP. False if one is due and the netdev is full.
 */
static bool probe_tail(struct peer_channel *channel, struct connection *connection, uint64_t now_ns)
{
	struct tx_state *tx = &connection->tx;

	if (sender_wants_probe(&tx->sender, now_ns)) {
		void *datagram = channel->io.claim(channel->io.context);

		if (!datagram)
			return false;
		peer_transmit(channel, datagram, connection->rank,
			      &(struct peer_packet){.type = PEER_DATA,
						    .number = tx->floor - 1,
						    .stamp = sender_probe(&tx->sender, now_ns)});
		subtract_totals(channel, connection);
		add_totals(channel, connection);
	}
	connection->wants_tail_probe = false;
	return true;
}

static enum stop serve(struct peer_channel *channel, struct connection *connection, uint64_t now_ns)
{
	uint64_t due_ns = TIME_NEVER;
	enum stop stop;

	while ((stop = send_one(channel, connection, &due_ns, now_ns)) == STOP_NONE)
		connection->probe_ns = connection->probes = 0;
	if (stop == STOP_NO_CREDIT)
		stop = probe_limit(channel, connection, now_ns);
	else
		connection->probe_ns = connection->probes = 0;
	if (stop == STOP_NO_CREDIT)
		due_ns = connection->probe_ns;
	if (stop == STOP_BACKPRESSURE || !probe_tail(channel, connection, now_ns))
		return STOP_BACKPRESSURE;

	uint64_t loss_ns = sender_deadline(&connection->tx.sender);

	heap_set(&channel->timers, &connection->timer, MIN(due_ns, loss_ns));
	return stop;
}

static void expire(struct peer_channel *channel, struct connection *connection, uint64_t now_ns)
{
	subtract_totals(channel, connection);
	channel->stats.timeouts += tx_state_expire(&connection->tx, now_ns);
	add_totals(channel, connection);
	connection->wants_tail_probe = sender_wants_probe(&connection->tx.sender, now_ns);
	if (!connection->wants_tail_probe)
		heap_set(&channel->timers, &connection->timer,
			 sender_deadline(&connection->tx.sender));
	peer_tx_schedule(connection);
}

/* The transfer names its peers in one order, so those of the other network are set aside. */
static void start_turn(struct peer_channel *channel, struct peer_network *network)
{
	struct transfer *transfer = channel->transfer;
	struct connection *connection;
	int rank;

	while (TAILQ_EMPTY(&network->turn_queue)) {
		if ((rank = transfer->ops->next_peer(transfer)) == PEER_NONE ||
		    !(connection = peer_connection(channel, rank)))
			return;
		queue_append(&connection->network->turn_queue, &connection->in_turn_queue);
	}
	connection =
		CONTAINER_OF(TAILQ_FIRST(&network->turn_queue), struct connection, in_turn_queue);
	queue_remove(&network->turn_queue, &connection->in_turn_queue);
	peer_tx_schedule(connection);
}

/* Serves the network's first connection. STOP_NETWORK if none of them can send now. */
static enum stop serve_next(struct peer_channel *channel, struct peer_network *network,
			    uint64_t now_ns)
{
	struct connection_queue *queue = &network->tx_queue;

	if (TAILQ_EMPTY(queue) && channel->transfer && !peer_is_endless(channel) &&
	    has_room(channel, network, 0))
		start_turn(channel, network);
	if (TAILQ_EMPTY(queue))
		return STOP_NETWORK;

	struct connection *connection =
		CONTAINER_OF(TAILQ_FIRST(queue), struct connection, in_tx_queue);
	enum stop stop = serve(channel, connection, now_ns);
	struct queue_entry *next = TAILQ_NEXT(&connection->in_tx_queue, link);

	if (stop == STOP_BACKPRESSURE ||
	    (stop == STOP_NETWORK &&
	     !(next && is_urgent(CONTAINER_OF(next, struct connection, in_tx_queue)))))
		return stop;
	queue_remove(queue, &connection->in_tx_queue);
	if (stop == STOP_NETWORK)
		queue_append(queue, &connection->in_tx_queue);
	return STOP_CONNECTION;
}

bool peer_tx_send(struct peer_channel *channel, uint64_t now_ns)
{
	bool has_served;

	for (struct heap_node *timer; (timer = heap_pop(&channel->timers, now_ns));)
		expire(channel, CONTAINER_OF(timer, struct connection, timer), now_ns);
	do {
		has_served = false;
		/* The slower network first. */
		for (unsigned id = peer_network_count(&channel->config); id--;) {
			enum stop stop = serve_next(channel, &channel->networks[id], now_ns);

			if (stop == STOP_BACKPRESSURE)
				return false;
			has_served |= stop != STOP_NETWORK;
		}
	} while (has_served);
	return true;
}
