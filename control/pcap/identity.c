#include "control/pcap/identity.h"

#include <netinet/in.h>
#include <string.h>

#include "base/net/parse.h"
#include "base/rng.h"
#include "reduce/wire/endpoint.h"
#include "reduce/wire/layout.h"

#define ADDRESS_BYTES 12
#define PORT_BYTES 4
/* A trimmed frame still has so many. */
#define PAYLOAD_BYTES 56

uint64_t capture_hash_bytes(uint64_t hash, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, MIN(sizeof(word), length - at));
		hash = hash_add(hash, word);
	}
	return hash;
}

/* As much of that part as was captured. */
static uint64_t add_part(uint64_t hash, const struct capture_packet *packet, uint32_t offset,
			 uint32_t length)
{
	return offset < packet->captured
		       ? capture_hash_bytes(hash, packet->bytes + offset,
					    MIN(length, packet->captured - offset))
		       : hash;
}

/* The IP length is ignored, since a snap length or trimming may have cut the packet. */
static bool parse(const struct capture_packet *packet, struct net_headers *headers)
{
	struct net_frame view = net_frame_of(packet->bytes, packet->captured);

	view.is_gso = true;
	return net_parse(&view, headers);
}

static const struct tcp_header *find_tcp(const struct capture_packet *packet,
					 const struct net_headers *headers)
{
	return headers->protocol == IPPROTO_TCP && !headers->fragment &&
			       headers->transport + sizeof(struct tcp_header) <= packet->captured
		       ? (const void *)(packet->bytes + headers->transport)
		       : NULL;
}

static struct capture_identity identify_tcp(const struct capture_packet *packet,
					    const struct net_headers *headers, uint32_t skipped)
{
	const uint8_t *tcp = packet->bytes + headers->transport;
	uint64_t flow =
		capture_hash_bytes(hash_add(headers->addresses, IPPROTO_TCP), tcp, PORT_BYTES);
	uint32_t numbers[2]; /* sequence and acknowledgement */

	memcpy(numbers, tcp + PORT_BYTES, sizeof(numbers));
	return (struct capture_identity){
		flow,
		hash_add(hash_add(flow, (uint32_t)(be32toh(numbers[0]) + skipped)), numbers[1])};
}

/*
 * A switch's stamps and delays follow from its clock and from what else it has sent. So a chunk is
 * known by its number, and an ACK by the stamp that it answers. Either follows the header.
 */
static bool identify_message(const struct capture_packet *packet, uint32_t transport,
			     struct capture_identity *identity)
{
	struct ON_WIRE {
		uint16_t ports[2], length, checksum;
		struct layout_header header;
		uint64_t number;
	} start;

	if (transport + sizeof(start) > packet->captured)
		return false;
	memcpy(&start, packet->bytes + transport, sizeof(start));

	uint8_t type = start.header.type;

	if ((start.ports[0] != htobe16(WIRE_UDP_PORT) &&
	     start.ports[1] != htobe16(WIRE_UDP_PORT)) ||
	    start.header.magic != htobe16(LAYOUT_MAGIC) ||
	    (type != WIRE_UP && type != WIRE_DOWN && type != WIRE_ACK))
		return false;
	start.header.flags = 0;
	identity->packet = capture_hash_bytes(identity->flow, (const uint8_t *)&start.header,
					      sizeof(start.header));
	identity->packet = hash_add(identity->packet, start.number);
	return true;
}

struct capture_identity capture_identify(const struct capture_packet *packet)
{
	struct net_headers headers;
	uint64_t flow;

	if (!parse(packet, &headers)) {
		flow = add_part(headers.ether_type, packet, 0, ADDRESS_BYTES);
		return (struct capture_identity){
			flow, add_part(flow, packet, headers.network, PAYLOAD_BYTES)};
	}
	if (find_tcp(packet, &headers))
		return identify_tcp(packet, &headers, 0);
	flow = hash_add(headers.addresses, headers.protocol);
	if (headers.protocol != IPPROTO_UDP || headers.fragment)
		return (struct capture_identity){
			flow, add_part(hash_add(flow, headers.fragment ? headers.datagram_id : 0),
				       packet, headers.transport, PAYLOAD_BYTES)};

	struct capture_identity identity = {
		.flow = add_part(flow, packet, headers.transport, PORT_BYTES)};

	if (!identify_message(packet, headers.transport, &identity))
		identity.packet =
			add_part(hash_add(identity.flow, headers.datagram_id), packet,
				 headers.transport + sizeof(struct udp_header), PAYLOAD_BYTES);
	return identity;
}

bool capture_identify_segment(const struct capture_packet *packet, uint16_t mtu, uint32_t index,
			      struct capture_identity *identity)
{
	struct net_headers headers;
	const struct tcp_header *tcp = parse(packet, &headers) ? find_tcp(packet, &headers) : NULL;

	if (!tcp)
		return false;

	uint32_t payload = headers.transport + tcp_header_bytes(tcp);
	uint32_t header_bytes = payload - headers.network;

	if (header_bytes >= mtu || payload + index * (mtu - header_bytes) >= packet->length)
		return false;
	*identity = identify_tcp(packet, &headers, index * (mtu - header_bytes));
	return true;
}
