/* Cuts what is queued for a rank into packets, as the transport asks for them. Private to this
 * folder. */
#pragma once

#include "reduce/remote/state.h"

bool output_has_packet(const struct remote_peer *to);
/* Needs a message in the pool. */
struct peer_message *output_take(struct remote *remote, struct remote_peer *to);
void output_free(struct remote_peer *peer);
