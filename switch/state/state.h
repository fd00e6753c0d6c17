/*
 * What a stand-alone daemon needs to come back from a crash as it was (docs/daemon.md): the
 * difference between its topology as loaded and its running configuration, the taps that it has
 * made, and how far its script has got. It is saved before each change is answered. The control
 * thread only.
 */
#pragma once

#include "control/rpc/server.h"
#include "switch/running/commit.h"
#include "switch/runtime/live.h"

struct state;

/*
 * Once the daemon listens on `socket`, and before the fabric starts. Reads what a crash has left,
 * and makes in `topology`, which was loaded from `source` with `options`, the changes that must
 * hold from the first frame. A file that cannot be used is logged, and is no failure.
 */
struct state *state_create(const char *socket, const char *source, const json_t *options,
			   struct topology *topology, struct error *err);
struct tap_store *state_taps(struct state *state);

/* The topology as the next start would load it, unless its file has been edited. */
const struct topology *state_loaded(const struct state *state);
/* Loads the file again, and applies the items that `filter` selects. The outcome is logged. */
void state_reload(struct state *state, const struct commit_filter *filter);

/* The last step of a start: adds the rest, and from then on saves what the methods change. */
bool state_restore(struct state *state, struct event_base *loop, struct live *live,
		   struct rpc_server *server, struct error *err);

/* For a change that no method has made. A failure is logged. */
void state_save(struct state *state);

/* Before the fabric stops. The file and the taps go too, unless the start has failed. */
void state_destroy(struct state *state);
