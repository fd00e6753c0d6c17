/*
 * How presets and files make a topology: switches, then hosts, then links, then topology_link_rest,
 * then ports. Each step checks what it adds, so that a file can name the line at fault. For this
 * folder only; the caller owns the topology.
 */
#pragma once

#include "control/topology/shown.h"
#include "control/topology/topology.h"

#define TOPOLOGY_VERSION 1 /* of the file format */
#define TOPOLOGY_SUBNET_DEFAULT IPV4(198, 18, 0, 0)
#define TOPOLOGY_SUBNET_MASK (UINT32_MAX << (32 - TOPOLOGY_SUBNET_BITS))
#define ONE_SWITCH "this release runs one switch"

static inline bool ipv4_is_unicast(uint32_t ip)
{
	return ip >> 24 != 0 && ip >> 24 != 127 && ip >> 24 < 224;
}

/* `key` is mtu or seed. Like link_params_set, it starts a failure's text with the key. */
bool topology_set(struct topology *topology, const char *key, const char *value, struct error *err);

/* With defaults for a fabric of `host_count`. */
struct topology_node topology_default_switch(uint32_t subnet, uint32_t host_count);
/* h1, h2... */
struct topology_node topology_default_host(uint32_t subnet, uint32_t rank);
bool topology_add_node(struct topology *topology, const struct topology_node *node,
		       struct error *err);

/* `name` is "A:B". */
bool topology_add_link(struct topology *topology, const char *name,
		       const struct link_params *params, struct error *err);
/* Links each host that has no link to the switch, and puts the links in the order of ranks. */
bool topology_link_rest(struct topology *topology, const struct link_params *params,
			struct error *err);

/* topology_port_parse, with a relative vhost path starting at `directory` unless that is NULL. */
bool topology_port_parse_at(const struct topology *topology, const char *directory, uint32_t node,
			    const char *name, const char *spec, struct topology_port *port,
			    struct error *err);

/* The two sources. Each fills an empty topology. */
bool preset_matches(const char *source);
bool preset_build(struct topology *topology, const char *source, struct error *err);
bool topology_read_file(struct topology *topology, const char *path, struct error *err);
