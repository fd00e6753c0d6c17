#include "dataplane/aggregate/datagram.h"

#include "base/net/checksum.h"
#include "dataplane/drop/drop.h"
#include "dataplane/fabric/output.h"
#include "dataplane/packet/snap.h"
#include "dataplane/packet/tag.h"
#include "reduce/wire/frame.h"
#include "reduce/wire/layout.h"

/* For a kernel's socket, which verifies checksums. Most ports can leave it partial. */
static void request_checksum(struct rte_mbuf *frame, size_t header_bytes)
{
	struct udp_header *udp =
		rte_pktmbuf_mtod_offset(frame, void *, header_bytes - sizeof(*udp));
	const struct ipv4_header *ip = (const struct ipv4_header *)udp - 1;

	udp->checksum = checksum_pseudo_header(ip, 4, IPPROTO_UDP, be16toh(udp->length));
	frame->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM | RTE_MBUF_F_TX_IPV4;
	frame->l2_len = header_bytes - WIRE_IP_UDP_BYTES;
	frame->l3_len = sizeof(*ip);
}

static bool append_payload(struct node *node, struct rte_mbuf *frame,
			   const struct engine_payload *payload)
{
	if (payload->bytes <= rte_pktmbuf_tailroom(frame)) {
		memcpy(rte_pktmbuf_append(frame, payload->bytes), payload->data, payload->bytes);
		return true;
	}
	if (unlikely(node->config.timing_only)) {
		snap_append_segment(frame, payload->bytes);
		return true;
	}

	struct rte_mbuf *shared = rte_pktmbuf_alloc(node->pools.small);

	if (!shared)
		return false;
	rte_pktmbuf_attach(shared, rte_pktmbuf_lastseg(payload->packet));
	shared->data_off = (const char *)payload->data - (const char *)shared->buf_addr;
	shared->pkt_len = shared->data_len = payload->bytes;
	return rte_pktmbuf_chain(frame, shared) == 0;
}

/* What classify.c would find, without parsing the headers that were just written. */
static void set_datagram_meta(struct rte_mbuf *frame, const void *datagram, bool is_tagged,
			      uint32_t trace)
{
	struct frame_meta *meta = frame_meta(frame);

	meta->trace = trace;
	meta->vlan_tags = is_tagged;
	meta->flow = (uint32_t)hash_mix((uint32_t)meta->origin << 16 | meta->target);
	meta->traffic = TRAFFIC_TREE;
	meta->dscp = WIRE_DSCP;
	meta->is_ip = meta->ecn_capable = meta->unordered = true;
	meta->feedback = meta->class == CLASS_FEEDBACK;
	meta->retransmitted = ((const struct layout_header *)datagram)->flags & WIRE_FLAG_REPEAT;
}

void datagram_send(struct node *node, const struct wire_endpoint *from, const struct attachment *to,
		   const void *bytes, size_t length, const struct engine_payload *payload,
		   uint32_t trace)
{
	bool fits_small = WIRE_HEADERS_MAX + length <= SMALL_BUFFER_BYTES;
	struct rte_mbuf *frame =
		rte_pktmbuf_alloc(fits_small ? node->pools.small : node->pools.frames);

	if (!frame) {
		node->status.drops[DROP_NO_BUFFER]++;
		return;
	}

	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);
	struct wire_endpoint on_wire = to->endpoint;

	if (node->network) /* then the tag is its last port's business */
		on_wire.vlan = 0;

	size_t header_bytes =
		wire_frame_write(data, from, &on_wire, length + (payload ? payload->bytes : 0));

	memcpy(data + header_bytes, bytes, length);
	frame->pkt_len = frame->data_len = header_bytes + length;
	*frame_meta(frame) =
		node_own_meta(node, to->node, to->port,
			      wire_is_bulk(bytes, length) ? CLASS_REDUCE : CLASS_FEEDBACK);
	set_datagram_meta(frame, bytes, on_wire.vlan, trace);
	if (on_wire.vlan != to->endpoint.vlan)
		frame_set_vlan(frame, to->endpoint.vlan);
	if (payload && !append_payload(node, frame, payload)) {
		node_drop(node, NULL, frame, DROP_NO_BUFFER);
		return;
	}
	if (to->checksummed)
		request_checksum(frame, header_bytes);
	if (to->node == node->config.index && !to->port) {
		frame_list_push(&node->loopback, frame);
		node->loopback_ns = node->now_ns;
	} else {
		output_frame(node, NULL, frame, frame_meta(frame)->class, node->now_ns);
	}
}
