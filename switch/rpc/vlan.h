/* The vlan.* and host.* methods. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

extern const struct rpc_method vlan_methods[];

/* Adds "vlan" and "vlans" to a host or a port, and returns it as value_put does. */
json_t *vlan_put_membership(json_t *object, const struct port_vlans *vlans);
