#include "control/pcap/describe.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/net/parse.h"
#include "reduce/wire/frame.h"
#include "reduce/wire/remote.h"

#define PFC_OPCODE 0x0101
#define PFC_TIMES 8

/* What is left of a frame, and the words so far. */
struct reading {
	const uint8_t *at;
	size_t left;
	struct description *words;
	char from[INET6_ADDRSTRLEN], to[INET6_ADDRSTRLEN];
	bool is_ours;
};

static const char *const message_names[256] = {
	[1] = "UP",       [2] = "DOWN",    [3] = "POLL",      [4] = "ACK",       [16] = "JOIN",
	[17] = "RENEW",   [18] = "LEAVE",  [19] = "LOCATE",   [32] = "TICKET",   [33] = "WAIT",
	[34] = "WELCOME", [35] = "LEASE",  [36] = "REJOIN",   [37] = "FAULT",    [38] = "CLOSED",
	[39] = "PEERS",   [40] = "PING",   [64] = "DATA",     [96] = "PEER_ACK", [97] = "NACK",
	[98] = "PROBE",   [99] = "STATUS", [100] = "REFUSAL",
};

static const char *const kind_names[WIRE_KIND_COUNT] = {
	"allreduce", "barrier", "reduce", "broadcast", "reducescatter", "allgather", "alltoall",
};

PRINTF_LIKE(2, 3)
static void say(struct reading *reading, const char *format, ...)
{
	char *text = reading->words->text;
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, sizeof(reading->words->text) - used, format, arguments);
	va_end(arguments);
}

/* NULL, and nothing taken, if so many are not there. */
static const uint8_t *take(struct reading *reading, size_t bytes)
{
	if (reading->left < bytes)
		return NULL;
	reading->left -= bytes;
	reading->at += bytes;
	return reading->at - bytes;
}

