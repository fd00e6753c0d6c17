/* The path of a frame through a node: check, learn, then reduce, route, or look up and bridge. */
#include <rte_ether.h>

#include "dataplane/local.h"
#include "dataplane/node.h"
#include "dataplane/offload.h"

struct parsed {
	struct mac to, from;
	uint16_t vlan; /* of the outer tag; 0 without one, or with a priority tag */
	enum wire_frame_kind kind;
	struct wire_datagram datagram; /* unless `kind` is OTHER */
};

static bool is_vlan_type(rte_be16_t type)
{
	return type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
}

/* IEEE 802.1Q, table 8-1. */
static bool is_link_local(struct mac mac)
{
	return memcmp(mac.bytes, "\x01\x80\xc2\x00\x00", 5) == 0 && mac.bytes[5] < 0x10;
}

/* Returns why the frame cannot be switched, or DROP_REASON_COUNT. */
static enum drop_reason parse(const struct node *node, const struct port *in,
			      const struct rte_mbuf *frame, struct parsed *parsed)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);
	const struct rte_vlan_hdr *tag = (const void *)(ethernet + 1);

	if (!in->status.up)
		return DROP_PORT_DOWN;
	if (frame_tag(frame)->hops > node->config.roster->node_count + 8)
		return DROP_HOP_LIMIT;
	if (frame->data_len < sizeof(*ethernet))
		return DROP_RUNT;

	bool tagged = is_vlan_type(ethernet->ether_type);

	if (tagged && frame->data_len < sizeof(*ethernet) + sizeof(*tag))
		return DROP_RUNT;
	if (offload_wire_bytes(frame) >
	    node->config.mtu + (tagged ? FRAME_OVERHEAD_BYTES : sizeof(*ethernet)))
		return DROP_TOO_BIG;
	memcpy(&parsed->to, &ethernet->dst_addr, sizeof(parsed->to));
	memcpy(&parsed->from, &ethernet->src_addr, sizeof(parsed->from));
	parsed->vlan = tagged ? rte_be_to_cpu_16(tag->vlan_tci) & 0xfff : 0;
	if (mac_is_group(parsed->from) || mac_equal(parsed->from, (struct mac){0}) ||
	    (!in->is_link && roster_find(node->config.roster, parsed->from)))
		return DROP_BAD_SOURCE;
	if (is_link_local(parsed->to))
		return DROP_LINK_LOCAL;
	parsed->kind =
		wire_frame_read(ethernet, frame->data_len, frame->pkt_len, &parsed->datagram);
	return DROP_REASON_COUNT;
}

static bool is_for_any_switch(const struct parsed *parsed)
{
	return parsed->kind != WIRE_FRAME_OTHER && parsed->datagram.to.ip == WIRE_GROUP_IP;
}

/* A switch's own classes are for what switches send, or any host could starve a tree. */
static enum egress_class classify(const struct node *node, const struct rte_mbuf *frame,
				  const struct parsed *parsed)
{
	if (!node->config.is_nic || parsed->kind != WIRE_FRAME_OURS)
		return frame_tag(frame)->class;

	uint16_t offset = parsed->datagram.offset;

	return wire_is_bulk(rte_pktmbuf_mtod_offset(frame, const void *, offset),
			    frame->data_len - offset)
		       ? CLASS_REDUCE
		       : CLASS_FEEDBACK;
}

void node_transmit(struct port *in, struct port *out, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns)
{
	if (out->uplink) {
		in->offered_classes |= 1U << class;
		in->offered_to = out;
	}
	TRACE(out->node, frame, "to port %s, class %s", out->status.name, egress_class_name(class));
	port_enqueue(out, frame, class, now_ns);
}

void node_dispatch(struct node *node, struct port *in, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	bool is_here = tag->target == node->config.index;
	struct port *out = is_here                         ? node_port(node, tag->target_port)
			   : tag->target == TARGET_UNKNOWN ? route_any(node)
							   : route_next(node, frame);

	if (out)
		node_transmit(in, out, frame, class, now_ns);
	else
		node_drop(node, in, frame, is_here ? DROP_PORT_DOWN : DROP_NO_ROUTE);
}

