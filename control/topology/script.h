/* A topology's script: commands, each at its time from the fabric's start. No state; any thread. */
#pragma once

#include "control/topology/fields.h"
#include "control/topology/topology.h"

extern const struct record_schema step_schema;

/* It goes after every step that is not later. `line` is as in struct topology_step. */
bool topology_add_step(struct topology *topology, struct fields *fields, unsigned line);
void topology_clear_script(struct topology *topology);
json_t *topology_script_to_json(const struct topology *topology);
