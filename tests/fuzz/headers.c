/*
 * Any bytes as one frame, through the header parsers alone, which is far quicker than through a
 * switch. What they find lies within the frame, and does not depend on where a chain is cut.
 */
#include "control/pcap/describe.h"
#include "dataplane/api/status.h"
#include "dataplane/egress/pfc_frame.h"
#include "dataplane/l2/mcast/packet.h"
#include "dataplane/l2/mcast/read.h"
#include "dataplane/l3/message.h"
#include "dataplane/packet/classify.h"
#include "dataplane/packet/parse.h"
#include "tests/fuzz/checksums.h"
#include "tests/fuzz/fuzz.h"

/* In a block of its own size, so that ASan sees a read past its end. */
static struct rte_mbuf piece_of(const uint8_t *data, uint16_t length)
{
	void *block = malloc(MAX(length, 1));

	require(block);
	return (struct rte_mbuf){
		.buf_addr = memcpy(block, data, length),
		.data_len = length,
		.pkt_len = length,
		.nb_segs = 1,
	};
}

static struct frame_meta class_of(const struct rte_mbuf *frame)
{
	struct frame_meta meta = {0};

	classify(frame, &(struct settings){.feedback_priority = true}, &(struct fragment_cache){0},
		 &meta);
	return meta;
}

static void check_chain(const struct rte_mbuf *whole, uint16_t cut)
{
	const uint8_t *bytes = whole->buf_addr;
	struct rte_mbuf head = piece_of(bytes, cut);
	struct rte_mbuf rest = piece_of(bytes + cut, whole->data_len - cut);
	struct net_headers expected, found;
	bool is_ip = frame_parse(whole, &expected);

	head.next = &rest;
	head.nb_segs = 2;
	head.pkt_len = whole->pkt_len;
	require(frame_parse(&head, &found) == is_ip);
	if (is_ip) {
		require(found.transport + found.transport_bytes <= whole->pkt_len);
		require(found.transport == expected.transport &&
			found.protocol == expected.protocol &&
			found.addresses == expected.addresses);
	}
	require(class_of(whole).class < CLASS_COUNT && class_of(&head).class < CLASS_COUNT);
	require(class_of(whole).flow == class_of(&head).flow);
	free(head.buf_addr);
	free(rest.buf_addr);
}

static void check_groups(const uint8_t *frame, size_t length)
{
	struct mcast_packet packet;
	struct mcast_record record;

	mcast_read(frame, length, &packet);
	require(packet.kind != MCAST_MALFORMED || packet.fault);
	for (size_t count = 0; packet.kind == MCAST_REPORT && mcast_next_record(&packet, &record);)
		require(++count <= length / 8);
}

static void check_discovery(const struct rte_mbuf *frame)
{
	struct discovery message;

	if (!discovery_read(frame, &message) || message.fault)
		return;
	require(!mac_is_group(message.mac) && !(message.is_request && message.is_solicited));
	require(!ip_is_set(message.sender) ||
		ip_family_of(message.sender) == ip_family_of(message.target));
}

/* What is valid is written back the same, from its type to its last time. */
static void check_pfc(const uint8_t *frame, size_t length)
{
	struct pfc_message message;
	uint8_t again[PFC_FRAME_BYTES];

	if (pfc_frame_read(frame, length, &message) != PFC_VALID)
		return;
	pfc_frame_write(again, (struct mac){0}, &message);
	require(length >= 34 && memcmp(again, frame, 6) == 0 &&
		memcmp(again + 12, frame + 12, 4) == 0 && memcmp(again + 17, frame + 17, 17) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= RTE_ETHER_HDR_LEN || size > UINT16_MAX)
		return 0;

	struct rte_mbuf frame = piece_of(data, size);

	/* The source address is of no concern to them, so it chooses. */
	if (data[11] % 2)
		mend_checksums(frame.buf_addr, size);
	check_chain(&frame, RTE_ETHER_HDR_LEN + data[10] % (size - RTE_ETHER_HDR_LEN));
	check_groups(frame.buf_addr, size);
	check_discovery(&frame);
	check_pfc(frame.buf_addr, size);
	require(*describe_frame(frame.buf_addr, size, size + data[9]).text);
	free(frame.buf_addr);
	return 0;
}
