/* A topology's links as the few items with ranges that a person would write. No state. */
#pragma once

#include "control/topology/topology.h"

/* An object with a file's `links` and `link_defaults`. NULL without memory. */
json_t *topology_links_to_ranges(const struct topology *topology);
