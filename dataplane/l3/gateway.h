/*
 * The gateway of each routed VLAN (docs/routing.md). A packet is routed once, by its source's ToR:
 * the first switch, or the NIC of a host with several links. It then crosses the fabric as a frame
 * of the next VLAN, so that balancing, classes and resequencing apply as they do to any other.
 *
 * For nodes with a network. The node's worker only.
 */
#pragma once

#include "dataplane/l3/route.h"
#include "dataplane/l3/state.h"

/* Whether the frame is from one of the hosts that this node routes for. */
static inline bool gateway_is_first(const struct node *node, const struct frame_meta *meta)
{
	return meta->target == TARGET_UNKNOWN && meta->origin_port &&
	       node_is_tor_of(node, meta->origin);
}

static inline bool gateway_can_route(const struct vlan *vlan, const struct frame_meta *meta)
{
	return meta->is_ip && !meta->vlan_tags && vlan->tables[meta->is_ipv6];
}

static inline bool gateway_is_to_route(const struct node *node, const struct vlan *vlan,
				       const struct frame_meta *meta, const struct mac *to)
{
	return mac_equal(*to, vlan->mac) && gateway_is_first(node, meta) &&
	       gateway_can_route(vlan, meta);
}

/* Routes the packets whose next hop has become known. */
void gateway_route_released(struct node *node);

/* Takes the frames. */
static inline void gateway_route(struct node *node, struct port *in, struct batch batch,
				 const struct vlan *vlan)
{
	route_input(node, in, batch, vlan);
	if (unlikely(node->router->has_released))
		gateway_route_released(node);
}

/* False for most frames that are only to be bridged. */
static inline bool gateway_may_care(const struct vlan *vlan, const struct frame_meta *meta,
				    const struct mac *to)
{
	return vlan->vrf && meta->has_vlan &&
	       (mac_is_group(*to) || meta->traffic == TRAFFIC_PEER ||
		meta->target == TARGET_FLOOD || mac_equal(*to, vlan->mac));
}

/*
 * For those others: ARP and neighbour discovery, relays (relay.h) and ranks' datagrams (ranks.h).
 * Returns whether it has taken the frames.
 */
bool gateway_input(struct node *node, struct port *in, struct batch batch, const struct vlan *vlan);

/* Takes a frame that frame_validate has found too long, and that vlan_input has let in. */
void gateway_drop_oversized(struct node *node, struct port *in, struct rte_mbuf *frame);
/* Takes a relay from another shard. */
void gateway_take_relay(struct node *node, struct rte_mbuf *frame);
