/*
 * How presets and files make a topology: switches, then hosts, then links, then ports. Each step
 * checks what it adds, in constant time, so that a file can name the line at fault. For this folder
 * only; topology_load owns the builder.
 */
#pragma once

#include "control/topology/node.h"

#define BUILDER_NODES_MAX (TOPOLOGY_SWITCHES_MAX + TOPOLOGY_HOSTS_MAX)

struct builder {
	struct topology *topology;
	uint32_t subnet;
	struct settings settings; /* what each new node starts with */
	struct link_params link_defaults;
	uint16_t degrees[BUILDER_NODES_MAX];
	bool is_amendable[TOPOLOGY_LINKS_MAX]; /* made by a range, and not overridden yet */
	uint16_t vlan_hosts[VLAN_IDS];         /* how many hosts each VLAN has so far */
	/* Hash tables, at most half full. Each slot holds an index plus 1, or 0. */
	uint16_t by_name[2 * BUILDER_NODES_MAX];
	uint16_t by_ends[2 * TOPOLOGY_LINKS_MAX];
};

/* s1, s2... with the defaults for a fabric that will have `host_count`. */
struct topology_node builder_next_switch(const struct builder *builder);
/* h1, h2... */
struct topology_node builder_next_host(const struct builder *builder);
/* Gives the next host the default addresses of its VLAN. */
void builder_address_host(const struct builder *builder, struct topology_node *host);
/* Whether addresses are distinct is left to nodes_check_distinct. */
bool builder_add_node(struct builder *builder, const struct topology_node *node, struct error *err);

/* A host must be ends[0]. */
bool builder_add_link(struct builder *builder, const struct topology_link *link, struct error *err);
/* `name` is as for topology_find_link. */
bool builder_add_named_link(struct builder *builder, const char *name,
			    const struct link_params *params, struct error *err);
bool builder_find_link(struct builder *builder, const char *name, uint32_t *link);
/*
 * Links each host that has no link to the only switch, and puts the hosts' links first, by rank. No
 * link may be added after it. On failure `faulty_node` is the node to point at.
 */
bool builder_finish_links(struct builder *builder, uint32_t *faulty_node, struct error *err);
