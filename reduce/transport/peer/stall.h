/*
 * The stall probe. A rank that gets no data asks the one that it waits for which call that is in.
 * This finds ranks that disagree though no data shows it, and gives a timeout its cause. Private to
 * this folder.
 */
#pragma once

#include "reduce/transport/peer/state.h"

bool peer_stall_send_probe(struct peer_channel *channel, uint64_t now_ns);
uint64_t peer_stall_deadline(const struct peer_channel *channel);

bool peer_stall_send_status(struct peer_channel *channel, const struct connection *connection);
void peer_stall_take_status(struct peer_channel *channel, const struct connection *connection,
			    const struct peer_packet *status);

/* NULL is allowed. */
bool peer_stall_is_heard(const struct connection *connection);
void peer_stall_explain(const struct peer_channel *channel, struct error *why);
