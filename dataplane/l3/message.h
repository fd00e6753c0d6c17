/*
 * ARP (RFC 826) and neighbour solicitations and advertisements (RFC 4861), as one kind of message.
 * The input is untrusted. The node's worker only.
 */
#pragma once

#include "dataplane/l3/state.h"

struct discovery {
	bool is_request;
	struct ip_address sender; /* whose MAC address it gives; unset in a probe for duplicates */
	struct ip_address target; /* that a request asks for, or that a reply is sent to */
	struct mac mac;           /* the sender's; without `has_mac`, the frame's source */
	bool has_mac, is_solicited;
	bool overrides;    /* it replaces another MAC address that is known */
	const char *fault; /* why it is ill-formed, or NULL; then the rest is unset */
};

/* For a frame without a tag. False if it is neither ARP nor one of those two messages. */
bool discovery_read(const struct rte_mbuf *frame, struct discovery *message);

/* These return NULL without a buffer. */

/* To `known`, or with NULL to all who may have the address. */
struct rte_mbuf *discovery_make_request(struct node *node, const struct vlan *vlan,
					struct ip_address target, const struct mac *known);
/* It says that the request's target is at the gateway's MAC address. */
struct rte_mbuf *discovery_make_reply(struct node *node, const struct vlan *vlan,
				      const struct discovery *request);
