/* A gateway's ICMP (RFC 792, RFC 1812) and ICMPv6 (RFC 4443). The node's worker only. */
#pragma once

#include "dataplane/l3/state.h"

enum icmp_error {
	ERROR_NO_ROUTE,
	ERROR_NO_NEIGHBOUR,
	ERROR_BEYOND_SCOPE, /* only IPv6 has it */
	ERROR_NO_PORT,
	ERROR_NO_PROTOCOL,
	ERROR_TOO_BIG,    /* for the VLAN that it is routed to */
	ERROR_BEYOND_MTU, /* the fabric's */
	ERROR_TTL,
};

/* Both take an IP packet as it came, with a sound header, from a VLAN that is routed. */

/* Drops it, and tells its source why if that is allowed. `mtu` is 0 unless that is why. */
void icmp_refuse(struct node *node, struct port *in, struct rte_mbuf *frame, enum icmp_error error,
		 uint16_t mtu);
/* For a gateway's address, in one buffer: answers an echo request, and refuses anything else. */
void icmp_deliver(struct node *node, struct port *in, struct rte_mbuf *frame,
		  const struct net_headers *headers);
