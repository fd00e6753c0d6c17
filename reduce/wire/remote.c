#include "reduce/wire/remote.h"

#include <endian.h>

#include "reduce/wire/layout.h"

#define OPCODE_SHIFT 56

struct ON_WIRE layout_remote_tag {
	uint64_t opcode_and_offset;
	uint32_t handle;
	uint8_t type, op;
};

struct ON_WIRE layout_remote_parameters {
	uint64_t value;
	uint32_t request;
	uint16_t origin, status;
	uint64_t expected;
};

static_assert(sizeof(struct layout_remote_tag) == sizeof(struct peer_tag), "tag");
static_assert(sizeof(struct layout_remote_parameters) == REMOTE_PARAMETER_BYTES, "parameters");

struct peer_tag remote_encode(const struct remote_packet *packet, uint8_t *payload)
{
	struct peer_tag tag;

	*(struct layout_remote_tag *)&tag = (struct layout_remote_tag){
		.opcode_and_offset = htobe64((uint64_t)packet->opcode << OPCODE_SHIFT |
					     (packet->offset & REMOTE_BYTES_MAX)),
		.handle = htobe32(packet->handle),
		.type = packet->type,
		.op = packet->op,
	};
	if (remote_parameter_bytes(packet->opcode))
		*(struct layout_remote_parameters *)payload = (struct layout_remote_parameters){
			.value = htobe64(packet->value),
			.request = htobe32(packet->request),
			.origin = htobe16(packet->origin),
			.status = htobe16(packet->status),
			.expected = htobe64(packet->expected),
		};
	return tag;
}

static bool decode_parameters(const struct layout_remote_parameters *in,
			      struct remote_packet *packet)
{
	packet->value = be64toh(in->value);
	packet->request = be32toh(in->request);
	packet->origin = be16toh(in->origin);
	packet->status = be16toh(in->status);
	packet->expected = be64toh(in->expected);
	return packet->status < REMOTE_STATUS_COUNT &&
	       (packet->opcode == REMOTE_OP_EAGER || !packet->data_bytes);
}

bool remote_decode(const struct peer_tag *tag, const uint8_t *payload, size_t bytes,
		   struct remote_packet *packet)
{
	const struct layout_remote_tag *in = (const void *)tag;
	enum remote_opcode opcode = be64toh(in->opcode_and_offset) >> OPCODE_SHIFT;
	size_t parameter_bytes = remote_parameter_bytes(opcode);

	if (opcode >= REMOTE_OP_COUNT || in->type >= ELEMENT_TYPE_COUNT ||
	    in->op >= ELEMENT_OP_COUNT || bytes < parameter_bytes)
		return false;
	*packet = (struct remote_packet){
		.opcode = opcode,
		.handle = be32toh(in->handle),
		.offset = be64toh(in->opcode_and_offset) & REMOTE_BYTES_MAX,
		.type = in->type,
		.op = in->op,
		.data = payload + parameter_bytes,
		.data_bytes = bytes - parameter_bytes,
	};
	return !parameter_bytes || decode_parameters((const void *)payload, packet);
}

const char *remote_opcode_name(enum remote_opcode opcode)
{
	static const char *const names[REMOTE_OP_COUNT] = {
		"PUT",          "ACCUMULATE", "REPLY", "GET",        "FETCH_OP",   "SWAP",
		"COMPARE_SWAP", "DONE",       "PULL",  "CREDIT",     "SIGNAL_SET", "SIGNAL_ADD",
		"FLUSH",        "OFFER",      "EAGER", "MULTISTORE", "LOADREDUCE",
	};

	return names[opcode];
}

const char *remote_status_text(enum remote_status status)
{
	static const char *const texts[REMOTE_STATUS_COUNT] = {
		[REMOTE_OK] = "nothing is wrong",
		[REMOTE_NO_WINDOW] = "it has no such window",
		[REMOTE_OUTSIDE_WINDOW] = "it does not lie within the window",
		[REMOTE_UNALIGNED] = "its offset or length is no multiple of the element's size",
		[REMOTE_BAD_OPERATOR] = "its operator is not defined for it",
		[REMOTE_CLOSED] = "it has closed",
	};

	return texts[status];
}
