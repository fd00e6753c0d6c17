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

/* Ends the calls that only that rank could have matched. */
void match_note_closed(struct remote *remote, struct remote_peer *peer);
/* This rank makes no more receives, so no other is to wait for one. */
void match_refuse_offers(struct remote *remote);
void match_free_offers(struct remote *remote);
