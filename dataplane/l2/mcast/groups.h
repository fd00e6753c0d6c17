/*
 * IGMP and MLD snooping (RFC 4541) and static groups. Every switch receives every report, and so
 * knows where every member in the fabric is. A frame for a group takes only the ports of the flood
 * tree that lead to a member (prune.h). This file follows changes of the node's settings, ports and
 * FIB. The node's worker only.
 */
#pragma once

#include "dataplane/l2/mcast/key.h"
#include "dataplane/l2/mcast/table.h"
#include "dataplane/l2/mcast/vlan.h"

struct groups {

	struct settings settings; /* as last acted on */
	/* The node's state when it was last looked at. */
	uint16_t generation, attachments;
	bool restarted;
	bool *reachable; /* by node */
	struct port_set ports_down;
	unsigned ports_down_count;
};

bool groups_init(struct node *node);
/* Also for a zeroed node. */
void groups_free(struct node *node);

/* Adds a static member, of at most STATIC_MEMBERS_MAX: a host, or the named port of a switch. */
void groups_add_static(struct node *node, struct group_key key, uint16_t member, const char *port);
void groups_clear_static(struct node *node);

/* The node's settings have changed. */
void groups_configure(struct node *node, uint64_t now_ns);
/* It loses what it has snooped, and floods until it has queried every port again. */
void groups_restart(struct node *node, uint64_t now_ns);
/* The port is down or, if `removed`, about to go. */
void groups_forget_port(struct node *node, const struct port *port, bool removed);
/* Call it also after the node's FIB has changed, or a port has been attached or come up. */
/* The ports are in other VLANs now, whose groups their hosts have to be asked for. */
void groups_relearn_ports(struct node *node, const struct port_set *ports, uint64_t now_ns);
void groups_expire(struct node *node, uint64_t now_ns);

static inline uint64_t groups_deadline(const struct group_table *table,
				       const struct mcast_vlans *vlans)
{
	return MIN(heap_deadline(&table->timers), heap_deadline(&vlans->timers));
}
