/* Cuts what is queued for a rank into packets, as the transport asks for them. Private to this
 * folder. */
#pragma once

#include "reduce/remote/state.h"

bool output_has_packet(const struct remote_peer *to);
/* Needs a message in the pool. */
struct peer_message *output_take(struct remote *remote, struct remote_peer *to);
/* For a rank that has closed. After a fault it leaves the calls alone, which may be gone. */
void output_drop(struct remote *remote, struct remote_peer *peer);
