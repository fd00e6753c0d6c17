/*
 * Converts between the virtio-net header, which carries the checksum and GSO requests of taps,
 * packet sockets and vhost peers, and an mbuf's offload fields. The header is in the machine's byte
 * order. No state.
 */
#pragma once

#include <linux/virtio_net.h>

#include "base/net/headers.h"
#include "dataplane/packet/offload.h"
#include "reduce/wire/frame.h"

/* Virtio 1.2, section 5.1.6. The kernel's header has it only since Linux 6.2. */
#define VNET_GSO_UDP_L4 5

/* The largest IPv6 packet that is no jumbogram. */
#define VNET_FRAME_BYTES_MAX (FRAME_OVERHEAD_BYTES + sizeof(struct ipv6_header) + UINT16_MAX)

/* False if the frame's headers, which must be in its first piece, do not allow what is asked. */
bool vnet_read(const struct virtio_net_hdr *header, struct rte_mbuf *frame);
/*
 * For a frame that vnet_read has refused: completes a checksum that is neither TCP's nor UDP's, as
 * GRE's. False if it asks for more, or for a field outside the frame.
 */
bool vnet_finish_checksum(const struct virtio_net_hdr *header, struct rte_mbuf *frame);
struct virtio_net_hdr vnet_write(const struct rte_mbuf *frame);
