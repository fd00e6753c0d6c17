/*
 * The packets that wait for a next hop's MAC address (RFC 4861, section 7.2.2). They are charged to
 * the default class's budget, and the oldest make room for new ones. The node's worker only.
 */
#pragma once

#include "dataplane/l3/state.h"

/* Takes the frame. */
void hold_add(struct node *node, struct port *in, struct rte_mbuf *frame,
	      struct neighbour *neighbour);
/* Its address is known, so its packets now wait for no neighbour. */
void hold_release(struct node *node, struct neighbour *neighbour);
/* The oldest packet that waits for that neighbour, or with NULL for none. Its frame may be NULL. */
struct held_packet hold_take(struct node *node, const struct neighbour *neighbour);
/* Drops those that came by the port, or with NULL all. */
void hold_drop(struct node *node, const struct port *in, enum drop_reason reason);
