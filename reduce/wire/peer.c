#include "reduce/wire/peer.h"

#include <endian.h>

#include "reduce/wire/layout.h"

struct ON_WIRE layout_tag {
	uint64_t count;
	uint16_t root;
	uint8_t kind, type, op, mode;
};

/* DATA and STATUS. */
struct ON_WIRE layout_data {
	uint64_t number, stamp, call, index;
	struct peer_tag tag;
};

/* An ACK starts with the same fields. */
struct ON_WIRE layout_nack {
	uint64_t call, index, stamp, number;
	uint16_t senders;
};

struct ON_WIRE layout_ack {
	struct layout_nack common;
	uint32_t delay_ns, received, marked;
};

struct ON_WIRE layout_block {
	uint32_t distance;
	uint64_t bits; /* little-endian, as the bitmap is */
};

struct ON_WIRE layout_probe {
	uint64_t call;
};

static_assert(sizeof(struct layout_header) + sizeof(struct layout_data) == PEER_DATA_HEADER_BYTES,
	      "data");
static_assert(sizeof(struct layout_block) == PEER_ACK_BLOCK_BYTES, "block");
static_assert(sizeof(struct layout_tag) == sizeof(struct peer_tag), "tag");
static_assert(WIRE_HEADERS_MAX + PEER_DATA_HEADER_BYTES <= 128, "trimming leaves the header");

/* Up to the payload; 0 for an unknown type. */
static size_t header_bytes(unsigned type)
{
	switch (type) {
	case PEER_DATA:
	case PEER_STATUS:
		return PEER_DATA_HEADER_BYTES;
	case PEER_ACK:
		return sizeof(struct layout_header) + sizeof(struct layout_ack);
	case PEER_NACK:
		return sizeof(struct layout_header) + sizeof(struct layout_nack);
	case PEER_PROBE:
		return sizeof(struct layout_header) + sizeof(struct layout_probe);
	case PEER_REFUSAL:
		return sizeof(struct layout_header);
	default:
		return 0;
	}
}

struct peer_tag peer_tag_encode(const struct wire_collective *collective)
{
	struct peer_tag tag;

	*(struct layout_tag *)&tag = (struct layout_tag){
		.count = htobe64(collective->count),
		.root = htobe16(collective->root),
		.kind = collective->kind,
		.type = collective->type,
		.op = collective->op,
		.mode = collective->no_saturate ? LAYOUT_MODE_NO_SATURATE : 0,
	};
	return tag;
}

struct wire_collective peer_tag_decode(const struct peer_tag *tag)
{
	const struct layout_tag *in = (const void *)tag;

	return (struct wire_collective){
		.count = be64toh(in->count),
		.root = be16toh(in->root),
		.kind = in->kind,
		.type = in->type,
		.op = in->op,
		.no_saturate = in->mode & LAYOUT_MODE_NO_SATURATE,
	};
}

static void encode_data(struct layout_data *data, const struct peer_packet *packet)
{
	*data = (struct layout_data){
		.number = htobe64(packet->number),
		.stamp = htobe64(packet->stamp),
		.call = htobe64(packet->position.call),
		.index = htobe64(packet->position.index),
		.tag = packet->tag,
	};
}

static void encode_ack(struct layout_ack *ack, const struct peer_packet *packet)
{
	ack->common = (struct layout_nack){
		.call = htobe64(packet->position.call),
		.index = htobe64(packet->position.index),
		.stamp = htobe64(packet->stamp),
		.number = htobe64(packet->number),
		.senders = htobe16(packet->senders),
	};
	if (packet->type == PEER_ACK) {
		ack->delay_ns = htobe32(packet->delay_ns);
		ack->received = htobe32(packet->received);
		ack->marked = htobe32(packet->marked);
	}
}

size_t peer_encode(void *datagram, const struct peer_packet *packet)
{
	struct layout_header *header = datagram;
	void *body = header + 1;
	size_t bytes = header_bytes(packet->type);

	*header = (struct layout_header){
		.magic = htobe16(LAYOUT_MAGIC),
		.version = WIRE_VERSION,
		.type = packet->type,
		.flags = packet->flags,
		.level = packet->channel,
		.stripe = htobe16(packet->saturated),
		.child = htobe16(packet->from),
		.epoch = htobe64(packet->nonce),
	};
	if (packet->type == PEER_DATA || packet->type == PEER_STATUS)
		encode_data(body, packet);
	else if (packet->type == PEER_PROBE)
		((struct layout_probe *)body)->call = htobe64(packet->position.call);
	else if (packet->type != PEER_REFUSAL)
		encode_ack(body, packet);
	if (packet->payload_bytes)
		memcpy((uint8_t *)datagram + bytes, packet->payload, packet->payload_bytes);
	return bytes + packet->payload_bytes;
}

