#include "dataplane/l2/loop/message.h"

#include "base/macros.h"
#include "dataplane/packet/parse.h"

#define LOOP_ETHER_TYPE 0x88b6 /* IEEE 802's second for local experiments */
#define LOOP_MAGIC 0x53574c31  /* "SWL1" */
#define LOOP_FRAME_BYTES 64

/* No field needs padding. It is copied in and out, since a frame may start anywhere. */
struct layout {
	rte_be32_t magic;
	uint8_t kind, is_blocked, is_new, had_addresses, reserved[2];
	rte_be16_t vlan;
	rte_be32_t name_hash;
	rte_be16_t sender_node, peer_node;
	rte_be32_t sender_port, peer_port;
};

static_assert(sizeof(struct layout) == 28, "it has no padding");

static const struct mac broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

struct rte_mbuf *loop_message_write(const struct loop_message *message, struct rte_mempool *pool)
{
	const struct layout layout = {
		.magic = RTE_BE32(LOOP_MAGIC),
		.kind = message->kind,
		.is_blocked = message->is_blocked,
		.is_new = message->is_new,
		.had_addresses = message->had_addresses,
		.vlan = rte_cpu_to_be_16(message->vlan),
		.name_hash = rte_cpu_to_be_32(message->name_hash),
		.sender_node = rte_cpu_to_be_16(message->sender.node),
		.peer_node = rte_cpu_to_be_16(message->peer.node),
		.sender_port = rte_cpu_to_be_32(message->sender.port),
		.peer_port = rte_cpu_to_be_32(message->peer.port),
	};
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

	if (!frame)
		return NULL;

	void *data = memset(rte_pktmbuf_append(frame, LOOP_FRAME_BYTES), 0, LOOP_FRAME_BYTES);

	memcpy(eth_write(data, broadcast, message->source, message->vlan, LOOP_ETHER_TYPE), &layout,
	       sizeof(layout));
	return frame;
}

/* A probe that was bridged into another VLAN shows no loop, and is an ordinary broadcast. */
bool loop_message_read(const struct rte_mbuf *frame, struct loop_message *message)
{
	const struct eth_header *ethernet = rte_pktmbuf_mtod(frame, const void *);
	struct net_frame view = net_frame_of(ethernet, frame->data_len);
	struct net_headers headers;
	struct layout layout;

	net_parse_ethernet(&view, &headers);
	if (headers.ether_type != LOOP_ETHER_TYPE || headers.vlan_tags > 1 ||
	    !mac_equal(ethernet->to, broadcast) ||
	    frame->data_len < headers.network + sizeof(layout))
		return false;
	memcpy(&layout, view.head + headers.network, sizeof(layout));
	*message = (struct loop_message){
		.kind = MIN(layout.kind, LOOP_NOTICE),
		.vlan = rte_be_to_cpu_16(layout.vlan) & VLAN_ID_MASK,
		.sender = {rte_be_to_cpu_16(layout.sender_node),
			   rte_be_to_cpu_32(layout.sender_port)},
		.name_hash = rte_be_to_cpu_32(layout.name_hash),
		.is_blocked = layout.is_blocked,
		.is_new = layout.is_new,
		.had_addresses = layout.had_addresses,
		.peer = {rte_be_to_cpu_16(layout.peer_node), rte_be_to_cpu_32(layout.peer_port)},
	};
	message->source = ethernet->from;
	return layout.magic == RTE_BE32(LOOP_MAGIC) && layout.kind <= LOOP_NOTICE &&
	       message->vlan == frame_vlan(frame);
}
