/*
 * Sends and receives, and how they are matched. A message that fits one packet goes at once, as far
 * as the receiver has room for such. Any other is offered, and the receive that matches it pulls it
 * straight into its buffer. Private to this folder.
 */
#pragma once

#include "reduce/remote/state.h"

void match_start_send(struct remote *remote, struct remote_call *send);
void match_start_receive(struct remote *remote, struct remote_call *receive);

/* An OFFER or an EAGER. */
void match_take_offer(struct remote *remote, struct remote_peer *from,
		      const struct remote_packet *packet);
/* These two are false if that rank may not send it. */
bool match_take_pull(struct remote *remote, struct remote_peer *from,
		     const struct remote_packet *pull);
bool match_take_credit(struct remote_peer *from, const struct remote_packet *credit);
void match_take_close(struct remote *remote, struct remote_peer *from);

/* Whether it is a send, a receive or a wait that another rank's program has yet to match. */
bool match_is_pending(const struct remote *remote, const struct remote_call *call);
void match_free_offers(struct remote *remote);
