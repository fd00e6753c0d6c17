#include "switch/fabric/encap.h"

#include <rte_ether.h>

#include "dataplane/packet/classify.h"
#include "dataplane/packet/offload.h"
#include "dataplane/packet/parse.h"

#define ENCAP_ETHER_TYPE 0x88b5 /* IEEE 802's first for local experiments */
#define ENCAP_VERSION 1

enum {
	FLAGS_CLASS = 0x07,
	FLAGS_PROBE = 0x18,
	FLAGS_PROBE_SHIFT = 3,
	FLAG_REDIRECTED = 0x20,
	FLAG_STAMPED = 0x40,
	FLAG_HAS_VLAN = 0x80, /* its tag's last two bytes are between the header and the frame */
};

/* No field needs padding. It is copied in and out, since a frame may start anywhere. */
struct encap_header {
	struct mac to, from;
	rte_be16_t ether_type;
	uint8_t version, flags;
	rte_be16_t path, length;
	rte_be16_t origin, target;
	rte_be32_t origin_port, target_port, stamp;
	rte_be16_t generation, hops;
};

static_assert(sizeof(struct encap_header) == ENCAP_BYTES, "docs/machines.md");

enum {
	PROBE_IS_REPLY = 0x01,
	PROBE_IS_PADDED = 0x02,
	PROBE_FROM_SILENT = 0x04,
};

struct encap_probe {
	rte_be64_t stamp_ns;
	rte_be32_t sent;
	rte_be16_t mtu;
	uint8_t flags, reserved;
};

static_assert(sizeof(struct encap_probe) == 16, "docs/machines.md");

/* A MAC address for each end of each link, so that tunnels may share a learning bridge. */
static struct mac end_address(uint16_t id, uint32_t ip)
{
	return (struct mac){{0x06, id >> 8, id & 0xff, ip >> 16 & 0xff, ip >> 8 & 0xff, ip & 0xff}};
}

struct encap_path encap_path(uint32_t link, unsigned sending_end, const uint32_t addresses[2])
{
	uint16_t id = 2 * link + sending_end;

	return (struct encap_path){end_address(id ^ 1, addresses[!sending_end]),
				   end_address(id, addresses[sending_end]), id};
}

static struct encap_header make_header(const struct encap_path *path, const struct rte_mbuf *frame)
{
	const struct frame_meta *meta = frame_meta(frame);

	return (struct encap_header){
		.to = path->to,
		.from = path->from,
		.ether_type = RTE_BE16(ENCAP_ETHER_TYPE),
		.version = ENCAP_VERSION,
		.flags = meta->class | meta->probe << FLAGS_PROBE_SHIFT |
			 meta->redirected * FLAG_REDIRECTED | meta->has_seq * FLAG_STAMPED |
			 meta->has_vlan * FLAG_HAS_VLAN,
		.path = rte_cpu_to_be_16(path->id),
		.length = rte_cpu_to_be_16(frame->pkt_len),
		.origin = rte_cpu_to_be_16(meta->origin),
		.target = rte_cpu_to_be_16(meta->target),
		.origin_port = rte_cpu_to_be_32(meta->origin_port),
		.target_port = rte_cpu_to_be_32(meta->target_port),
		.stamp = rte_cpu_to_be_32(meta->has_seq ? frame_seq(frame)->number : 0),
		.generation = rte_cpu_to_be_16(meta->generation),
		.hops = rte_cpu_to_be_16(meta->hops),
	};
}

/* A frame with a VLAN has lost its tag, so the tunnel's MTU has room for it. */
static uint16_t header_bytes(const struct encap_header *header)
{
	return ENCAP_BYTES + (header->flags & FLAG_HAS_VLAN ? sizeof(rte_be16_t) : 0);
}

struct rte_mbuf *encap_push(const struct encap_path *path, struct rte_mbuf *frame,
			    struct rte_mempool *pool)
{
	const struct encap_header header = make_header(path, frame);
	uint16_t bytes = header_bytes(&header), tag = frame->vlan_tci;

	if (!offload_may_write(frame, 0) || rte_pktmbuf_headroom(frame) < bytes) {
		struct rte_mbuf *head = rte_pktmbuf_alloc(pool);

		if (!head)
			return NULL;
		rte_pktmbuf_chain(head, frame);
		frame = head;
	}

	uint8_t *start = memcpy(rte_pktmbuf_prepend(frame, bytes), &header, ENCAP_BYTES);

	if (header.flags & FLAG_HAS_VLAN)
		be16_write(start + ENCAP_BYTES, tag);
	return frame;
}

static struct frame_meta read_meta(const struct encap_header *header)
{
	return (struct frame_meta){
		.origin = rte_be_to_cpu_16(header->origin),
		.target = rte_be_to_cpu_16(header->target),
		.origin_port = rte_be_to_cpu_32(header->origin_port),
		.target_port = rte_be_to_cpu_32(header->target_port),
		.generation = rte_be_to_cpu_16(header->generation),
		.hops = rte_be_to_cpu_16(header->hops),
		.class = header->flags & FLAGS_CLASS,
		.probe = (header->flags & FLAGS_PROBE) >> FLAGS_PROBE_SHIFT,
		.redirected = !!(header->flags & FLAG_REDIRECTED),
		.has_seq = !!(header->flags & FLAG_STAMPED),
		.has_vlan = !!(header->flags & FLAG_HAS_VLAN),
	};
}

