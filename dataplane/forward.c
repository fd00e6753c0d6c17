/* The path of a frame through a node: check, learn, then reduce, or look up and queue. */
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
static enum drop_reason parse(const struct node *node, const struct rte_mbuf *frame,
			      struct parsed *parsed)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);
	const struct rte_vlan_hdr *tag = (const void *)(ethernet + 1);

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
	    (!node->config.is_nic && mac_equal(parsed->from, node->endpoint.mac)))
		return DROP_BAD_SOURCE;
	if (is_link_local(parsed->to))
		return DROP_LINK_LOCAL;
	parsed->kind =
		wire_frame_read(ethernet, frame->data_len, frame->pkt_len, &parsed->datagram);
	return DROP_REASON_COUNT;
}

static bool is_for_the_switch(const struct node *node, const struct parsed *parsed)
{
	return (parsed->kind != WIRE_FRAME_OTHER && parsed->datagram.to.ip == WIRE_GROUP_IP) ||
	       (!node->config.is_nic && mac_equal(parsed->to, node->endpoint.mac));
}

/* A switch's own classes are for what it sends itself, or any host could starve a tree. */
static enum egress_class classify(const struct node *node, const struct rte_mbuf *frame,
				  const struct parsed *parsed)
{
	if (!node->config.is_nic || parsed->kind != WIRE_FRAME_OURS)
		return CLASS_DEFAULT;

	uint16_t offset = parsed->datagram.offset;

	return wire_is_bulk(rte_pktmbuf_mtod_offset(frame, const void *, offset),
			    frame->data_len - offset)
		       ? CLASS_REDUCE
		       : CLASS_FEEDBACK;
}

static void send_to(struct port *in, struct port *out, struct rte_mbuf *frame,
		    enum egress_class class, uint64_t now_ns)
{
	if (out == in) {
		port_drop(in, frame, DROP_SAME_PORT);
		return;
	}
	if (out->uplink)
		in->offered_classes |= 1U << class;
	port_enqueue(out, frame, class, now_ns);
}

/* Every port but the last gets a clone, so all share one payload. */
static void flood(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct port *out, *last = NULL;

	node->status.flooded++;
	TAILQ_FOREACH(out, &node->ports, siblings) {
		if (out == in || !out->status.up)
			continue;
		if (last) {
			struct rte_mbuf *clone = rte_pktmbuf_clone(frame, node->pools.small);

			if (clone)
				send_to(in, last, clone, CLASS_DEFAULT, now_ns);
			else
				port_count_drop(last, DROP_NO_BUFFER, 1);
		}
		last = out;
	}
	if (last)
		send_to(in, last, frame, CLASS_DEFAULT, now_ns);
	else
		port_drop(in, frame, DROP_NO_PORT);
}

static void forward(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct parsed parsed;
	enum drop_reason fault = in->status.up ? parse(node, frame, &parsed) : DROP_PORT_DOWN;
	const struct fdb_entry *known;

	if (fault != DROP_REASON_COUNT) {
		port_drop(in, frame, fault);
		return;
	}
	fdb_learn(&node->fdb, fdb_key(parsed.from, parsed.vlan), port_slot(in), now_ns);
	if (is_for_the_switch(node, &parsed)) {
		if (node->config.is_nic)
			send_to(in, node->uplink, frame, classify(node, frame, &parsed), now_ns);
		else if (parsed.kind == WIRE_FRAME_OURS)
			local_receive(node, in, frame, &parsed.datagram, now_ns);
		else
			port_drop(in, frame, DROP_MALFORMED);
	} else if ((known = fdb_find(&node->fdb, fdb_key(parsed.to, parsed.vlan), now_ns))) {
		send_to(in, node->slots[known->port], frame, classify(node, frame, &parsed),
			now_ns);
	} else {
		flood(node, in, frame, now_ns);
	}
}

void node_receive(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count,
		  uint64_t now_ns)
{
	port->offered_classes = 0;
	port->status.rx_frames += count;
	for (unsigned i = 0; i < count; i++) {
		port->status.rx_bytes += frames[i]->pkt_len;
		forward(node, port, frames[i], now_ns);
	}
}
