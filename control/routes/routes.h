/* The route planner: a pure function from a topology and its working links to every node's table.
 */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/api/routes.h"

/*
 * `usable` has an entry for each link, and stands in place of its `down`. Returns a table for each
 * node. The caller frees each, and the array.
 */
struct route_table **routes_plan(const struct topology *topology, const bool *usable,
				 struct error *err);
