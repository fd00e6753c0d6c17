/*
 * All that a daemon's control methods say of its fabric, as one JSON value, for `sumwire top` and
 * the metrics. No state; it runs on its caller's thread.
 *
 *   nodes        by name, the counters of each switch and NIC, with its "kind"
 *   pools        as in `counters`, and so are "classes", "rules" and "unreachable"
 *   links        as in link.list
 *   ports        those of every node, each with its "node", and on a link its "link" and "rate_bps"
 *   trees        each as in tree.show; null from a daemon that does not hold the manager
 *
 * The whole, each port and each tree has "at_ns", the time when it was read.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct snapshot_source {
	/* `params` is a borrowed object. Returns a new reference. */
	json_t *(*call)(void *context, const char *method, json_t *params, struct error *err);
	void *context;
};

json_t *snapshot_take(const struct snapshot_source *source, struct error *err);

/* The sum of `key` over the engines of a tree's node, or -1 if one is in a daemon that was not
 * asked. */
json_int_t snapshot_sum_engines(const json_t *node, const char *key);
/* "up", "down", "degraded", "silent", "no carrier" or "unreachable". */
const char *snapshot_link_state(const json_t *link);
