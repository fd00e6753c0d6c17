/*
 * A daemon without the manager. It accepts the leader's connection, and applies the commands that
 * arrive.
 */
#pragma once

#include "switch/cluster/peer.h"

void follower_start(struct cluster *cluster);
/* The method daemon.attach, which the leader calls. */
json_t *follower_attach(void *context, json_t *params, struct error *err);
/* Passes what this daemon has logged on to the leader's log. */
void follower_forward_log(struct cluster *cluster, enum log_kind kind, const char *subject,
			  const char *text);
