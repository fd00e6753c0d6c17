/*
 * A fabric as plain data: its switches and hosts, the links between them, and the ports that lead
 * out of it. It comes from a preset or a YAML file (docs/topology.md), checked and with every
 * default filled in. Whoever loads it owns it; one thread at a time.
 */
#pragma once

#include <jansson.h>

#include "base/address.h"
#include "base/name.h"
#include "dataplane/api/network.h"
#include "dataplane/api/settings.h"
#include "dataplane/api/status.h"

#define TOPOLOGY_VERSION 1 /* of the file format */
#define TOPOLOGY_HOSTS_MAX 4096
#define TOPOLOGY_SWITCHES_MAX 2048
#define TOPOLOGY_LINKS_MAX 32768
#define TOPOLOGY_PORTS_MAX 4096
#define TOPOLOGY_MEMBERS_MAX 8192
#define TOPOLOGY_ADDRESSES_MAX 16384
#define TOPOLOGY_TREES_MAX 1024
#define TOPOLOGY_STEPS_MAX 16384
#define TOPOLOGY_DAEMONS_MAX 64
#define SOCKET_PATH_SIZE 108
#define TOPOLOGY_SUBNET_BITS 15 /* hosts count up from 198.18.0.1, switches down from the top */

enum node_kind {
	NODE_SWITCH,
	NODE_HOST,
};

struct topology_node {
	enum node_kind kind;
	char name[NAME_SIZE];
	uint32_t ip;
	uint8_t prefix_bits;      /* as written after the address, or 0 */
	struct settings settings; /* a NIC has those of the fabric as a whole */
	uint16_t domain;          /* its scale-up domain, from 1; 0 outside them, or without any */
	uint16_t rail;            /* of a host in a domain, from 0 */

	/* Hosts only. Their addresses are in the untagged VLAN. */
	struct port_vlans vlans;
	struct ip_address ip6; /* set if that VLAN has an IPv6 subnet */

	/* Switches only. */
	uint64_t ageing_ns;    /* default 300 s */
	uint32_t tree_buffers; /* for all its trees; the default follows its links */
	uint32_t tree_quota;   /* the most of those for the trees of one job; default UINT32_MAX */
	uint32_t daemon;       /* into `daemons`, if there are any */
};

/* Both directions have these, and draw from the seed independently. */
struct link_params {
	uint64_t rate_bps; /* 0 is unlimited */
	uint64_t delay_ns, jitter_ns;
	double loss, duplicate;
	uint16_t mtu; /* 0 is the fabric's. Longer frames are dropped, and hosts are not told. */
	bool down;
};

struct topology_link {
	uint32_t ends[2]; /* into `nodes` */
	struct link_params params;
	uint16_t parallel; /* how many links between the same ends come before it */
	uint16_t tunnel;   /* between daemons: 1 plus its index in `tunnels`; else 0 */
};

/* The port types: a spec is "name:target", and switch/ports defines name_port_type. */
#define PORT_KINDS(X) \
	X(VHOST, vhost, "PATH") \
	X(TAP, tap, "NAME") \
	X(IFACE, iface, "NAME") \
	X(DPDK, dpdk, "DEVARGS")

enum port_kind {
#define PORT_KIND_ENUM(id, name, target) PORT_##id,
	PORT_KINDS(PORT_KIND_ENUM)
#undef PORT_KIND_ENUM
};

/* A switch's port on a device. Its ports on links are named after the far end, and not listed. */
struct topology_port {
	uint32_t node;
	char name[NAME_SIZE];
	enum port_kind kind;
	char spec[PORT_SPEC_SIZE]; /* whole, as in "tap:NAME" */
	bool down;
	struct port_vlans vlans;
	struct link_params params; /* its rate and faults; `params.down` is never set */
};

/* One member of a static multicast group: a host, or a port of a switch. */
struct topology_member {
	struct mac group;
	uint8_t address[16]; /* the group's IPv6 or IPv4-mapped address; all 0 if given by MAC */
	uint16_t vlan;
	uint32_t node;
	char port[NAME_SIZE]; /* empty for a host */
};

/* A static entry of a switch's FDB. */
struct topology_address {
	uint32_t node;
	struct mac mac;
	uint16_t vlan;
	char port[NAME_SIZE];
};

/* A tree that is reserved before its job starts. */
struct topology_tree {
	char name[NAME_SIZE];
	uint16_t lanes; /* 0 for the default */
	uint32_t host_count;
	char (*hosts)[NAME_SIZE]; /* a host or a port for each rank */
};

/* A timed command of the script. */
struct topology_step {
	uint64_t at_ns;
	char *command; /* as typed after `sumwire`, and not checked here */
	unsigned line; /* in its file, from 1; 0 without one */
};

