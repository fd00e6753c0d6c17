/* Writes a change of the fabric as the commands of a script that make it. No state. */
#pragma once

#include "control/topology/topology.h"

/*
 * A new array of texts for a difference (control/topology/diff.h) that has led to `topology`. The
 * script itself and the order of rules are left out.
 */
json_t *script_lines(const struct topology *topology, json_t *changes);
