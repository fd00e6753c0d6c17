/*
 * The VLANs and IP routes of a fabric (docs/routing.md). Plain data, which a topology holds. All
 * nodes are given the same, and whoever fills it has checked it.
 */
#pragma once

#include "base/address.h"
#include "base/ip.h"
#include "base/name.h"

#define VLAN_IDS 4096
#define NETWORK_ROUTES_MAX 65536
#define NETWORK_NEIGHBOURS_MAX 8192 /* static ones */
#define NODE_NEIGHBOURS_MAX 16384   /* that one node knows at a time */

/* VLAN 0 is that of hosts and ports that name none. It has no entry, and is never routed. */
struct vlan_config {
	uint16_t id;
	uint16_t mtu;        /* of the packets that are routed into it; 0 is the fabric's */
	char vrf[NAME_SIZE]; /* empty for the default */
	/* IPv4, then IPv6; all 0 for none. No two subnets of a fabric overlap. */
	struct ip_prefix subnets[2];
	struct ip_address gateways[2];
};

/* Routes with the same VRF and prefix share its traffic (ECMP). */
struct route_config {
	char vrf[NAME_SIZE];
	struct ip_prefix to;
	struct ip_address via; /* all 0 to discard */
	uint16_t vlan;         /* where `via` is, which has a gateway of that family; else 0 */
};

/* For a machine that answers no ARP or neighbour solicitation. It is in a routed subnet. */
struct neighbour_config {
	struct ip_address address;
	struct mac mac;
};

/* Zeroed, it is an access port in VLAN 0. */
struct port_vlans {
	uint16_t untagged; /* 0 on a trunk, if it takes no untagged frames */
	bool is_trunk;     /* `tagged` is not empty */
	uint64_t tagged[VLAN_IDS / 64];
};

/* A switch's port, with all its connections, or a host with all its attachments. */
struct vlan_port_config {
	uint32_t node;
	const char *name; /* empty for a host */
	const struct port_vlans *vlans;
};

/* Without VLANs, every port carries every tag unchanged. */
struct network_config {
	uint16_t mtu;
	uint32_t vlan_count, route_count, neighbour_count, port_count;
	const struct vlan_config *vlans;
	const struct route_config *routes;
	const struct neighbour_config *neighbours;
	const struct vlan_port_config *ports; /* any other is an access port in VLAN 0 */
};

/* As in RFC 4861, section 7.3.2. */
enum neighbour_state {
	NEIGHBOUR_INCOMPLETE,
	NEIGHBOUR_REACHABLE,
	NEIGHBOUR_STALE,
	NEIGHBOUR_DELAY,
	NEIGHBOUR_PROBE,
	NEIGHBOUR_STATIC,
};

struct neighbour_status {
	struct ip_address address;
	struct mac mac; /* 0 while it is incomplete */
	uint16_t vlan;
	enum neighbour_state state;
	char port[NAME_SIZE]; /* or the host or other switch where it is; empty if not known */
};

static inline const char *neighbour_state_name(enum neighbour_state state)
{
	static const char *const names[] = {"incomplete", "reachable", "stale",
					    "delay",      "probe",     "static"};

	return names[state];
}

static inline void port_vlans_add_tagged(struct port_vlans *vlans, uint16_t vlan)
{
	vlans->is_trunk = true;
	vlans->tagged[vlan / 64] |= UINT64_C(1) << vlan % 64;
}

static inline bool port_vlans_has_tagged(const struct port_vlans *vlans, uint16_t vlan)
{
	return vlans->tagged[vlan / 64] >> vlan % 64 & 1;
}

static inline bool port_vlans_has_untagged(const struct port_vlans *vlans, uint16_t vlan)
{
	return vlan == vlans->untagged && (vlan || !vlans->is_trunk);
}

static inline bool port_vlans_has(const struct port_vlans *vlans, uint16_t vlan)
{
	return port_vlans_has_untagged(vlans, vlan) || port_vlans_has_tagged(vlans, vlan);
}

/*
 * The MAC address of a VLAN's gateway on every switch: 02:54, and then its IPv4 address or, without
 * one, the four words of its IPv6 address XORed together.
 */
static inline struct mac vlan_gateway_mac(const struct vlan_config *vlan)
{
	const uint8_t *four = vlan->gateways[0].bytes + 12, *six = vlan->gateways[1].bytes;
	bool has_ipv4 = four[0] | four[1] | four[2] | four[3];
	struct mac mac = {{0x02, 0x54}};

	for (unsigned i = 0; i < 4; i++)
		mac.bytes[2 + i] =
			has_ipv4 ? four[i] : six[i] ^ six[4 + i] ^ six[8 + i] ^ six[12 + i];
	return mac;
}
