/*
 * The gateway of each routed VLAN (docs/routing.md). A packet is routed once, by its source's ToR:
 * the first switch, or the NIC of a host with several links. It then crosses the fabric as a frame
 * of the next VLAN, so that balancing, classes and resequencing apply as they do to any other.
 *
 * For nodes with a network. The node's worker only.
 */
#pragma once

#include "dataplane/l2/validate.h"
#include "dataplane/l3/route.h"
#include "dataplane/l3/state.h"

/* These take the frames, except that gateway_inspect returns false if it has not. */
void gateway_receive(struct node *node, struct port *in, struct batch batch,
		     const struct vlan *vlan);
bool gateway_inspect(struct node *node, struct port *in, struct batch batch,
		     const struct vlan *vlan);
/* A frame that frame_validate has found too long, and that vlan_input has taken in. */
void gateway_drop_oversized(struct node *node, struct port *in, struct rte_mbuf *frame);
/* From another shard: see relay.h. */
void gateway_take_relay(struct node *node, struct rte_mbuf *frame);
/* Routes the packets whose next hop has become known. */
void gateway_route_released(struct node *node);

static inline bool gateway_has_address(const struct vlan *vlan, const struct mac *mac)
{
	return mac_equal(*mac, vlan->mac) && vlan->vrf;
}

/* Whether the frame is from one of the hosts that this node routes for. */
static inline bool gateway_is_first(const struct node *node, const struct frame_meta *meta)
{
	return meta->target == TARGET_UNKNOWN && meta->origin_port &&
	       node_is_tor_of(node, meta->origin);
}

static inline bool gateway_can_route(const struct vlan *vlan, const struct frame_meta *meta)
{
	return meta->is_ip && !meta->vlan_tags && vlan->tables[meta->is_ipv6 ? IP_V6 : IP_V4];
}

/* Whether a frame for another address may yet concern the gateway. */
static inline bool gateway_may_care(const struct frame_meta *meta, const struct mac *to)
{
	return mac_is_group(*to) || meta->traffic == TRAFFIC_PEER || meta->target == TARGET_FLOOD;
}

/* Takes what is for the gateway or is to be routed, and returns whether it has. */
static __rte_always_inline bool gateway_input(struct node *node, struct port *in,
					      struct batch batch, const struct addresses *addresses)
{
	const struct vlan *vlan = node_vlan(node, addresses->vlan);
	const struct frame_meta *meta = batch_meta(batch);

	if (!vlan->vrf || !meta->has_vlan)
		return false;
	if (!mac_equal(*addresses->to, vlan->mac)) {
		if (!gateway_may_care(meta, addresses->to) ||
		    !gateway_inspect(node, in, batch, vlan))
			return false;
	} else if (likely(gateway_is_first(node, meta) && gateway_can_route(vlan, meta))) {
		route_input(node, in, batch, vlan);
	} else {
		gateway_receive(node, in, batch, vlan);
	}
	if (unlikely(node->router->has_released))
		gateway_route_released(node);
	return true;
}
