/*
 * Saved changes (control/topology/diff.h), merged into the topology of a daemon that starts again.
 * Besides a topology's items they have "connection SWITCH NAME": whether a vhost connection is up,
 * where that differs from its port. No state; the control thread only.
 */
#pragma once

#include "control/topology/topology.h"

/*
 * Makes in `topology` the changes that must hold from the first frame. An item that has neither its
 * old value nor its new one has been edited since, and keeps its own. Returns, by key, the values
 * that are left to add once the fabric runs, since that can fail: new ports, what refers to them,
 * new members of groups, trees and connections. NULL without memory.
 */
json_t *restore_merge(struct topology *topology, json_t *changes);

/* The value goes into the log, since the file will no longer have it. */
void restore_log_lost(const char *key, const json_t *value, const char *cause);
