/*
 * config.apply across daemons, in two rounds. First every follower tries the difference, opening
 * its new ports and closing them again. Only if all can, the leader applies it, and then they do.
 */
#pragma once

#include "switch/cluster/fanout.h"

json_t *patch_begin(struct cluster *cluster, json_t *params, struct error *err);
json_t *patch_complete(struct cluster *cluster, const struct fanout *trial, struct error *err);

/* daemon.patch, with the parameters "changes" and "trial", which no client can pass. */
json_t *patch_serve(void *context, json_t *params, struct error *err);
