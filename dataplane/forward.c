/* The path of a frame through a node: check, learn, then reduce, route, or look up and bridge. */
#include "dataplane/classify.h"
#include "dataplane/headers.h"
#include "dataplane/local.h"
#include "dataplane/node.h"
#include "dataplane/offload.h"
#include "dataplane/shard/handoff.h"

struct addresses {
	const struct mac *to, *from; /* in the frame: copies would stall on their own stores */
	uint16_t vlan;               /* of the outer tag; 0 without one, or with a priority tag */
};

static inline struct addresses read_addresses(const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);
	const struct rte_vlan_hdr *tag = (const void *)(ethernet + 1);
	struct addresses addresses;

	addresses.to = (const struct mac *)&ethernet->dst_addr;
	addresses.from = (const struct mac *)&ethernet->src_addr;
	addresses.vlan =
		is_vlan_type(ethernet->ether_type) ? rte_be_to_cpu_16(tag->vlan_tci) & 0xfff : 0;
	return addresses;
}

/* IEEE 802.1Q, table 8-1. */
static bool is_link_local(struct mac mac)
{
	return memcmp(mac.bytes, "\x01\x80\xc2\x00\x00", 5) == 0 && mac.bytes[5] < 0x10;
}

/* Returns why a frame cannot enter the fabric, or DROP_REASON_COUNT. */
static enum drop_reason check(const struct node *node, const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, const void *);

	if (frame->data_len < sizeof(*ethernet))
		return DROP_RUNT;

	bool tagged = is_vlan_type(ethernet->ether_type);

	if (tagged && frame->data_len < sizeof(*ethernet) + sizeof(struct rte_vlan_hdr))
		return DROP_RUNT;
	if (offload_wire_bytes(frame) >
	    node->config.mtu + (tagged ? FRAME_OVERHEAD_BYTES : sizeof(*ethernet)))
		return DROP_TOO_BIG;

	struct addresses addresses = read_addresses(frame);

	if (mac_is_group(*addresses.from) || mac_equal(*addresses.from, (struct mac){0}) ||
	    roster_find(node->config.roster, *addresses.from))
		return DROP_BAD_SOURCE;
	return is_link_local(*addresses.to) ? DROP_LINK_LOCAL : DROP_REASON_COUNT;
}

/* A switch's own classes are for what switches send, or any host could starve a tree. */
static enum egress_class choose_class(struct node *node, const struct port *out,
				      const struct frame_tag *tag)
{
	const struct settings *settings = &node->config.settings;
	uint64_t trimmable = settings->trim_dscp | UINT64_C(1) << WIRE_DSCP;
	bool was_trimmed = tag->dscp == WIRE_DSCP_TRIMMED || tag->dscp == WIRE_DSCP_TRIMMED_LAST;

	if (tag->traffic == TRAFFIC_TREE && node->config.is_nic)
		return tag->feedback ? CLASS_FEEDBACK : CLASS_REDUCE;
	if (tag->class != CLASS_DEFAULT)
		return tag->class;
	if (settings->feedback_priority && (tag->feedback || (was_trimmed && tag->unordered))) {
		node->status.feedback_prioritized++;
		return CLASS_PRIORITY;
	}
	if (settings->trim && tag->is_ip && trimmable >> tag->dscp & 1 && !out->uplink &&
	    tag->traffic != TRAFFIC_TCP && tag->traffic != TRAFFIC_TREE)
		return CLASS_TRIMMABLE;
	return CLASS_DEFAULT;
}

void node_transmit(struct port *in, struct port *out, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns)
{
	if (out->uplink && in) {
		if (!in->offered_classes || out->queued_bytes > in->offered_to->queued_bytes)
			in->offered_to = out;
		in->offered_classes |= 1U << class;
	}
	TRACE(out->node, frame, "to port %s, class %s", out->status.name, egress_class_name(class));
	port_enqueue(out, frame, class, now_ns);
}

