/* Writes a change of the fabric as the commands of a script that make it. No state. */
#pragma once

#include <jansson.h>

/*
 * A new array of texts for a difference (control/topology/diff.h), less the script itself. Items
 * that may be valid only together get one `config patch`, and others the commands that users type.
 */
json_t *script_lines(json_t *changes);
