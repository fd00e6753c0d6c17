#include "dataplane/l3/slow_path.h"

#include <netinet/ip.h>

#include "base/net/checksum.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/l3/discovery.h"
#include "dataplane/l3/fragment.h"
#include "dataplane/l3/icmp.h"
#include "dataplane/l3/ranks.h"
#include "dataplane/l3/rewrite.h"

/* A packet on its way. Each step returns whether it goes on; otherwise it has taken the frame. */
struct packet {
	struct node *node;
	struct port *in;
	struct rte_mbuf *frame;
	const struct vlan *from;
	enum ip_family family;
	struct neighbour *next_hop;
	bool is_for_rank;
};

static bool drop(const struct packet *p, enum drop_reason reason)
{
	port_drop(p->in, p->frame, reason);
	return false;
}

static bool refuse(const struct packet *p, enum icmp_error error, uint16_t mtu)
{
	icmp_refuse(p->node, p->in, p->frame, error, mtu);
	return false;
}

/* RFC 1812, section 5.2.2. Segmentation writes the length and the checksum anew. */
static const char *find_header_fault(const struct rte_mbuf *frame, enum ip_family family)
{
	const struct ipv4_header *ip = packet_header(frame);

	if (frame->data_len < sizeof(struct eth_header) + ip_header_bytes(family) ||
	    (family == IP_V4 &&
	     frame->data_len < sizeof(struct eth_header) + ipv4_header_bytes(ip)))
		return "its IP header is cut short";
	if (offload_wants_segments(frame))
		return NULL;
	if (sizeof(struct eth_header) + packet_bytes(frame, family) > frame->pkt_len)
		return "the frame ends before its IP packet does";
	return family == IP_V4 && !ipv4_checksum_is_good(ip) ? "its header's checksum is wrong"
							     : NULL;
}

static bool check_header(const struct packet *p)
{
	const char *fault = find_header_fault(p->frame, p->family);

	if (!fault)
		return true;
	TRACE(p->node, p->frame, "%s", fault);
	return drop(p, DROP_BAD_IP);
}

static bool deliver_to_gateway(struct packet *p)
{
	struct net_headers headers;

	/* Neither an echo request nor neighbour discovery is segmented, or has a longer frame. */
	if (p->frame->next && !offload_wants_segments(p->frame) &&
	    !frame_unshare(&p->frame, p->frame->pkt_len, p->node->pools.frames))
		return drop(p, DROP_NO_BUFFER);
	if (!frame_parse(p->frame, &headers))
		return drop(p, DROP_BAD_IP);
	if (!discovery_input(p->node, p->in, p->from, p->frame))
		icmp_deliver(p->node, p->in, p->frame, &headers);
	return false;
}

static bool check_source(const struct packet *p)
{
	struct ip_address source = packet_source(p->frame, p->family);
	enum route_kind kind = route_lookup(p->from->tables[p->family], p->family, &source)->kind;

	if (!source_may_be_martian(p->from, p->frame, p->family) ||
	    (kind != ROUTE_MARTIAN && kind != ROUTE_LOCAL))
		return true;
	TRACE(p->node, p->frame, "nothing from %s is routed", ip_text(source).text);
	return ip_is_link_local(source) ? refuse(p, ERROR_BEYOND_SCOPE, 0) : drop(p, DROP_MARTIAN);
}

static bool check_route(const struct packet *p, const struct route *route, struct ip_address to)
{
	switch (route->kind) {
	case ROUTE_BROADCAST:
	case ROUTE_MARTIAN:
		TRACE(p->node, p->frame, "nothing for %s is routed", ip_text(to).text);
		return drop(p, DROP_MARTIAN);
	case ROUTE_NONE:
		TRACE(p->node, p->frame, "VLAN %u has no route to %s", p->from->id,
		      ip_text(to).text);
		return check_source(p) && refuse(p, ERROR_NO_ROUTE, 0);
	case ROUTE_BLACKHOLE:
		TRACE(p->node, p->frame, "the route to %s discards it",
		      ip_prefix_text(route->to).text);
		return drop(p, DROP_BLACKHOLE);
	default:
		return check_source(p);
	}
}

/* Of the packet, or of its first segment. */
static uint32_t wire_bytes(const struct packet *p)
{
	return offload_wants_segments(p->frame)
		       ? offload_wire_bytes(p->frame) - sizeof(struct eth_header)
		       : packet_bytes(p->frame, p->family);
}

