/* A tree's plan as JSON, with what its engines report. The control thread only. */
#pragma once

#include "control/manager/view.h"
#include "switch/rpc/common.h"

/* Adds "stripes", "nodes" and the totals of its counters. Frees `object` if it fails. */
json_t *tree_shape_add(struct running *running, const struct tree_view *tree, const json_t *remote,
		       json_t *object);

/* For a tree as the manager's daemon has shown it: this daemon's part of that one's `remote`. */
json_t *tree_shape_read_engines(struct running *running, const json_t *tree);
