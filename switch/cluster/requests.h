/*
 * Routes each request to the daemons that it concerns. A method sees only its own daemon's
 * switches, so the leader forwards the request, defers the reply, and merges the answers.
 */
#pragma once

#include "switch/cluster/peer.h"

/* The rpc_interceptor. */

json_t *requests_route(void *context, const char *method, json_t *params, struct error *err);
/* A follower's part of a request that the leader has passed on. */
json_t *requests_serve(struct cluster *cluster, const char *method, json_t *params,
		       struct error *err);
/* The live_step_runner: as a request, but with no client to answer. A failure is logged. */
void requests_run_step(void *context, const struct timeline_step *step);
