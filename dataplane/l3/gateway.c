#include "dataplane/l3/gateway.h"

#include "dataplane/l2/bridge.h"
#include "dataplane/l3/discovery.h"
#include "dataplane/l3/hold.h"
#include "dataplane/l3/ranks.h"
#include "dataplane/l3/relay.h"
#include "dataplane/l3/slow_path.h"

/* From one of its hosts, and not to be routed. */
static void receive_other(struct node *node, struct port *in, struct rte_mbuf *frame,
			  const struct vlan *vlan)
{
	const struct frame_meta *meta = frame_meta(frame);
	uint16_t type = rte_pktmbuf_mtod(frame, const struct eth_header *)->type;

	if (type != htobe16(ETH_P_IP) && type != htobe16(ETH_P_IPV6)) {
		if (!discovery_input(node, in, vlan, frame))
			port_drop(in, frame, DROP_NO_SERVICE);
	} else if (meta->is_ip) {
		TRACE(node, frame, "VLAN %u has no %s gateway", vlan->id,
		      ip_family_name(packet_family(frame)));
		port_drop(in, frame, DROP_NET_UNREACHABLE);
	} else {
		TRACE(node, frame, "its IP headers are ill-formed");
		port_drop(in, frame, DROP_BAD_IP);
	}
}

static void receive_relay(struct node *node, struct port *in, struct rte_mbuf *frame,
			  const struct vlan *vlan)
{
	if (discovery_learn_relayed(node, vlan, frame)) {
		relay_to_shards(node, frame);
	} else if (frame_meta(frame)->is_ip) { /* the gateway is new, and its ToR has bridged it */
		port_drop(in, frame, DROP_NO_SERVICE);
		return;
	}
	relay_forward(node, in, vlan, frame);
}

static void receive(struct node *node, struct port *in, struct batch batch, const struct vlan *vlan)
{
	bool is_first = gateway_is_first(node, batch_meta(batch));

	BATCH_FOREACH(each, batch)
		if (is_first)
			receive_other(node, in, *each, vlan);
		else
			receive_relay(node, in, *each, vlan);
}

/* ARP is broadcast, and neighbour discovery goes to all nodes or to a solicited-node group. */
static bool may_be_discovery(const struct frame_meta *meta, struct mac to)
{
	if (!meta->is_ip)
		return true;
	return meta->is_ipv6 && to.bytes[0] == 0x33 &&
	       (to.bytes[2] == 0xff || mac_equal(to, (struct mac){{0x33, 0x33, [5] = 1}}));
}

static void snoop(struct node *node, struct port *in, struct batch batch, const struct vlan *vlan)
{
	BATCH_FOREACH(each, batch) {
		struct addresses addresses = read_addresses(*each);

		if (!discovery_input(node, in, vlan, *each))
			bridge_forward(node, in, batch_of_one(each), &addresses, node->now_ns);
	}
}

/* At the source's ToR, for frames to another address than the gateway's. */
static bool inspect(struct node *node, struct port *in, struct batch batch, const struct vlan *vlan,
		    struct mac to)
{
	const struct frame_meta *meta = batch_meta(batch);
	struct neighbour *rank;

	if (mac_is_group(to)) {
		if (!may_be_discovery(meta, to))
			return false;
		snoop(node, in, batch, vlan);
		return true;
	}
	if (meta->is_ipv6 || !gateway_can_route(vlan, meta) ||
	    !(rank = ranks_find(node, vlan, to, packet_destination(batch.frames[0], IP_V4))))
		return false;
	route_to_rank(node, in, batch, vlan, rank);
	return true;
}

/* A NIC learns neither the gateway's address nor those of ranks beyond it, and would flood. */
static bool is_for_its_switch(const struct node *node, const struct frame_meta *meta,
			      const struct vlan *vlan, struct mac to)
{
	return mac_equal(to, vlan->mac) ||
	       (meta->traffic == TRAFFIC_PEER && !mac_is_group(to) &&
		!fdb_find(node->fdb, fdb_key(to, vlan->id), node->now_ns));
}

bool gateway_input(struct node *node, struct port *in, struct batch batch, const struct vlan *vlan)
{
	const struct eth_header *ethernet = rte_pktmbuf_mtod(batch.frames[0], const void *);
	const struct frame_meta *meta = batch_meta(batch);

	if (node_has_one_uplink(node)) {
		if (in->is_link || !is_for_its_switch(node, meta, vlan, ethernet->to))
			return false;
		output_to_target(node, in, batch, node->now_ns);
	} else if (mac_equal(ethernet->to, vlan->mac)) {
		receive(node, in, batch, vlan);
	} else if (!gateway_is_first(node, meta)) {
		if (meta->target == TARGET_FLOOD && !mac_is_group(ethernet->to) &&
		    mac_equal(ethernet->from, vlan->mac))
			relay_announce(node, vlan, ethernet->to);
		return false;
	} else if (!inspect(node, in, batch, vlan, ethernet->to)) {
		return false;
	}
	if (node->router->has_released)
		gateway_route_released(node);
	return true;
}

void gateway_drop_oversized(struct node *node, struct port *in, struct rte_mbuf *frame)
{
	struct addresses addresses = read_addresses(frame);
	const struct vlan *vlan = node_vlan(node, addresses.vlan);

	if (mac_equal(*addresses.to, vlan->mac) && !mac_is_group(*addresses.from) &&
	    gateway_can_route(vlan, frame_meta(frame)))
		route_refuse_oversized(node, in, frame);
	else
		port_drop(in, frame, DROP_TOO_BIG);
}

void gateway_take_relay(struct node *node, struct rte_mbuf *frame)
{
	if (node->network)
		discovery_learn_relayed(node, node_vlan(node, frame_vlan(frame)), frame);
	rte_pktmbuf_free(frame);
	gateway_route_released(node);
}

/* The network may have changed while they waited. */
void gateway_route_released(struct node *node)
{
	struct held_packet packet;

	node->router->has_released = false;
	while ((packet = hold_take(node, NULL)).frame) {
		const struct vlan *vlan =
			node->network ? node_vlan(node, frame_vlan(packet.frame)) : NULL;

		if (vlan && gateway_can_route(vlan, frame_meta(packet.frame)))
			route_input(node, packet.in, batch_of_one(&packet.frame), vlan);
		else
			port_drop(packet.in, packet.frame, DROP_NET_UNREACHABLE);
	}
}
