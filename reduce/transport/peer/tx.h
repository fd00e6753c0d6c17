/*
 * The TX scheduler: which connection sends what, and when. A connection stays in the TX queue until
 * something of its own stops it, and feedback or its timer brings it back. The transfer turns to
 * another rank only when the queue is empty and this rank's link has room. Private to this folder.
 */
#pragma once

#include "reduce/transport/peer/state.h"

/* An ACK or a NACK. */
void peer_tx_take_feedback(struct peer_channel *channel, struct connection *connection,
			   const struct peer_packet *feedback, uint64_t now_ns);
/* Into the TX queue. */
void peer_tx_schedule(struct connection *connection);
void peer_tx_abandon(struct peer_channel *channel, struct connection *connection);
bool peer_tx_send(struct peer_channel *channel, uint64_t now_ns);
