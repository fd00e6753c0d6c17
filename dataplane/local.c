#include "dataplane/local.h"

#include <rte_ip.h>
#include <rte_udp.h>

#include "dataplane/offload.h"

/* A port may send the manager this many messages at once, and then one in this time. */
#define CONTROL_BURST 256
#define CONTROL_EVERY_NS (250 * NS_PER_US)

/* The sender is a kernel that checks sums. Most ports can leave this one to it unfinished. */
static void request_checksum(struct rte_mbuf *frame, size_t header_bytes)
{
	struct rte_udp_hdr *udp =
		rte_pktmbuf_mtod_offset(frame, void *, header_bytes - sizeof(*udp));
	const struct rte_ipv4_hdr *ip = (const struct rte_ipv4_hdr *)udp - 1;

	udp->dgram_cksum = rte_ipv4_phdr_cksum(ip, 0);
	frame->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM | RTE_MBUF_F_TX_IPV4;
	frame->l2_len = header_bytes - WIRE_IP_UDP_BYTES;
	frame->l3_len = sizeof(*ip);
}

static bool append_payload(struct node *node, struct rte_mbuf *frame, struct rte_mbuf *payload)
{
	if (payload->data_len <= rte_pktmbuf_tailroom(frame)) {
		memcpy(rte_pktmbuf_append(frame, payload->data_len),
		       rte_pktmbuf_mtod(payload, const void *), payload->data_len);
		return true;
	}

	struct rte_mbuf *shared = rte_pktmbuf_alloc(node->pools.small);

	if (!shared)
		return false;
	rte_pktmbuf_attach(shared, payload);
	return rte_pktmbuf_chain(frame, shared) == 0;
}

void local_send(struct node *node, const struct attachment *to, const void *bytes, size_t length,
		struct rte_mbuf *payload, uint64_t now_ns)
{
	struct port *port = node_port(node, to->port);

	if (!port) {
		node->status.drops[DROP_PORT_DOWN]++;
		return;
	}

	bool fits_small = WIRE_HEADERS_MAX + length <= SMALL_BUFFER_BYTES;
	struct rte_mbuf *frame =
		rte_pktmbuf_alloc(fits_small ? node->pools.small : node->pools.frames);

	if (!frame) {
		port_count_drop(port, DROP_NO_BUFFER, 1);
		return;
	}

	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);
	size_t header_bytes = wire_frame_write(data, &node->endpoint, &to->endpoint,
					       length + (payload ? payload->data_len : 0));

	memcpy(data + header_bytes, bytes, length);
	frame->pkt_len = frame->data_len = header_bytes + length;
	if (payload && !append_payload(node, frame, payload)) {
		port_drop(port, frame, DROP_NO_BUFFER);
		return;
	}
	if (to->checksummed)
		request_checksum(frame, header_bytes);
	port_enqueue(port, frame, wire_is_bulk(bytes, length) ? CLASS_REDUCE : CLASS_FEEDBACK,
		     now_ns);
}

/* One port cannot crowd the others' renewals out. */
static bool may_use_control(struct port *port, uint64_t now_ns)
{
	if (port->control_due_ns > now_ns + CONTROL_BURST * CONTROL_EVERY_NS)
		return false;
	port->control_due_ns = MAX(port->control_due_ns, now_ns) + CONTROL_EVERY_NS;
	return true;
}

static __rte_noinline void hand_to_manager(struct node *node, struct port *port,
					   const struct attachment *from, const void *bytes,
					   uint16_t length, uint64_t now_ns)
{
	struct report report = {.kind = REPORT_DATAGRAM, .node = node->config.index, .from = *from};

	memcpy(report.datagram.host, port->host, sizeof(port->host));
	memcpy(report.datagram.bytes, bytes, length);
	report.datagram.length = length;
	if (!may_use_control(port, now_ns) || !node->config.report(node->config.context, &report))
		port_count_drop(port, DROP_CONTROL_BUSY, 1);
}

static bool checksum_is_right(const struct rte_mbuf *frame, const struct wire_datagram *datagram)
{
	/* A partial sum means that the frame has not left this machine's memory. */
	if (!datagram->checksummed || offload_wants_checksum(frame))
		return true;

	const uint8_t *data = rte_pktmbuf_mtod(frame, const uint8_t *);
	size_t udp_bytes = sizeof(struct rte_udp_hdr);
	uint32_t sum =
		rte_ipv4_phdr_cksum((const void *)(data + datagram->ip_offset), 0) +
		rte_raw_cksum(data + datagram->offset - udp_bytes, udp_bytes + datagram->length);

	return (sum >> 16) + (sum & 0xffff) == 0xffff;
}

/* Returns why the datagram cannot be used, or DROP_REASON_COUNT. */
static enum drop_reason decode(struct rte_mbuf *frame, const struct wire_datagram *datagram,
			       struct wire_message *message)
{
	if (datagram->to.udp_port != WIRE_UDP_PORT || rte_pktmbuf_linearize(frame) != 0)
		return DROP_MALFORMED;
	if (!checksum_is_right(frame, datagram))
		return DROP_BAD_CHECKSUM;
	switch (wire_decode(rte_pktmbuf_mtod_offset(frame, const void *, datagram->offset),
			    datagram->length, message)) {
	case WIRE_VALID:
		return DROP_REASON_COUNT;
	case WIRE_UNSUPPORTED:
		return DROP_UNSUPPORTED;
	default:
		return DROP_MALFORMED;
	}
}

void local_receive(struct node *node, struct port *port, struct rte_mbuf *frame,
		   const struct wire_datagram *datagram, uint64_t now_ns)
{
	const struct attachment from = {port->id, datagram->from, datagram->checksummed};
	struct wire_message message;
	enum drop_reason fault = decode(frame, datagram, &message);

	if (fault != DROP_REASON_COUNT) {
		port_drop(port, frame, fault);
		return;
	}
	switch (message.type) {
	case WIRE_UP:
	case WIRE_POLL:
		trees_receive(node, &from, frame, &message, datagram->marks & WIRE_MARK_CONGESTED,
			      now_ns);
		break;
	case WIRE_JOIN:
	case WIRE_RENEW:
	case WIRE_LEAVE:
		hand_to_manager(node, port, &from,
				rte_pktmbuf_mtod_offset(frame, const void *, datagram->offset),
				datagram->length, now_ns);
		rte_pktmbuf_free(frame);
		break;
	default:
		port_drop(port, frame, DROP_MALFORMED);
	}
}
