/* A topology's VLANs and routes, built for a fabric's nodes: see fabric_set_network. Any thread. */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/network/network.h"

/* Each shard needs its own. Free it with network_destroy. */
struct network *fabric_build_network(const struct topology *topology, struct error *err);