/* Not if the offsets would overflow. */
static bool may_fragment(const struct packet *p)
{
	const struct ipv4_header *ip = packet_header(p->frame);

	return p->family == IP_V4 && !(ip->fragment & htobe16(IP_DF)) &&
	       (be16toh(ip->fragment) & IPV4_OFFSET_MASK) * 8 + wire_bytes(p) <= IP_MAXPACKET;
}

static bool check_ttl_and_mtu(const struct packet *p, const struct vlan *to)
{
	if (packet_ttl(p->frame, p->family) <= 1)
		return refuse(p, ERROR_TTL, 0);
	if (wire_bytes(p) <= to->mtu || may_fragment(p))
		return true;
	TRACE(p->node, p->frame, "it has %u bytes, and the MTU of VLAN %u is %u", wire_bytes(p),
	      to->id, to->mtu);
	return refuse(p, ERROR_TOO_BIG, to->mtu);
}

static bool find_next_hop(struct packet *p)
{
	struct ip_address to = packet_destination(p->frame, p->family);
	const struct route *route = route_lookup(p->from->tables[p->family], p->family, &to);

	if (!p->next_hop && route->kind == ROUTE_MARTIAN && p->family == IP_V4 &&
	    frame_meta(p->frame)->traffic == TRAFFIC_PEER) /* a rank's alias */
		p->next_hop = ranks_find_address(p->node, p->from, to);
	p->is_for_rank = p->next_hop;
	if (p->is_for_rank)
		return check_ttl_and_mtu(p, node_vlan(p->node, p->next_hop->vlan));
	if (route->kind == ROUTE_LOCAL || (ip_is_link_local(to) && vlan_is_gateway(p->from, to)))
		return deliver_to_gateway(p);
	if (route->kind == ROUTE_STATIC) {
		route = route_choose_way(route, p->frame);
		to = route->via;
	}

	const struct vlan *vlan = node_vlan(p->node, route->vlan);

	if (!check_route(p, route, to) || !check_ttl_and_mtu(p, vlan))
		return false;
	p->next_hop = neighbour_resolve(p->node, p->in, p->frame, vlan, to);
	return p->next_hop;
}

static void send_on(const struct packet *p, struct rte_mbuf *frame)
{
	rewrite_send(p->node, p->in, batch_of_one(&frame), p->from, p->next_hop, p->is_for_rank);
}

static void send_fragments(const struct packet *p, struct rte_mbuf *whole, uint16_t mtu)
{
	struct node *node = p->node;
	struct rte_mbuf *fragment;
	uint32_t offset = 0;

	if (offload_wants_checksum(whole))
		whole = offload_checksum(whole, node->pools.frames);
	if (!whole) {
		port_count_drop(p->in, DROP_NO_BUFFER, 1);
		return;
	}
	TRACE(node, whole, "split into fragments for an MTU of %u", mtu);
	node->status.fragmented++;
	do {
		if (!(fragment = fragment_make(node, whole, mtu, &offset))) {
			port_drop(p->in, whole, DROP_NO_BUFFER);
			return;
		}
		send_on(p, fragment);
	} while (offset);
	rte_pktmbuf_free(whole);
}

static void rewrite_and_send(struct packet *p)
{
	uint16_t mtu = p->next_hop->mtu;
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];

	if (!frame_unshare(&p->frame, sizeof(struct eth_header) + ip_header_bytes(p->family),
			   p->node->pools.frames)) {
		drop(p, DROP_NO_BUFFER);
		return;
	}
	rewrite_apply(p->next_hop, p->frame, p->family);
	if (wire_bytes(p) <= mtu)
		send_on(p, p->frame);
	else if (!offload_wants_segments(p->frame))
		send_fragments(p, p->frame, mtu);
	else
		for (unsigned i = 0, count = port_segment(p->node, p->in, p->frame, segments);
		     i < count; i++)
			send_fragments(p, segments[i], mtu);
}

void route_slowly(struct node *node, struct port *in, struct rte_mbuf *frame,
		  const struct vlan *from, struct neighbour *rank)
{
	struct packet packet = {node, in, frame, from, packet_family(frame), rank, false};

	if (check_header(&packet) && find_next_hop(&packet))
		rewrite_and_send(&packet);
}

void route_refuse_oversized(struct node *node, struct port *in, struct rte_mbuf *frame)
{
	const struct vlan *from = node_vlan(node, frame_vlan(frame));
	struct packet packet = {node, in, frame, from, packet_family(frame), NULL, false};

	if (find_header_fault(frame, packet.family) || may_fragment(&packet) ||
	    wire_bytes(&packet) <= node->config.mtu)
		drop(&packet, DROP_TOO_BIG);
	else
		refuse(&packet, ERROR_BEYOND_MTU, node->config.mtu);
}
