/*
 * The target of one-sided operations: what their packets do to this rank's windows. The transport
 * delivers each packet once and repeats each answer until it is acknowledged, so nothing here has
 * to recognise a repeat. Private to this folder.
 */
#pragma once

#include "reduce/remote/state.h"

/* PUT and ACCUMULATE. */
void target_write(struct remote *remote, struct remote_peer *origin,
		  const struct remote_packet *packet);
void target_get(struct remote *remote, struct remote_peer *origin,
		const struct remote_packet *packet);
/* FETCH_OP, SWAP and COMPARE_SWAP. */
void target_atomic(struct remote *remote, struct remote_peer *origin,
		   const struct remote_packet *packet);
void target_signal(struct remote *remote, struct remote_peer *origin,
		   const struct remote_packet *packet);
void target_flush(struct remote *remote, struct remote_peer *origin,
		  const struct remote_packet *packet);
