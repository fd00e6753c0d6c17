#include "dataplane/local/input.h"

#include "base/net/checksum.h"
#include "dataplane/aggregate/receive.h"
#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/packet/parse.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/state/token_bucket.h"
#include "reduce/wire/frame.h"

/* A token bucket for each port's messages to the manager: its burst and its period. */
#define CONTROL_BURST 256
#define CONTROL_EVERY_NS (250 * NS_PER_US)

/* Control-plane policing, so that one port cannot crowd out the others' lease renewals. */
static bool may_use_control(struct port *port, uint64_t now_ns)
{
	return take_token(&port->control_due_ns, CONTROL_EVERY_NS, CONTROL_BURST + 1, now_ns);
}

static __rte_noinline void send_to_manager(struct node *node, struct port *port,
					   const struct attachment *from, const void *bytes,
					   uint16_t length, uint64_t now_ns)
{
	struct node_event event = {
		.kind = EVENT_DATAGRAM, .node = node->config.index, .from = *from};

	memcpy(event.datagram.host,
	       port->is_link ? node->config.node_table->names[from->node] : port->host, NAME_SIZE);
	memcpy(event.datagram.bytes, bytes, length);
	event.datagram.length = length;
	if (!may_use_control(port, now_ns) ||
	    !node->config.send_event(node->config.context, &event))
		port_count_drop(port, DROP_CONTROL_BUSY, 1);
}

static bool checksum_is_right(const struct rte_mbuf *frame, const struct wire_datagram *datagram)
{
	/* A partial sum means that the frame has not left this machine's memory. */
	if (!datagram->checksummed || offload_wants_checksum(frame))
		return true;

	const uint8_t *data = rte_pktmbuf_mtod(frame, const uint8_t *);
	size_t udp_bytes = sizeof(struct udp_header) + datagram->length;
	uint16_t sum =
		checksum_pseudo_header(data + datagram->ip_offset, 4, IPPROTO_UDP, udp_bytes);

	return checksum_add(sum, data + datagram->offset - sizeof(struct udp_header), udp_bytes) ==
	       CHECKSUM_GOOD;
}

/* A switch's own chunks come as it made them: the headers, then the payload that it shares. */
static bool is_in_two_parts(const struct rte_mbuf *frame, const struct wire_datagram *datagram)
{
	return frame->nb_segs == 2 && !frame_meta(frame)->origin_port &&
	       frame->data_len == datagram->offset + WIRE_CHUNK_HEADER_BYTES;
}

/* Returns why the datagram cannot be used, or DROP_REASON_COUNT. */
static enum drop_reason decode(struct rte_mbuf *frame, struct wire_datagram *datagram,
			       struct wire_message *message)
{
	if (frame_meta(frame)->is_ipv6 ||
	    !wire_datagram_read(rte_pktmbuf_mtod(frame, const void *), frame_ip_offset(frame),
				frame->data_len, frame->pkt_len, datagram))
		return DROP_MALFORMED;

	bool in_two = is_in_two_parts(frame, datagram);

	if (datagram->to.udp_port != WIRE_UDP_PORT ||
	    (!in_two && rte_pktmbuf_linearize(frame) != 0))
		return DROP_MALFORMED;
	if (!checksum_is_right(frame, datagram))
		return DROP_BAD_CHECKSUM;

	enum wire_verdict verdict =
		wire_decode(rte_pktmbuf_mtod_offset(frame, const void *, datagram->offset),
			    datagram->length, message);

	if (verdict != WIRE_VALID)
		return verdict == WIRE_UNSUPPORTED ? DROP_UNSUPPORTED : DROP_MALFORMED;
	if (in_two && frame->next) /* a snapped frame has none */
		message->chunk.payload = rte_pktmbuf_mtod(frame->next, const void *);
	return DROP_REASON_COUNT;
}

static bool is_arp(const struct rte_mbuf *frame)
{
	struct net_frame view = frame_view(frame);
	struct net_headers headers;

	net_parse_ethernet(&view, &headers);
	return headers.ether_type == ETH_P_ARP &&
	       eth_is_simple((const void *)view.head, headers.network);
}

/* A kernel's answer to a PING. A refused PING goes back to the manager, as if from the member. */
static __rte_noinline void receive_from_kernel(struct node *node, struct port *port,
					       struct rte_mbuf *frame, uint64_t now_ns)
{
	const char *data = rte_pktmbuf_mtod(frame, const char *);
	const struct frame_meta *meta = frame_meta(frame);
	struct wire_datagram quoted;
	struct wire_message message;

	if (wire_frame_read_refusal(data, frame->data_len, &quoted) &&
	    wire_decode(data + quoted.offset, quoted.length, &message) == WIRE_VALID &&
	    message.type == WIRE_PING) {
		struct attachment from = {meta->origin, meta->origin_port, quoted.to, true};

		from.endpoint.vlan = frame_vlan(frame);
		TRACE(node, frame, "a rank's port is closed: handed to the manager");
		send_to_manager(node, port, &from, data + quoted.offset, quoted.length, now_ns);
	} else if (is_arp(frame)) {
		TRACE(node, frame, "it answers the switch's ARP request");
	} else {
		node_drop(node, port, frame, DROP_MALFORMED);
		return;
	}
	rte_pktmbuf_free(frame);
}

void local_input(struct node *node, struct port *port, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct wire_datagram datagram;
	struct wire_message message;

	if (unlikely(frame_meta(frame)->traffic != TRAFFIC_TREE) && port) {
		receive_from_kernel(node, port, frame, now_ns);
		return;
	}

	enum drop_reason fault = decode(frame, &datagram, &message);

	if (fault != DROP_REASON_COUNT) {
		node_drop(node, port, frame, fault);
		return;
	}

	const struct frame_meta *meta = frame_meta(frame);
	struct attachment from = {meta->origin, meta->origin_port, datagram.from,
				  datagram.checksummed};

	if (meta->has_vlan)
		from.endpoint.vlan = frame_vlan(frame);
	if (message.type <= WIRE_ACK || message.type == WIRE_REJOIN) {
		if (!handoff_to_tree(node, port, frame, message.epoch))
			trees_receive(node, port, &from, frame, &message,
				      datagram.marks & WIRE_MARK_CONGESTED);
	} else if (wire_is_for_manager(message.type) && port) {
		TRACE(node, frame, "handed to the manager");
		send_to_manager(node, port, &from,
				rte_pktmbuf_mtod_offset(frame, const void *, datagram.offset),
				datagram.length, now_ns);
		rte_pktmbuf_free(frame);
	} else {
		node_drop(node, port, frame, DROP_MALFORMED);
	}
}