/* Only unicast is given a class by its headers: a flooded copy is neither urgent nor trimmed. */
static void unicast(struct node *node, struct port *in, struct port *out, struct rte_mbuf *frame,
		    uint64_t now_ns)
{
	node_transmit(in, out, frame, choose_class(node, out, frame_tag(frame)), now_ns);
}

static void send_on(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	bool is_here = tag->target == node->config.index;
	struct port *out = is_here                         ? node_port(node, tag->target_port)
			   : tag->target == TARGET_UNKNOWN ? route_any(node)
							   : route_next(node, frame);

	if (out && port_depth_bytes(out) && in && in->is_link)
		balance_warn(in, out, frame, now_ns);
	if (out)
		unicast(node, in, out, frame, now_ns);
	else
		node_drop(node, in, frame, is_here ? DROP_PORT_DOWN : DROP_NO_ROUTE);
}

/* A drop here is the commonest loss, and the only one that the last switch can be spared. */
static void send_tcp(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	uint64_t drops = node->status.drops[DROP_QUEUE_FULL];
	bool stamps_one = resequence_stamp(node, frame) && !offload_wants_segments(frame);
	const struct frame_tag tag = *frame_tag(frame);

	send_on(node, in, frame, now_ns);
	if (stamps_one && node->status.drops[DROP_QUEUE_FULL] != drops)
		resequence_unstamp(node, tag.target, tag.flow);
}

/* A frame that is to be both sprayed and cut is cut first, so that its segments go many ways. */
static __rte_noinline void cut_and_send(struct node *node, struct port *in, struct rte_mbuf *frame,
					uint64_t now_ns)
{
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];
	unsigned count = node_cut(node, in, frame, segments);

	for (unsigned i = 0; i < count; i++)
		send_tcp(node, in, segments[i], now_ns);
}

static void route(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	if (frame_tag(frame)->traffic != TRAFFIC_TCP)
		send_on(node, in, frame, now_ns);
	else if (offload_wants_segments(frame) && node->shaped_links &&
		 node->config.settings.tcp >= TCP_MODE_SPRAY)
		cut_and_send(node, in, frame, now_ns);
	else
		send_tcp(node, in, frame, now_ns);
}

void node_dispatch(struct node *node, struct port *in, struct rte_mbuf *frame,
		   enum egress_class class, uint64_t now_ns)
{
	struct frame_tag *tag = frame_tag(frame);

	tag->class = class;
	if (!in && !tag->is_ip)
		classify(frame, &node->config.settings, tag);
	route(node, in, frame, now_ns);
}

/* A switch in the middle of a path has no use for the addresses at its ends. */
static void learn(struct node *node, const struct port *in, const struct rte_mbuf *frame,
		  const struct addresses *addresses, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	bool passes = tag->target < TARGET_UNKNOWN && tag->target != node->config.index;

	if (!tag->origin_port || (passes && !node->has_hosts))
		return;

	uint64_t key = fdb_key(*addresses->from, addresses->vlan);
	uint32_t place = in->is_link ? FDB_AT_NODE | tag->origin : port_slot(in);

	if (unlikely(fdb_learn(&node->fdb, key, place, now_ns)) && node->config.shard)
		handoff_address(node, key, place);
}

/* Where an address is, as in a table's entry, or FDB_NOWHERE. */
static uint32_t look_up(const struct node *node, const struct addresses *addresses, uint64_t now_ns)
{
	const struct fdb_entry *known =
		fdb_find(&node->fdb, fdb_key(*addresses->to, addresses->vlan), now_ns);
	const struct roster_switch *owner;

	if (known)
		return known->place;
	owner = roster_find(node->config.roster, *addresses->to);
	return owner ? (uint32_t)FDB_AT_NODE | owner->node : FDB_NOWHERE;
}

static bool keeps_flooding(const struct node *node, const struct frame_tag *tag, uint32_t place)
{
	return place == FDB_NOWHERE || (tag->target == TARGET_FLOOD && !node->config.is_nic);
}