static uint64_t number(const uint8_t *at, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

static void say_details(struct reading *reading, const struct wire_message *message)
{
	if (message->type == WIRE_UP || message->type == WIRE_DOWN) {
		const struct wire_collective *collective = &message->chunk.collective;

		say(reading, " of %s", kind_names[collective->kind]);
		if (wire_kind_folds(collective->kind))
			say(reading, " %s %s", element_type_name(collective->type),
			    element_op_name(collective->op));
	} else if (message->type == WIRE_JOIN) {
		say(reading, " \"%s\" rank %u of %u", message->control.name, message->control.rank,
		    message->control.size);
		if (message->control.algorithm != WIRE_ALGORITHM_SWITCH)
			say(reading, ", %s", wire_algorithm_name(message->control.algorithm));
	}
}

static void say_remote(struct reading *reading, const struct remote_packet *packet)
{
	enum remote_opcode opcode = packet->opcode;
	bool has_range = opcode == REMOTE_OP_GET || opcode == REMOTE_OP_MULTISTORE ||
			 opcode == REMOTE_OP_LOADREDUCE;
	bool is_answer =
		opcode == REMOTE_OP_REPLY || opcode == REMOTE_OP_DONE || opcode == REMOTE_OP_PULL;

	say(reading, ", %s", remote_opcode_name(opcode));
	if (has_range || opcode == REMOTE_OP_OFFER)
		say(reading, " of %" PRIu64 " bytes", has_range ? packet->value : packet->offset);
	if (opcode == REMOTE_OP_OFFER || opcode == REMOTE_OP_EAGER)
		say(reading, " with tag %" PRId64, (int64_t)packet->value);
	else if (is_answer)
		say(reading, " for request %u", packet->handle);
	else if (remote_names_window(opcode))
		say(reading, " at %" PRIu64 " of window %u", packet->offset, packet->handle);
	if (packet->status != REMOTE_OK)
		say(reading, ", refused as %s", remote_status_text(packet->status));
}

/* A tail probe has no payload, and is only a number. */
static bool decode_remote(const struct reading *reading, struct remote_packet *packet)
{
	struct peer_packet data;

	return peer_decode(reading->at, reading->left, &data) && data.type == PEER_DATA &&
	       data.channel == PEER_CHANNEL_REMOTE && data.payload_bytes &&
	       remote_decode(&data.tag, data.payload, data.payload_bytes, packet);
}

/* The common header is read here (docs/protocol.md), as a cut message does not decode. */
static void say_message(struct reading *reading)
{
	struct wire_message message;
	bool valid = wire_decode(reading->at, reading->left, &message) == WIRE_VALID;
	struct remote_packet remote;
	bool is_remote = decode_remote(reading, &remote);
	const uint8_t *header = take(reading, 18), *first = take(reading, 8);

	if (!header || memcmp(header, "SW", 2) != 0 || !message_names[header[3]]) {
		say(reading, " UDP");
		return;
	}
	say(reading, " Sumwire %s", message_names[header[3]]);
	if (first && (header[3] == WIRE_UP || header[3] == WIRE_DOWN))
		say(reading, " chunk %" PRIu64, number(first, 8));
	else if (first && header[3] == WIRE_PEER_DATA)
		say(reading, " packet %" PRIu64, number(first, 8));
	if (valid)
		say_details(reading, &message);
	else if (is_remote)
		say_remote(reading, &remote);
	if (number(header + 10, 8))
		say(reading, ", epoch %016" PRIx64, number(header + 10, 8));
}

static void say_tcp(struct reading *reading, const uint8_t *header)
{
	static const char *const flags[] = {"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"};

	say(reading, " TCP");
	for (unsigned bit = 0; bit < ARRAY_SIZE(flags); bit++)
		if (header[13] >> bit & 1)
			say(reading, " %s", flags[bit]);
	say(reading, " seq %" PRIu64 " ack %" PRIu64, number(header + 4, 4), number(header + 8, 4));
}

static const char *control_name(uint8_t protocol, uint8_t type)
{
	static const struct {
		uint8_t protocol, type;
		const char *name;
	} names[] = {
		{IPPROTO_ICMP, 0, "echo reply"},
		{IPPROTO_ICMP, 3, "unreachable"},
		{IPPROTO_ICMP, 8, "echo request"},
		{IPPROTO_ICMP, 11, "time exceeded"},
		{IPPROTO_IGMP, 0x11, "query"},
		{IPPROTO_IGMP, 0x12, "report"},
		{IPPROTO_IGMP, 0x16, "report"},
		{IPPROTO_IGMP, 0x17, "leave"},
		{IPPROTO_IGMP, 0x22, "report"},
		{IPPROTO_ICMPV6, 1, "unreachable"},
		{IPPROTO_ICMPV6, 2, "packet too big"},
		{IPPROTO_ICMPV6, 3, "time exceeded"},
		{IPPROTO_ICMPV6, 128, "echo request"},
		{IPPROTO_ICMPV6, 129, "echo reply"},
		{IPPROTO_ICMPV6, 130, "MLD query"},
		{IPPROTO_ICMPV6, 131, "MLD report"},
		{IPPROTO_ICMPV6, 132, "MLD done"},
		{IPPROTO_ICMPV6, 133, "router solicitation"},
		{IPPROTO_ICMPV6, 134, "router advertisement"},
		{IPPROTO_ICMPV6, 135, "neighbour solicitation"},
		{IPPROTO_ICMPV6, 136, "neighbour advertisement"},
		{IPPROTO_ICMPV6, 143, "MLD report"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].protocol == protocol && names[i].type == type)
			return names[i].name;
	return NULL;
}

static void say_portless(struct reading *reading, uint8_t protocol)
{
	const char *family = protocol == IPPROTO_ICMP     ? "ICMP"
			     : protocol == IPPROTO_ICMPV6 ? "ICMPv6"
			     : protocol == IPPROTO_IGMP   ? "IGMP"
							  : NULL;
	const uint8_t *type = take(reading, 1);

	say(reading, "%s > %s", reading->from, reading->to);
	if (!family || !type)
		say(reading, " IP protocol %u", protocol);
	else if (control_name(protocol, *type))
		say(reading, " %s %s", family, control_name(protocol, *type));
	else
		say(reading, " %s type %u", family, *type);
}

static void say_transport(struct reading *reading, uint8_t protocol)
{
	const uint8_t *header = protocol == IPPROTO_TCP   ? take(reading, 20)
				: protocol == IPPROTO_UDP ? take(reading, 8)
							  : NULL;

	if (!header) {
		say_portless(reading, protocol);
		return;
	}
	say(reading,
	    strchr(reading->from, ':') ? "[%s]:%" PRIu64 " > [%s]:%" PRIu64
				       : "%s:%" PRIu64 " > %s:%" PRIu64,
	    reading->from, number(header, 2), reading->to, number(header + 2, 2));
	if (protocol == IPPROTO_TCP)
		say_tcp(reading, header);
	else if (reading->is_ours)
		say_message(reading);
	else
		say(reading, " UDP");
}

static bool say_ip(struct reading *reading, const struct net_frame *frame,
		   struct net_headers *headers)
{
	const struct ipv4_header *four = (const void *)(frame->head + headers->network);
	const struct ipv6_header *six = (const void *)four;

	if (!net_parse_ip(frame, headers) && headers->version != 6)
		return false;
	if (headers->version == 4) {
		inet_ntop(AF_INET, &four->from, reading->from, sizeof(reading->from));
		inet_ntop(AF_INET, &four->to, reading->to, sizeof(reading->to));
	} else {
		inet_ntop(AF_INET6, six->from, reading->from, sizeof(reading->from));
		inet_ntop(AF_INET6, six->to, reading->to, sizeof(reading->to));
	}
	if (!headers->transport || !take(reading, headers->transport))
		reading->left = 0; /* it ends within its extension headers */
	else if (headers->version == 4 && headers->claimed_end >= headers->transport)
		reading->left = MIN(reading->left, headers->claimed_end - headers->transport);
	if (headers->has_offset)
		say(reading, "%s > %s IP fragment", reading->from, reading->to);
	else
		say_transport(reading, headers->protocol);
	return true;
}

static bool say_arp(struct reading *reading, const struct arp_header *arp)
{
	uint16_t operation = arp ? be16toh(arp->operation) : 0;

	if (operation == ARP_REQUEST)
		say(reading, "ARP who has %s, tell %s", ipv4_text(be32toh(arp->target_ip)).text,
		    ipv4_text(be32toh(arp->sender_ip)).text);
	else if (operation == ARP_REPLY)
		say(reading, "ARP %s is at %s", ipv4_text(be32toh(arp->sender_ip)).text,
		    mac_text(arp->sender_mac).text);
	return operation == ARP_REQUEST || operation == ARP_REPLY;
}

/* IEEE 802.3, annex 31D: an opcode, a bit for each priority that it is about, and eight times. */
static bool say_pfc(struct reading *reading, const uint8_t *control)
{
	if (!control || number(control, 2) != PFC_OPCODE)
		return false;
	say(reading, "PFC");
	for (unsigned priority = 0; priority < PFC_TIMES; priority++)
		if (control[3] >> priority & 1)
			say(reading, ", priority %u %s", priority,
			    number(control + 4 + 2 * priority, 2) ? "paused" : "resumed");
	return true;
}

static bool say_known(struct reading *reading, const struct net_frame *frame,
		      struct net_headers *headers)
{
	if (headers->ether_type == ETH_P_ARP)
		return say_arp(reading,
			       net_read(frame, headers->network, sizeof(struct arp_header), NULL));
	if (headers->ether_type == ETH_P_PAUSE)
		return say_pfc(reading, net_read(frame, headers->network, 4 + 2 * PFC_TIMES, NULL));
	return say_ip(reading, frame, headers);
}

static void say_ethernet(struct reading *reading)
{
	const struct eth_header *ethernet = (const void *)reading->at;
	const struct vlan_header *tags = (const void *)(ethernet + 1);
	struct net_frame frame = net_frame_of(ethernet, reading->left);
	struct net_headers headers;

	frame.is_gso = true; /* a capture may have one, with any length field */
	net_parse_ethernet(&frame, &headers);
	for (unsigned i = 0; i < headers.vlan_tags; i++)
		say(reading, "VLAN %u ", be16toh(tags[i].tag) & VLAN_ID_MASK);
	if (!say_known(reading, &frame, &headers))
		say(reading, "%s > %s type 0x%04x", mac_text(ethernet->from).text,
		    mac_text(ethernet->to).text, headers.ether_type);
}

struct description describe_frame(const uint8_t *bytes, size_t captured, size_t length)
{
	struct description words = {""};
	struct wire_datagram datagram;
	struct reading reading = {.at = bytes, .left = captured, .words = &words};

	if (captured >= sizeof(struct eth_header)) {
		reading.is_ours = wire_frame_read(bytes, captured, MAX(captured, length),
						  &datagram) != WIRE_FRAME_OTHER;
		say_ethernet(&reading);
	} else {
		say(&reading, "less than an Ethernet header");
	}
	say(&reading, ", %zu bytes", length);
	text_sanitize(words.text);
	return words;
}

struct description describe_time(uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_S);
	struct description words;
	struct tm local = {0};

	localtime_r(&seconds, &local);
	snprintf(words.text, sizeof(words.text), "%02d:%02d:%02d.%06" PRIu64, local.tm_hour,
		 local.tm_min, local.tm_sec, time_ns % NS_PER_S / NS_PER_US);
	return words;
}
