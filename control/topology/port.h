/* A topology's ports on devices, and the devices of its tunnels. One thread at a time. */
#pragma once

#include "control/topology/topology.h"

/*
 * Checks a new port's name and spec, also against those that the topology has, and fills `port`.
 * With a NULL name it is named after its device. A relative vhost path starts at this process's
 * working directory.
 */
bool topology_port_parse(const struct topology *topology, uint32_t node, const char *name,
			 const char *spec, struct topology_port *port, struct error *err);
struct topology_port *topology_find_port(struct topology *topology, uint32_t node,
					 const char *name);
/* Its members of groups, its static addresses and the rules that name it go too. */
void topology_remove_port(struct topology *topology, struct topology_port *port);

/* The port on a device that has this name, or whose connection "NAME.N" has it. Or NULL. */
const struct topology_port *topology_device_of(const struct topology *topology, uint32_t node,
					       const char *name);

/* These are for any port of a node: on a device, on a link, a connection, or a host's own. */

bool topology_port_name_parse(const char *text, char name[NAME_SIZE], struct error *err);
/* "s1/eth1" or "s1:eth1", which need not exist yet; or "eth1", if one switch has that. */
bool topology_port_path_parse(const struct topology *topology, const char *text, uint32_t *node,
			      char name[NAME_SIZE], struct error *err);
bool topology_check_port_exists(const struct topology *topology, uint32_t node, const char *name,
				struct error *err);
/* Whether the port, or with an empty name the host, carries the VLAN. */
bool topology_check_port_vlan(const struct topology *topology, uint32_t node, const char *name,
			      uint16_t vlan, struct error *err);

/* What follows the colon of the spec. */
const char *topology_port_target(const struct topology_port *port);

/* The first half of topology_port_parse. A relative path starts at `directory`, unless NULL. */
bool topology_port_parse_at(const struct topology *topology, const char *directory, uint32_t node,
			    const char *name, const char *spec, struct topology_port *port,
			    struct error *err);

/* The second half: against the links, and the `earlier` ports that come before it. */
bool topology_port_check(const struct topology *topology, const struct topology_port *port,
			 uint32_t earlier, struct error *err);

/* Gives a link between two daemons the devices at its ends[0] and ends[1]. */
bool topology_add_tunnel(struct topology *topology, const char *directory, uint32_t link,
			 const char *const specs[2], struct error *err);
