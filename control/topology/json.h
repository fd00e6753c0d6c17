/* A topology as a document of its own file format, with the defaults spelled out. No state. */
#pragma once

#include "control/topology/topology.h"

/* A document that topology_load reads back to the same topology, as JSON is YAML. */
json_t *topology_to_json(const struct topology *topology);

/* What goes under `switch_defaults`: the first host's, or without hosts the last switch's. */
const struct settings *topology_default_settings(const struct topology *topology);
json_t *topology_seed_to_json(const struct topology *topology);
/* In their order. */
json_t *topology_rule_names(const struct topology *topology);