/* A switch in the middle of a path has no use for the addresses at its ends. */
static void learn(struct node *node, const struct port *in, const struct rte_mbuf *frame,
		  const struct parsed *parsed, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	bool passes = tag->target < TARGET_UNKNOWN && tag->target != node->config.index;

	if (tag->origin_port && (!passes || node->has_hosts))
		fdb_learn(&node->fdb, fdb_key(parsed->from, parsed->vlan),
			  in->is_link ? FDB_AT_NODE | tag->origin : port_slot(in), now_ns);
}

/* Where an address is, as in a table's entry, or FDB_NOWHERE. */
static uint32_t look_up(const struct node *node, const struct parsed *parsed, uint64_t now_ns)
{
	const struct fdb_entry *known =
		fdb_find(&node->fdb, fdb_key(parsed->to, parsed->vlan), now_ns);
	const struct roster_switch *owner;

	if (known)
		return known->place;
	owner = roster_find(node->config.roster, parsed->to);
	return owner ? (uint32_t)FDB_AT_NODE | owner->node : FDB_NOWHERE;
}

/* The frame has no target yet, is being flooded, or has reached its target. */
static void bridge(struct node *node, struct port *in, struct rte_mbuf *frame,
		   const struct parsed *parsed, uint64_t now_ns)
{
	struct frame_tag *tag = frame_tag(frame);
	uint32_t place = look_up(node, parsed, now_ns);
	bool has_arrived = tag->target == node->config.index;

	if (place == port_slot(in) ||
	    (place == ((uint32_t)FDB_AT_NODE | tag->origin) && tag->target != TARGET_FLOOD)) {
		port_drop(in, frame, DROP_SAME_PORT);
	} else if (place < FDB_AT_NODE) {
		node_transmit(in, node->slots[place], frame, classify(node, frame, parsed), now_ns);
	} else if (place == FDB_NOWHERE || (tag->target == TARGET_FLOOD && !node->config.is_nic)) {
		flood(node, in, frame, now_ns);
	} else if (in->uplink || tag->redirected) {
		port_drop(in, frame, DROP_SAME_PORT);
	} else {
		TRACE(node, frame, "its destination is at %s",
		      node->config.roster->names[place - FDB_AT_NODE]);
		tag->redirected = has_arrived;
		tag->target = node_has_one_uplink(node) ? TARGET_UNKNOWN : place - FDB_AT_NODE;
		node_dispatch(node, in, frame, classify(node, frame, parsed), now_ns);
	}
}

static void forward(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	struct parsed parsed;
	enum drop_reason fault = parse(node, in, frame, &parsed);

	if (fault != DROP_REASON_COUNT) {
		port_drop(in, frame, fault);
		return;
	}
	if (tag->target == TARGET_FLOOD && !flood_accepts(node, in, frame))
		return;
	learn(node, in, frame, &parsed, now_ns);
	if (!node->config.is_nic &&
	    (is_for_any_switch(&parsed) || mac_equal(parsed.to, node->endpoint.mac)))
		local_receive(node, in, frame, parsed.kind, &parsed.datagram, now_ns);
	else if (is_for_any_switch(&parsed) || tag->target_port ||
		 (tag->target < TARGET_UNKNOWN && tag->target != node->config.index))
		node_dispatch(node, in, frame, classify(node, frame, &parsed), now_ns);
	else if (!local_answers_arp(node, in, frame, now_ns))
		bridge(node, in, frame, &parsed, now_ns);
}

void node_receive(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count,
		  uint64_t now_ns)
{
	const struct frame_tag entering = {
		.origin = node->config.index,
		.target = TARGET_UNKNOWN,
		.origin_port = port->id,
		.class = CLASS_DEFAULT,
	};

	node->now_ns = now_ns;
	port->offered_classes = 0;
	port->status.rx_frames += count;
	for (unsigned i = 0; i < count; i++) {
		if (port->is_link)
			frame_tag(frames[i])->hops++;
		else
			*frame_tag(frames[i]) = entering;
		port->status.rx_bytes += frames[i]->pkt_len;
		watch_ingress(node, port, frames[i]);
		forward(node, port, frames[i], now_ns);
	}
}
