/*
 * The frames that a gateway sends, whether it has routed or made them. From here on they are
 * bridged in their VLAN. The node's worker only.
 */
#pragma once

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/fabric/output.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l3/state.h"

/* What an ICMP or ICMPv6 message is made of. */
struct icmp_message {
	struct mac to_mac;
	struct ip_address from, to;
	uint8_t service, ttl;
	uint8_t type, code;
	uint32_t rest; /* of its header */
	const void *body;
	uint32_t body_bytes;
};

/* A frame from the gateway, with `bytes` to fill behind its Ethernet header. NULL without a buffer.
 */
struct rte_mbuf *gateway_make_frame(struct node *node, const struct vlan *vlan, struct mac to,
				    uint16_t ether_type, uint32_t bytes);
struct rte_mbuf *gateway_make_icmp(struct node *node, const struct vlan *vlan,
				   const struct icmp_message *message);

/* These take a frame that the gateway has made, and do nothing with NULL. */

/* To the port by which `cause` entered the fabric. */
void gateway_send_back(struct node *node, struct rte_mbuf *frame, const struct rte_mbuf *cause);
/* To its destination address, which may be a group. */
void gateway_send(struct node *node, struct rte_mbuf *frame);

/* These take frames that the gateway has routed. */

void gateway_flood(struct node *node, struct batch batch);

static inline void gateway_output_to_node(struct node *node, struct port *in, struct batch batch,
					  uint16_t target)
{
	TRACE(node, batch.frames[0], "its next hop is at %s",
	      node->config.node_table->names[target]);
	BATCH_FOREACH(each, batch)
		frame_meta(*each)->target = target;
	output_to_target(node, in, batch, node->now_ns);
}

/* To the FDB's entry, or NULL. Unlike a bridge, it may send frames back where they came from. */
static __rte_always_inline void gateway_output(struct node *node, struct port *in,
					       struct batch batch, const struct fdb_entry *known)
{
	if (unlikely(!known)) {
		gateway_flood(node, batch);
		return;
	}
	if (known->place >= FDB_AT_NODE) {
		gateway_output_to_node(node, in, batch, known->place - FDB_AT_NODE);
		return;
	}

	struct port *out = node->slots[known->place];

	if (unlikely(out->status.looped))
		node_drop_batch(node, out, batch, DROP_LOOP);
	else if (out->vlans->untagged == fdb_key_vlan(known->key))
		output_as_is(node, in, out, batch, node->now_ns);
	else
		output_in_vlan(node, in, out, batch, node->now_ns);
}