/* A node indexes its tables by these. Only a plain flood has no target. */
static bool is_valid(const struct frame_meta *meta, const struct node_table *node_table)
{
	bool floods = meta->target == TARGET_FLOOD && !meta->target_port && !meta->has_seq &&
		      !meta->probe;

	return meta->origin < node_table->node_count &&
	       (meta->target < node_table->node_count || floods) && meta->class < CLASS_TC0 &&
	       meta->hops < UINT16_MAX;
}

/* A device may have padded it. Any frame that is not too long fits one buffer. */
static bool has_length(const struct rte_mbuf *frame, uint32_t offset, uint32_t length, uint16_t mtu)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod_offset(frame, void *, offset);

	return length >= RTE_ETHER_HDR_LEN && length <= mtu + (uint32_t)FRAME_OVERHEAD_BYTES &&
	       offset + length <= frame->pkt_len && rte_pktmbuf_is_contiguous(frame) &&
	       (length >= RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN || !is_vlan_type(ethernet->ether_type));
}

enum drop_reason encap_pop(const struct encap_path *path, struct node *receiver,
			   struct rte_mbuf *frame)
{
	struct encap_header header = {0};

	memcpy(&header, rte_pktmbuf_mtod(frame, const void *), MIN(frame->data_len, ENCAP_BYTES));
	if (header.ether_type != RTE_BE16(ENCAP_ETHER_TYPE) || !mac_equal(header.to, path->to))
		return DROP_FOREIGN;

	struct frame_meta meta = read_meta(&header);
	uint16_t length = rte_be_to_cpu_16(header.length);

	if (header.version != ENCAP_VERSION || rte_be_to_cpu_16(header.path) != path->id ||
	    !has_length(frame, header_bytes(&header), length, receiver->config.mtu) ||
	    offload_wants_checksum(frame) || !is_valid(&meta, receiver->config.node_table))
		return DROP_BAD_SHIM;
	if (meta.has_vlan)
		frame->vlan_tci = be16_read(rte_pktmbuf_mtod_offset(frame, uint8_t *, ENCAP_BYTES));
	rte_pktmbuf_adj(frame, header_bytes(&header));
	frame->pkt_len = frame->data_len = length;
	*frame_seq(frame) = (struct frame_seq){rte_be_to_cpu_32(header.stamp), 1};
	*frame_meta(frame) = meta;
	if (!meta.probe)
		classify(frame, &receiver->config.settings, &receiver->fragments,
			 frame_meta(frame));
	return DROP_REASON_COUNT;
}

static uint32_t probe_bytes(const struct link_probe *probe)
{
	return MAX(probe->is_padded ? probe->mtu + FRAME_OVERHEAD_BYTES : 0,
		   RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
}

struct rte_mbuf *encap_make_probe(const struct link_probe *probe, struct rte_mempool *pool)
{
	const struct encap_probe fields = {
		.stamp_ns = rte_cpu_to_be_64(probe->stamp_ns),
		.sent = rte_cpu_to_be_32(probe->sent),
		.mtu = rte_cpu_to_be_16(probe->mtu),
		.flags = probe->is_reply * PROBE_IS_REPLY | probe->is_padded * PROBE_IS_PADDED |
			 probe->from_silent * PROBE_FROM_SILENT,
	};
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

	if (!frame)
		return NULL;
	frame->pkt_len = frame->data_len = probe_bytes(probe);
	memset(rte_pktmbuf_mtod(frame, void *), 0, frame->data_len);
	memcpy(rte_pktmbuf_mtod(frame, void *), &fields, sizeof(fields));
	*frame_meta(frame) = (struct frame_meta){.class = CLASS_FEEDBACK, .probe = PROBE_MONITOR};
	return frame;
}

bool encap_read_probe(const struct rte_mbuf *frame, uint16_t mtu, struct link_probe *probe)
{
	struct encap_probe fields = {0};

	memcpy(&fields, rte_pktmbuf_mtod(frame, const void *),
	       MIN(frame->data_len, sizeof(fields)));
	*probe = (struct link_probe){
		.stamp_ns = rte_be_to_cpu_64(fields.stamp_ns),
		.sent = rte_be_to_cpu_32(fields.sent),
		.mtu = rte_be_to_cpu_16(fields.mtu),
		.is_reply = fields.flags & PROBE_IS_REPLY,
		.is_padded = fields.flags & PROBE_IS_PADDED,
		.from_silent = fields.flags & PROBE_FROM_SILENT,
	};
	return probe->mtu <= mtu && frame->pkt_len == probe_bytes(probe);
}
