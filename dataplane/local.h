/*
 * The switch as an end point of the reduction protocol: datagrams for it are checked and go to a
 * tree or to the manager, and its own are framed and queued. The node's worker only.
 */
#pragma once

#include "dataplane/node.h"

/* Takes the frame. */
void local_receive(struct node *node, struct port *port, struct rte_mbuf *frame,
		   enum wire_frame_kind kind, const struct wire_datagram *datagram,
		   uint64_t now_ns);

/* Takes the frame and answers it, if this is the first switch on its way and it asks for a switch.
 */
bool local_answers_arp(struct node *node, struct port *port, struct rte_mbuf *frame,
		       uint64_t now_ns);

/* Sends a copy of `length` bytes, and behind them the data of `payload`, if any, which is shared.
 */
void local_send(struct node *node, const struct attachment *to, const void *bytes, size_t length,
		struct rte_mbuf *payload, uint64_t now_ns);
