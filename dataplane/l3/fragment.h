/* IPv4 fragmentation (RFC 791, section 3.2). The node's worker only. */
#pragma once

#include "dataplane/state/node.h"

/*
 * The fragment of a routed packet that starts `*offset` bytes into its payload, which it advances:
 * to 0 after the last. The packet's header is in its first buffer, and its checksums are complete.
 * NULL without a buffer.
 */
struct rte_mbuf *fragment_make(struct node *node, const struct rte_mbuf *whole, uint16_t mtu,
			       uint32_t *offset);
