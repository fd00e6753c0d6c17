#include "switch/fabric/network.h"

#include <stdlib.h>

/* The ports and the hosts. Returns how many. */
static uint32_t list_ports(const struct topology *topology, struct vlan_port_config *ports)
{
	uint32_t count = 0;

	for (const struct topology_port *port = topology->ports; count < topology->port_count;
	     port++)
		ports[count++] = (struct vlan_port_config){port->node, port->name, &port->vlans};
	for (uint32_t host = topology->switch_count; host < topology->node_count; host++)
		ports[count++] = (struct vlan_port_config){host, "", &topology->nodes[host].vlans};
	return count;
}

struct network *fabric_build_network(const struct topology *topology, struct error *err)
{
	struct vlan_port_config *ports =
		calloc(topology->port_count + topology->node_count, sizeof(*ports));
	const struct network_config config = {
		.mtu = topology->mtu,
		.vlan_count = topology->vlan_count,
		.route_count = topology->route_count,
		.neighbour_count = topology->neighbour_count,
		.port_count = ports ? list_ports(topology, ports) : 0,
		.vlans = topology->vlans,
		.routes = topology->routes,
		.neighbours = topology->neighbours,
		.ports = ports,
	};
	struct network *network = ports ? network_create(&config) : NULL;

	if (!network)
		error_format(err, "no memory for the VLANs and routes");
	free(ports);
	return network;
}
