/* Commands, configuration and status of a node. Its worker calls these between bursts. */
#pragma once

#include "dataplane/api/network.h"
#include "dataplane/state/node.h"

struct tree;

/*
 * A command with the memory that it needs, and afterwards the memory to free: the worker neither
 * allocates nor frees.
 */
struct staged_command {
	struct node_command *command;
	struct tree *tree; /* built for a PREPARE; afterwards, any that the switch is done with */
	bool answered;     /* then `answer` is for the manager */
	struct node_event answer;
};

void node_apply(struct node *node, struct staged_command *staged, uint64_t now_ns);

void node_set_port_up(struct port *port, bool up);
/* Its interface was deleted. The port is down until it is set up again. */
void node_lose_device(struct port *port);
void node_lose_named_device(struct node *node, const char *name);
/* Every port whose name or host is `name`. False if there is none. */
bool node_set_ports_up(struct node *node, const char *name, bool up);
bool node_add_address(struct node *node, struct mac mac, uint16_t vlan, const char *port_name,
		      uint64_t now_ns, struct error *err);
bool node_delete_address(struct node *node, struct mac mac, uint16_t vlan, uint64_t now_ns,
			 struct error *err);

/* This shard's share: the caller adds up those of all shards. */
struct node_status node_status(const struct node *node, uint64_t now_ns);
size_t node_list_ports(const struct node *node, struct port_status *ports, size_t max);
size_t node_list_addresses(const struct node *node, struct fdb_status *addresses, size_t max,
			   uint64_t now_ns);
/* Every shard has the neighbours that have answered. Static ones appear once they are used. */
size_t node_list_neighbours(const struct node *node, struct neighbour_status *neighbours,
			    size_t max, uint64_t now_ns);
void node_flush_neighbours(struct node *node);
