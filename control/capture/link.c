#include "control/capture/link.h"

#include <linux/if_arp.h>
#include <net/ethernet.h>
#include <pcap/pcap.h>

#include "base/address.h"

#define COOKED_BYTES 16
#define COOKED_2_BYTES 20
#define VLAN_TAG_BYTES 4

static const struct mac broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

/* The Ethernet header that a packet is to get, in place of its first `replaced` bytes. */
struct header {
	struct mac to, from;
	uint16_t type;
	uint32_t replaced;
	bool is_broadcast;
};

struct link_type_text capture_link_name(uint16_t link_type)
{
	const char *name = pcap_datalink_val_to_name(link_type);
	struct link_type_text result;

	if (name)
		snprintf(result.text, sizeof(result.text), "%s (%s)", name,
			 pcap_datalink_val_to_description_or_dlt(link_type));
	else
		snprintf(result.text, sizeof(result.text), "number %u", link_type);
	return result;
}

bool capture_link_is_switchable(uint16_t link_type)
{
	return link_type == LINK_ETHERNET || link_type == LINK_RAW || link_type == LINK_COOKED ||
	       link_type == LINK_IPV4 || link_type == LINK_IPV6 || link_type == LINK_COOKED_2;
}

static uint16_t get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

/* RFC 1112, section 6.4. A lab's hosts and switches get the addresses that they really have. */
static struct mac mac_of_ipv4(const uint8_t *ip)
{
	uint32_t address = IPV4(ip[0], ip[1], ip[2], ip[3]);

	if (ip[0] >> 4 == 0xe)
		return (struct mac){{0x01, 0x00, 0x5e, ip[1] & 0x7f, ip[2], ip[3]}};
	return address == UINT32_MAX ? broadcast : mac_from_ipv4(address);
}

/* RFC 2464, section 7, and FNV-1a for the rest. */
static struct mac mac_of_ipv6(const uint8_t *ip)
{
	uint32_t hash = 2166136261;

	if (ip[0] == 0xff)
		return (struct mac){{0x33, 0x33, ip[12], ip[13], ip[14], ip[15]}};
	for (int i = 0; i < 16; i++)
		hash = (hash ^ ip[i]) * 16777619;
	return (struct mac){{0x02, 0x36, hash >> 24, hash >> 16, hash >> 8, hash}};
}

/* A cooked header has no destination. Deriving both addresses lets a switch learn them. */
static void derive_addresses(struct header *header, const uint8_t *body, uint32_t bytes)
{
	uint16_t type = header->type;

	if (type == ETHERTYPE_VLAN && bytes >= VLAN_TAG_BYTES) {
		type = get16(body + 2);
		body += VLAN_TAG_BYTES;
		bytes -= VLAN_TAG_BYTES;
	}
	if (type == ETHERTYPE_IP && bytes >= 20) {
		header->from = mac_of_ipv4(body + 12);
		header->to = mac_of_ipv4(body + 16);
	} else if (type == ETHERTYPE_IPV6 && bytes >= 40) {
		header->from = mac_of_ipv6(body + 8);
		header->to = mac_of_ipv6(body + 24);
	} else if (type == ETHERTYPE_ARP && bytes >= 28) {
		header->from = mac_of_ipv4(body + 14);
		header->to = get16(body + 6) == ARPOP_REPLY ? mac_of_ipv4(body + 24) : broadcast;
	}
	if (header->is_broadcast)
		header->to = broadcast;
}

static bool read_cooked(const struct capture_packet *packet, bool second, struct header *header)
{
	const uint8_t *at = packet->bytes;

	header->replaced = second ? COOKED_2_BYTES : COOKED_BYTES;
	if (packet->captured < header->replaced || get16(at + (second ? 8 : 2)) == ARPHRD_NETLINK)
		return false;
	header->type = get16(at + (second ? 0 : 14));
	header->is_broadcast = at[second ? 10 : 1] == PACKET_BROADCAST;
	if (at[second ? 11 : 5] == sizeof(header->from))
		memcpy(&header->from, at + (second ? 12 : 6), sizeof(header->from));
	if (header->type != ETH_P_802_2 && header->type != ETH_P_802_3)
		return header->type >= ETH_P_802_3_MIN;
	header->type = MIN(packet->length - header->replaced, ETH_DATA_LEN);
	return true;
}

static bool read_raw(const struct capture_packet *packet, struct header *header)
{
	unsigned version = packet->captured ? packet->bytes[0] >> 4 : 0;

	header->type = version == 4 ? ETHERTYPE_IP : ETHERTYPE_IPV6;
	return version == 4 || version == 6;
}

static bool give_header(uint16_t link_type, struct capture_packet *packet, uint8_t *room)
{
	struct header header = {.to = broadcast, .from = mac_from_ipv4(0)};
	bool cooked = link_type == LINK_COOKED || link_type == LINK_COOKED_2;

	if (!capture_link_is_switchable(link_type) ||
	    !(cooked ? read_cooked(packet, link_type == LINK_COOKED_2, &header)
		     : read_raw(packet, &header)))
		return false;

	const uint8_t *body = packet->bytes + header.replaced;
	uint32_t bytes = MIN(packet->captured - header.replaced, CAPTURE_FRAME_MAX - ETH_HLEN);

	derive_addresses(&header, body, bytes);
	memcpy(room, &header.to, ETH_ALEN);
	memcpy(room + ETH_ALEN, &header.from, ETH_ALEN);
	room[12] = header.type >> 8;
	room[13] = header.type;
	memcpy(room + ETH_HLEN, body, bytes);
	packet->bytes = room;
	packet->captured = ETH_HLEN + bytes;
	packet->length = MIN((uint64_t)ETH_HLEN + packet->length - header.replaced, UINT32_MAX);
	return true;
}

bool capture_as_ethernet(const struct capture_interface *interface, struct capture_packet *packet,
			 uint8_t room[CAPTURE_FRAME_MAX])
{
	if (interface->link_type != LINK_ETHERNET)
		return give_header(interface->link_type, packet, room);
	packet->length -= MIN(packet->length, interface->fcs_bytes);
	packet->captured = MIN(packet->captured, packet->length);
	return true;
}