static bool decode_data(const struct layout_data *data, struct peer_packet *packet)
{
	const struct layout_tag *tag = (const void *)&data->tag;

	packet->number = be64toh(data->number);
	packet->stamp = be64toh(data->stamp);
	packet->position = (struct peer_position){be64toh(data->call), be64toh(data->index)};
	packet->tag = data->tag;
	if (packet->channel == PEER_CHANNEL_REMOTE)
		return true;
	return tag->kind < WIRE_KIND_COUNT && element_op_is_defined(tag->type, tag->op) &&
	       tag->mode <= LAYOUT_MODE_NO_SATURATE;
}

static bool decode_ack(const struct layout_ack *ack, struct peer_packet *packet)
{
	packet->position =
		(struct peer_position){be64toh(ack->common.call), be64toh(ack->common.index)};
	packet->stamp = be64toh(ack->common.stamp);
	packet->number = be64toh(ack->common.number);
	packet->senders = be16toh(ack->common.senders);
	if (packet->type == PEER_ACK) {
		packet->delay_ns = be32toh(ack->delay_ns);
		packet->received = be32toh(ack->received);
		packet->marked = be32toh(ack->marked);
	}

	size_t block_bytes =
		packet->payload_bytes - MIN(packet->payload_bytes, PEER_BITMAP_BITS / 8);

	return packet->payload_bytes <= PEER_ACK_PAYLOAD_MAX &&
	       block_bytes % sizeof(struct layout_block) == 0;
}

uint8_t *peer_ack_add_block(uint8_t *out, uint32_t distance, uint64_t bits)
{
	*(struct layout_block *)out = (struct layout_block){htobe32(distance), htole64(bits)};
	return out + sizeof(struct layout_block);
}

bool peer_ack_names(const struct peer_packet *ack, uint64_t number)
{
	uint64_t distance = number - ack->number;

	if (number < ack->number)
		return true;
	if (distance < PEER_BITMAP_BITS)
		return distance / 8 < ack->payload_bytes && isset(ack->payload, distance);
	for (size_t at = PEER_BITMAP_BITS / 8; at < ack->payload_bytes;
	     at += sizeof(struct layout_block)) {
		const struct layout_block *block = (const void *)(ack->payload + at);
		uint64_t bit = distance - be32toh(block->distance);

		if (bit < 64)
			return le64toh(block->bits) >> bit & 1;
	}
	return false;
}

bool peer_decode(const void *datagram, size_t length, struct peer_packet *packet)
{
	const struct layout_header *header = datagram;
	size_t bytes = length < sizeof(*header) ? 0 : header_bytes(header->type);

	if (!bytes || length < bytes || header->magic != htobe16(LAYOUT_MAGIC) ||
	    header->version != WIRE_VERSION || header->level >= PEER_CHANNEL_COUNT)
		return false;

	const void *body = header + 1;

	*packet = (struct peer_packet){
		.type = header->type,
		.flags = header->flags,
		.channel = header->level,
		.saturated = be16toh(header->stripe),
		.from = be16toh(header->child),
		.nonce = be64toh(header->epoch),
		.payload = (const uint8_t *)datagram + bytes,
		.payload_bytes = length - bytes,
	};
	if (packet->type == PEER_DATA || packet->type == PEER_STATUS)
		return decode_data(body, packet);
	if (packet->type == PEER_REFUSAL)
		return packet->channel == PEER_CHANNEL_REMOTE;
	if (packet->type != PEER_PROBE)
		return decode_ack(body, packet);
	packet->position.call = be64toh(((const struct layout_probe *)body)->call);
	return true;
}

const char *peer_kind_name(enum wire_kind kind)
{
	static const char *const names[WIRE_KIND_COUNT] = {
		"all-reduce",     "barrier",    "reduce",     "broadcast",
		"reduce-scatter", "all-gather", "all-to-all",
	};

	return names[kind];
}
