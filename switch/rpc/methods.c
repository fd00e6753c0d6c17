#include "switch/rpc/methods.h"

#include "switch/rpc/fdb.h"
#include "switch/rpc/link.h"
#include "switch/rpc/log.h"
#include "switch/rpc/mcast.h"
#include "switch/rpc/patch.h"
#include "switch/rpc/port.h"
#include "switch/rpc/qos.h"
#include "switch/rpc/route.h"
#include "switch/rpc/rule.h"
#include "switch/rpc/status.h"
#include "switch/rpc/switch.h"
#include "switch/rpc/tree.h"
#include "switch/rpc/vlan.h"

bool methods_add(struct rpc_dispatcher *dispatcher, struct running *running, struct error *err)
{
	static const struct rpc_method *const tables[] = {
		port_methods, link_methods,   switch_methods, fdb_methods,   mcast_methods,
		tree_methods, status_methods, vlan_methods,   route_methods, rule_methods,
		qos_methods,  log_methods,    patch_methods,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!rpc_dispatcher_add(dispatcher, tables[i], running, err))
			return false;
	return true;
}
