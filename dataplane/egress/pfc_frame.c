#include "dataplane/egress/pfc_frame.h"

#include <assert.h>
#include <string.h>

#include "base/macros.h"
#include "base/net/headers.h"

#define ETHER_TYPE_MAC_CONTROL 0x8808
#define OPCODE_PFC 0x0101

static const struct mac mac_control_group = {{0x01, 0x80, 0xc2, 0x00, 0x00, 0x01}};

struct ON_WIRE pfc_layout {
	struct mac to, from;
	uint16_t ether_type, opcode;
	uint8_t reserved; /* ignored on receipt */
	uint8_t priorities;
	uint16_t quanta[PFC_PRIORITIES];
};

static_assert(sizeof(struct pfc_layout) == 34, "the rest of the frame is padding");

enum pfc_verdict pfc_frame_read(const void *frame, size_t length, struct pfc_message *message)
{
	/* One that ends before its opcode counts as a PFC frame that is cut short. */
	struct pfc_layout layout = {.opcode = htobe16(OPCODE_PFC)};

	memcpy(&layout, frame, MIN(length, sizeof(layout)));
	if (layout.ether_type != htobe16(ETHER_TYPE_MAC_CONTROL) ||
	    layout.opcode != htobe16(OPCODE_PFC))
		return PFC_OTHER_FRAME;
	if (length < sizeof(layout) || !mac_equal(layout.to, mac_control_group))
		return PFC_MALFORMED;
	message->priorities = layout.priorities;
	for (unsigned i = 0; i < PFC_PRIORITIES; i++)
		message->quanta[i] = be16toh(layout.quanta[i]);
	return PFC_VALID;
}

void pfc_frame_write(uint8_t frame[PFC_FRAME_BYTES], struct mac from,
		     const struct pfc_message *message)
{
	struct pfc_layout layout = {
		.to = mac_control_group,
		.from = from,
		.ether_type = htobe16(ETHER_TYPE_MAC_CONTROL),
		.opcode = htobe16(OPCODE_PFC),
		.priorities = message->priorities,
	};

	for (unsigned i = 0; i < PFC_PRIORITIES; i++)
		layout.quanta[i] = htobe16(message->quanta[i]);
	memset(frame, 0, PFC_FRAME_BYTES);
	memcpy(frame, &layout, sizeof(layout));
}
