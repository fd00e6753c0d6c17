/*
 * Multimem operations: a store to all ranks' windows, and a load of their reduction. Each is a
 * collective that every rank runs on its window without its program: a broadcast from the origin,
 * or a reduce to it. The origin asks the sequencer, which tells all ranks in one order. Each rank
 * answers the origin when its part is done. Private to this folder.
 */
#pragma once

#include "reduce/remote/state.h"

void multimem_start(struct remote *remote, struct remote_call *call);
/* A MULTISTORE or a LOADREDUCE. False if that rank may not send it. */
bool multimem_receive(struct remote *remote, struct remote_peer *from,
		      const struct remote_packet *packet);
/* False if no call awaits that DONE. */
bool multimem_take_answer(struct remote *remote, const struct remote_peer *from,
			  const struct remote_packet *done);
void multimem_note_closed(struct remote *remote, const struct remote_peer *peer);
void multimem_free_all(struct remote *remote);
