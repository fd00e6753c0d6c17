/*
 * The origin of one-sided operations: their packets, their answers, and the fences between them. A
 * put or an accumulate is done when it has left, and has no answer of its own. So a fence first
 * waits for all earlier calls, and then for a FLUSH of each rank that those wrote to. Private to
 * this folder.
 */
#pragma once

#include "reduce/remote/state.h"

/* Starts what no fence holds back, of `deferred`. */
void origin_advance(struct remote *remote);
/* A DONE. False if no call awaits it. */
bool origin_take_answer(struct remote *remote, struct remote_peer *from,
			const struct remote_packet *done);
/* A REPLY, for a get or a receive. */
bool origin_take_reply(struct remote *remote, struct remote_peer *from,
		       const struct remote_packet *reply);
/* Ends what awaits that rank. */
void origin_note_closed(struct remote *remote, struct remote_peer *target);
