/*
 * Configuration sync: keeps the daemons' topologies equal as they change at run time. Each daemon
 * owns the ports and static addresses of its switches, and the leader all else. A message is the
 * sender's whole topology, so one also updates a daemon that has been away. The leader takes from
 * it what the follower owns, and a follower all that it does not.
 */
#pragma once

#include "switch/cluster/peer.h"

/* The daemon that owns an item (control/topology/diff.h). */
uint32_t config_sync_owner(const struct topology *topology, const char *key);
/* Whether that daemon owns any item of a difference. */
bool config_sync_concerns(const struct topology *topology, uint32_t daemon, json_t *changes);

void config_sync_send(struct peer *peer);
/* After a commit: tells the connected daemons, if they need to know. */
void config_sync_publish(struct cluster *cluster, json_t *changes);
/* A topology that cannot be applied is logged, and kept as `sync_failure` until the next. */
void config_sync_take(struct peer *peer, const void *bytes, size_t length);

/* Loads this daemon's file again, and applies the items that this daemon owns. */
void config_sync_reload(struct cluster *cluster);