/* Whether it would go back whence it came, up from a NIC again, or to a third target. */
static bool turns_back(const struct node *node, const struct port *in, const struct frame_tag *tag,
		       uint32_t place)
{
	if (place < FDB_AT_NODE)
		return place == port_slot(in);
	return !keeps_flooding(node, tag, place) &&
	       (in->uplink || tag->redirected ||
		(place == ((uint32_t)FDB_AT_NODE | tag->origin) && tag->target != TARGET_FLOOD));
}

/* The frame has no target yet, is being flooded, or has reached its target. */
static void bridge(struct node *node, struct port *in, struct rte_mbuf *frame,
		   const struct addresses *addresses, uint64_t now_ns)
{
	struct frame_tag *tag = frame_tag(frame);
	uint32_t place = look_up(node, addresses, now_ns);
	bool has_arrived = tag->target == node->config.index;

	if (turns_back(node, in, tag, place)) {
		port_drop(in, frame, DROP_SAME_PORT);
	} else if (place < FDB_AT_NODE) {
		unicast(node, in, node->slots[place], frame, now_ns);
	} else if (keeps_flooding(node, tag, place)) {
		flood(node, in, frame, now_ns);
	} else {
		TRACE(node, frame, "its destination is at %s",
		      node->config.roster->names[place - FDB_AT_NODE]);
		tag->redirected = has_arrived;
		tag->target = node_has_one_uplink(node) ? TARGET_UNKNOWN : place - FDB_AT_NODE;
		route(node, in, frame, now_ns);
	}
}

void node_forward(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	const struct frame_tag *tag = frame_tag(frame);
	struct addresses addresses = read_addresses(frame);

	if (tag->target == TARGET_FLOOD && !flood_accepts(node, in, frame))
		return;
	learn(node, in, frame, &addresses, now_ns);
	if (!node->config.is_nic &&
	    (tag->for_any_switch || mac_equal(*addresses.to, node->endpoint.mac)))
		local_receive(node, in, frame, now_ns);
	else if (tag->for_any_switch || tag->target_port ||
		 (tag->target < TARGET_UNKNOWN && tag->target != node->config.index))
		route(node, in, frame, now_ns);
	else if (tag->is_ip || !local_answers_arp(node, in, frame, now_ns))
		bridge(node, in, frame, &addresses, now_ns);
}

/* From an edge: the only place where a frame is checked and its headers are parsed. */
static void enter(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	enum drop_reason fault = in->status.up ? check(node, frame) : DROP_PORT_DOWN;

	*frame_tag(frame) = (struct frame_tag){
		.origin = node->config.index,
		.target = TARGET_UNKNOWN,
		.origin_port = in->id,
		.class = CLASS_DEFAULT,
	};
	watch_ingress(node, in, frame);
	if (fault != DROP_REASON_COUNT) {
		port_drop(in, frame, fault);
		return;
	}
	classify(frame, &node->config.settings, frame_tag(frame));
	node_forward(node, in, frame, now_ns);
}

/* From a link. */
static void arrive(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct frame_tag *tag = frame_tag(frame);

	tag->hops++;
	watch_ingress(node, in, frame);
	if (!in->status.up)
		port_drop(in, frame, DROP_PORT_DOWN);
	else if (tag->hops > node->config.roster->node_count + 8)
		port_drop(in, frame, DROP_HOP_LIMIT);
	else if (tag->stamped && node_is_gateway(node, tag->target))
		resequence_receive(node, in, frame, now_ns);
	else
		node_forward(node, in, frame, now_ns);
}

void node_receive(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count,
		  uint64_t now_ns)
{
	node->now_ns = now_ns;
	port->offered_classes = 0;
	for (unsigned i = 0; i < count; i++) {
		if (unlikely(port->is_link && frame_tag(frames[i])->probe)) {
			keepalive_receive(port, frames[i], now_ns);
			continue;
		}
		port->keepalive.heard = true;
		port->status.rx_frames++;
		port->status.rx_bytes += frames[i]->pkt_len;
		if (port->is_link)
			arrive(node, port, frames[i], now_ns);
		else
			enter(node, port, frames[i], now_ns);
	}
}
