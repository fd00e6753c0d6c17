/*
 * Takes each packet to what handles it. An ordered packet is held until all earlier ones of its
 * connection have arrived. Private to this folder.
 */
#pragma once

#include "reduce/remote/state.h"

/* As it arrives. Needs a message in the pool. */
void input_accept(struct remote *remote, const struct peer_packet *data);
/* Handles those that were held, now that all packets below that number have arrived. */
void input_release(struct remote *remote, struct remote_peer *from, uint64_t arrived);
/* One that is in order. */
void input_handle(struct remote *remote, struct remote_peer *from,
		  const struct peer_message *message);
