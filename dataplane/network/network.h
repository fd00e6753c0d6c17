/*
 * A fabric's VLANs and routing tables (api/network.h), in the form in which nodes look them up. Any
 * thread builds one. It is then constant, and all the nodes of a shard point to it.
 */
#pragma once

#include "dataplane/api/network.h"
#include "dataplane/network/lpm.h"

/* Of two for one prefix, the earlier holds. */
enum route_kind {
	ROUTE_LOCAL,     /* a gateway's own address */
	ROUTE_BROADCAST, /* a subnet's, which is not forwarded (RFC 2644) */
	ROUTE_CONNECTED,
	ROUTE_STATIC,
	ROUTE_BLACKHOLE,
	ROUTE_MARTIAN, /* RFC 1812, section 5.3.7 */
	ROUTE_NONE,
};

struct route {
	struct ip_prefix to;
	enum route_kind kind;
	uint16_t vlan;
	uint32_t way_count; /* of a static route: it and those after it share the prefix */
	struct ip_address via;
};

/* The routes of one VRF and family. */
struct route_table {
	struct lpm lpm; /* into `routes` */
	struct route *routes;
	uint32_t route_count;
};

/* Zeroed, it is a VLAN without a gateway. */
struct vlan {
	struct mac mac; /* of its gateway */
	uint16_t id, mtu;
	uint16_t vrf;                                      /* from 1 */
	const struct route_table *tables[IP_FAMILY_COUNT]; /* NULL without such a gateway */
	struct ip_address gateways[IP_FAMILY_COUNT];
	struct ip_address link_local; /* the gateway's, if it has an IPv6 address */
	struct ip_prefix subnets[IP_FAMILY_COUNT];
};

struct network_port;

struct network {
	bool has_vlans;
	uint32_t vrf_count, port_count, neighbour_count;
	struct route_table (*tables)[IP_FAMILY_COUNT]; /* by VRF, less 1 */
	struct network_port *ports;
	struct neighbour_config *neighbours; /* by address */
	struct vlan vlans[];                 /* VLAN_IDS of them, if it has any */
};

/* It keeps no pointer into the configuration. NULL without memory. */
struct network *network_create(const struct network_config *config);
void network_destroy(struct network *network);

/* Of a switch's port, or with an empty name of a host. */
const struct port_vlans *network_port_vlans(const struct network *network, uint32_t node,
					    const char *name);
/* NULL unless it is a static neighbour. */
const struct neighbour_config *network_find_neighbour(const struct network *network,
						      struct ip_address address);

static inline __attribute__((always_inline)) const struct route *
route_lookup(const struct route_table *table, enum ip_family family,
	     const struct ip_address *address)
{
	return &table->routes[lpm_lookup(&table->lpm, family, address)];
}

/* In fe80::/10. */
static inline bool ip_is_link_local(struct ip_address address)
{
	return address.bytes[0] == 0xfe && (address.bytes[1] & 0xc0) == 0x80;
}

static inline bool vlan_is_gateway(const struct vlan *vlan, struct ip_address address)
{
	enum ip_family family = ip_family_of(address);

	return vlan->tables[family] &&
	       (ip_equal(address, vlan->gateways[family]) || ip_equal(address, vlan->link_local));
}

/* Whether a machine in the VLAN may have the address. */
bool vlan_has_neighbour(const struct vlan *vlan, struct ip_address address);
