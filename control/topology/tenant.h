/*
 * A tenant is a set of VLANs whose ranks can reach each other: those of one VRF that have an IPv4
 * gateway, or any other VLAN by itself. A job and the name of its tree belong to one. No state.
 */
#pragma once

#include "control/topology/topology.h"

/* The VRF's name or the VLAN's number. It is empty for VLAN 0, and in a fabric without VLANs. */
struct tenant {
	char name[NAME_SIZE];
};

static inline bool tenant_equal(const struct tenant *a, const struct tenant *b)
{
	return strcmp(a->name, b->name) == 0;
}

struct tenant tenant_of_vlan(const struct topology *topology, uint16_t vlan);

enum tree_location {
	TREE_LOCATED,
	TREE_HOST_UNKNOWN,
	TREE_ACROSS_TENANTS,
};

/*
 * Finds the node of each of a tree's hosts, which for a port is its switch, and the first tenant
 * that has them all. Unless it does, `err` says why.
 */
enum tree_location tenant_locate_tree(const struct topology *topology,
				      const struct topology_tree *tree, uint16_t *nodes,
				      struct tenant *tenant, struct error *err);

struct tenant_text {
	char text[2 * NAME_SIZE];
};

/* "VLAN 11 of VRF red", "VLAN 30" or "no VLAN". */
struct tenant_text tenant_describe_vlan(const struct topology *topology, uint16_t vlan);
/* "red/job", or for the empty tenant just "job". */
struct tenant_text tenant_path(const struct tenant *tenant, const char *name);
/* Whether `typed` is that path, or the name alone. The empty tenant may be written as "0". */
bool tenant_path_matches(const struct tenant *tenant, const char *name, const char *typed);