/* A sumwired process that runs some of the switches. */
struct topology_daemon {
	char name[NAME_SIZE];
	char socket[SOCKET_PATH_SIZE]; /* the manager's may be empty */
};

/* The devices of a link between two daemons, at its ends[0] and ends[1], named as its ports are. */
struct topology_tunnel {
	struct topology_port ends[2];
};

/* For a simulation: see calibration.h. Zeroed, it is an ideal machine. */
struct calibration {
	unsigned given; /* a bit for each parameter that has a value */
	uint64_t call_overhead_ns, delay_ns, reduce_overhead_ns;
	uint64_t staging_buffer_bytes, reduce_rate_bps;
	double link_efficiency;
};

/* What joins the hosts within a domain. The switches outside all domains are the rails. */
enum scale_up {
	SCALE_UP_NONE,     /* the fabric is one network */
	SCALE_UP_SWITCHED, /* switches of its own, beside the rails: a host has links to both */
	SCALE_UP_MESH,     /* links between the hosts' chips */
};

struct topology {
	uint16_t mtu;
	uint64_t seed;
	struct calibration calibration;
	bool timing_only;      /* a simulation of it carries no elements (docs/sim.md) */
	uint32_t switch_count; /* the rest of the nodes are hosts */
	uint32_t node_count, link_count, port_count, member_count;
	struct topology_node *nodes; /* switches first, then hosts by rank */
	struct topology_link *links; /* hosts' first, by rank, each with its host as ends[0] */
	struct topology_port *ports;
	struct topology_member *members;

	uint32_t vlan_count, route_count, neighbour_count, rule_count;
	uint32_t address_count, tree_count, step_count;
	struct vlan_config *vlans;           /* by id */
	struct route_config *routes;         /* by VRF and prefix */
	struct neighbour_config *neighbours; /* by address */
	struct rule *rules;                  /* dataplane/api/rule.h; in the order given */
	struct topology_address *addresses;  /* by switch, VLAN and address */
	struct topology_tree *trees;         /* in the order given */
	struct topology_step *steps;         /* by time, and then in the order given */

	enum scale_up scale_up;
	uint32_t domain_count, rail_count;

	uint32_t daemon_count, tunnel_count; /* 0 for a fabric in one process */
	uint32_t manager;                    /* the daemon that holds it */
	struct topology_daemon *daemons;
	struct topology_tunnel *tunnels;
	/* The daemon that this process is. NULL, as loaded, means that it runs everything. */
	const struct topology_daemon *here;
};

/* The ports, and then the ends of the links between daemons. */
static inline uint32_t topology_device_count(const struct topology *topology)
{
	return topology->port_count + 2 * topology->tunnel_count;
}

static inline const struct topology_port *topology_device(const struct topology *topology,
							  uint32_t index)
{
	uint32_t end = index - topology->port_count;

	return index < topology->port_count ? &topology->ports[index]
					    : &topology->tunnels[end / 2].ends[end % 2];
}

static inline const struct topology_daemon *topology_daemon_of(const struct topology *topology,
							       uint32_t node)
{
	return &topology->daemons[topology->nodes[node].daemon];
}

static inline bool topology_is_here(const struct topology *topology, uint32_t node)
{
	return !topology->here || topology->here == topology_daemon_of(topology, node);
}

static inline bool topology_manager_is_here(const struct topology *topology)
{
	return !topology->here || topology->here == &topology->daemons[topology->manager];
}

/* Whether a host's NIC passes frames on between its two networks. */
static inline bool topology_hosts_forward(const struct topology *topology)
{
	return topology->scale_up == SCALE_UP_SWITCHED;
}

static inline bool topology_is_scale_up_link(const struct topology *topology, uint32_t link)
{
	const uint32_t *ends = topology->links[link].ends;

	return topology->nodes[ends[0]].domain && topology->nodes[ends[1]].domain;
}

void topology_free(struct topology *topology);
/* A deep copy, or NULL without memory. */
struct topology *topology_copy(const struct topology *topology);
/* Exchanges their contents, so that whoever points to one now sees the other. */
void topology_swap(struct topology *a, struct topology *b);

/* `key` is mtu or seed. Like link_params_set, it starts a failure's text with the key. */
bool topology_set(struct topology *topology, const char *key, const char *value, struct error *err);

bool topology_find_node(const struct topology *topology, const char *name, uint32_t *node,
			struct error *err);
bool topology_find_daemon(const struct topology *topology, const char *name, uint32_t *daemon,
			  struct error *err);
/* Returned by value, so that `topology_link_name(...).text` can be an argument. */
struct name_text {
	char text[NAME_SIZE];
};

struct link_text {
	char text[2 * NAME_SIZE];
};

/* A port as "s1/eth1" or, if `port` is empty, the node's name. */
struct link_text topology_path(const struct topology *topology, uint32_t node, const char *port);
