#include "control/routes/routes.h"

#include <stdlib.h>

struct route_table **routes_plan(const struct topology *topology, const bool *usable,
				 struct error *err UNUSED)
{
	uint32_t nodes = topology->node_count;
	struct route_table **tables = calloc(nodes, sizeof(struct route_table *));

	for (uint32_t node = 0; node < nodes; node++) {
		uint32_t ports = node ? 1 : nodes - 1;
		struct route_table sizes = {nodes, ports, ports, ports};
		struct route_table *table = tables[node] = malloc(route_table_bytes(&sizes));

		*table = sizes;
		for (uint32_t to = 0; to < nodes; to++) {
			bool joined = to != node && (!node || usable[node - 1]) &&
				      (!to || usable[to - 1]);
			uint16_t port = !joined ? ROUTE_NONE : node ? 0 : to - 1;

			table->routes[to] = (struct route){port, port};
		}
		for (uint32_t port = 0; port < ports; port++) {
			route_groups(table)[port] = (struct route_group){port, 1};
			route_hops(table)[port] = (struct route_hop){port, 1};
			route_flood_ports(table)[port] = port;
		}
	}
	return tables;
}
