/* A topology's VLANs, and the ports and hosts that are in them. No state; any thread. */
#pragma once

#include "control/topology/fields.h"
#include "control/topology/topology.h"

/* NULL for VLAN 0, and for one that the topology lacks. */
const struct vlan_config *topology_find_vlan(const struct topology *topology, uint16_t id);
/* The one whose subnet has the address, or NULL. */
const struct vlan_config *topology_vlan_of(const struct topology *topology,
					   struct ip_address address);
/* VLAN 0 always exists. */
bool topology_check_vlan_exists(const struct topology *topology, uint16_t id, struct error *err);
/* The largest IP packet in that VLAN. */
uint16_t topology_vlan_mtu(const struct topology *topology, uint16_t id);

/* These take NULL for VLAN 0. */
static inline bool vlan_has_subnet(const struct vlan_config *vlan, enum ip_family family)
{
	return vlan && vlan->subnets[family].bits;
}

static inline bool vlan_is_routed(const struct vlan_config *vlan, enum ip_family family)
{
	return vlan && ip_is_set(vlan->gateways[family]);
}

/* The default address of the VLAN's host number `index`, from 0. It may be beyond the subnet. */
struct ip_address vlan_host_address(const struct vlan_config *vlan, enum ip_family family,
				    uint32_t index);
/* Whether a machine in the VLAN may have the address. The VLAN has a subnet of its family. */
bool vlan_check_address(const struct vlan_config *vlan, struct ip_address address,
			struct error *err);

/* The field "vrf", in which "default" stands for the empty name. */
bool vrf_parse(struct fields *fields, char vrf[NAME_SIZE]);

static inline const char *vrf_name(const char *vrf)
{
	return vrf[0] ? vrf : "default";
}

/* The fields "vlan" and "vlans", of a port or a host. */
bool port_vlans_parse(struct fields *fields, struct port_vlans *vlans);
bool port_vlans_check(const struct topology *topology, const struct port_vlans *vlans,
		      struct error *err);
json_t *port_vlans_to_json(const struct port_vlans *vlans);
