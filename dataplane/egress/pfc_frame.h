/* The bytes of a PFC frame (IEEE 802.1Qbb, and IEEE 802.3 annex 31D). No state; any thread. */
#pragma once

#include <stddef.h>

#include "base/address.h"
#include "dataplane/api/qos.h"

#define PFC_FRAME_BYTES 60
#define PFC_QUANTUM_BITS 512
#define PFC_QUANTA_MAX UINT16_MAX

struct pfc_message {
	uint8_t priorities;              /* a bit for each that the frame speaks of */
	uint16_t quanta[PFC_PRIORITIES]; /* 0 ends a pause */
};

enum pfc_verdict {
	PFC_OTHER_FRAME,
	PFC_MALFORMED,
	PFC_VALID,
};

enum pfc_verdict pfc_frame_read(const void *frame, size_t length, struct pfc_message *message);
void pfc_frame_write(uint8_t frame[PFC_FRAME_BYTES], struct mac from,
		     const struct pfc_message *message);
