/* A tree's plan as JSON, with what its engines report. The control thread only. */
#pragma once

#include "switch/methods/nouns.h"

/* Adds "stripes", "nodes" and the totals of its counters. Frees `object` if it fails. */
json_t *tree_shape_add(struct live *live, const struct tree_view *tree, json_t *object);
