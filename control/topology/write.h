/* Writes a topology as a short file, which loads as the same topology. No state; any thread. */
#pragma once

#include "control/topology/topology.h"

/* The caller frees it. NULL without memory. */
char *topology_to_yaml(const struct topology *topology);
