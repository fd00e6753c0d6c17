/*
 * Derives from a topology the configuration of each node, the pool sizes and the shard of each
 * link.
 */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/api/rule.h"
#include "switch/dpdk/pools.h"

/* Pools that hold every node's budgets, plus `device_buffers` for RX rings. */
struct pool_sizes fabric_pool_sizes(const struct topology *topology, uint32_t device_buffers);
struct pool_sizes fabric_pool_sizes_for_shards(const struct topology *topology,
					       uint32_t device_buffers, unsigned shard_count);

/* The shard that runs both ends of a link. */
unsigned fabric_shard_of_link(const struct topology *topology, uint32_t link, unsigned count);

/* The rest is private to the fabric. */

#define SIZING_PROBES_MAX 512 /* in flight in one direction of a link, each in a small buffer */

/* What a device may bring in one read, after GSO, although its cable has room for one frame. */
#define SIZING_RX_SLACK_BUFFERS 2048

struct node_config;

/* The totals of a node's links, which size its budgets. */
struct link_totals {
	uint16_t links, tunnels;
};

/* `totals` has a zeroed one for each node. */
void sizing_sum_links(const struct topology *topology, struct link_totals *totals);
struct node_config sizing_configure_node(const struct topology *topology, uint32_t index,
					 struct link_totals own);

/* Adds a link's bandwidth-delay product to the `path_buffers` of one of its nodes. */
uint32_t sizing_add_path(uint32_t path_buffers, const struct link_params *params, uint16_t mtu,
			 uint64_t rtt_ns);
/* The buffers that one direction of a link may have in flight. */
uint32_t sizing_flight_buffers(const struct link_params *params, uint16_t mtu);
/* Those that a rule's delay adds to them. */
uint32_t sizing_rule_buffers(const struct rule *rule, const struct link_params *params,
			     uint16_t mtu);

/* What PFC needs at one ingress port, for each lossless class. */
struct pfc_path {
	uint32_t floor_bytes, headroom_buffers; /* as in struct port_pfc */
	uint32_t underway_bytes;                /* what usually still comes after a pause */
};

struct pfc_totals {
	uint64_t floor_bytes, headroom_buffers, underway_bytes;
	uint32_t ports;
};

/* `flight_buffers` is the limit of the fuller direction. */
struct pfc_path sizing_pfc_path(const struct link_params *params, uint16_t mtu,
				uint32_t flight_buffers, bool is_tunnel);
void sizing_add_pfc_path(struct pfc_totals *totals, struct pfc_path path);
/* More headroom for each of a switch's access ports, for the time that a device takes to stop. */
uint32_t sizing_device_headroom(unsigned access_ports);
/* Sets `lossless_buffers`, given the settings and `path_buffers`. */
void sizing_set_lossless(struct node_config *config, const struct pfc_totals *totals,
			 unsigned shard_count);
