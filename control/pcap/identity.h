/* Recognises a packet wherever in the fabric it is seen. No state; any thread. */
#pragma once

#include "control/pcap/packet.h"

/* A snap length that keeps all that is hashed, unless IPv6 extension headers are long. */
#define CAPTURE_IDENTITY_BYTES 256

/* Hashes that tags, routing, ECN marks, trimming and checksum offloads do not change. */
struct capture_identity {
	uint64_t flow; /* the addresses, the protocol and the ports */
	uint64_t packet;
};

struct capture_identity capture_identify(const struct capture_packet *packet);

/* That of segment `index` of TCP from before segmentation. False if there is no such segment. */
bool capture_identify_segment(const struct capture_packet *packet, uint16_t mtu, uint32_t index,
			      struct capture_identity *identity);

uint64_t capture_hash_bytes(uint64_t hash, const uint8_t *bytes, uint32_t length);
