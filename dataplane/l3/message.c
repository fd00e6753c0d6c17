#include "dataplane/l3/message.h"

#include <net/if_arp.h>
#include <netinet/icmp6.h>

#include "base/net/arp.h"
#include "base/net/checksum.h"
#include "dataplane/l3/output.h"
#include "dataplane/l3/packet.h"

#define ND_HOP_LIMIT 255 /* so the message has passed no router */
#define ND_OPTION_UNIT 8
#define ND_FLAG_ROUTER 0x80000000
#define ND_FLAG_SOLICITED 0x40000000
#define ND_FLAG_OVERRIDE 0x20000000
#define SOLICITED_NODE_BYTES 13 /* of its prefix */

struct ON_WIRE nd_mac_option {
	uint8_t type, units;
	struct mac mac;
};

/* What follows the ICMPv6 header, in the messages that a gateway sends. */
struct ON_WIRE nd_body {
	struct ip_address target;
	struct nd_mac_option option;
};

static const struct ip_address all_nodes = {{0xff, 2, [15] = 1}};

static struct ip_address solicited_node_of(struct ip_address address)
{
	return (struct ip_address){
		{0xff, 2, [11] = 1, 0xff, address.bytes[13], address.bytes[14], address.bytes[15]}};
}

/* RFC 2464, section 7. */
static struct mac mac_of_group(struct ip_address group)
{
	const uint8_t *b = group.bytes;

	return (struct mac){{0x33, 0x33, b[12], b[13], b[14], b[15]}};
}

static bool is_multicast(struct ip_address address)
{
	return address.bytes[0] == 0xff;
}

static const char *check_mac(struct mac mac)
{
	return mac_is_group(mac) || mac_equal(mac, (struct mac){0})
		       ? "it gives a MAC address that is a group or zero"
		       : NULL;
}

/* These return the fault, or NULL. */

static const char *read_arp(const struct rte_mbuf *frame, struct discovery *message)
{
	const struct arp_header *arp = packet_header(frame);

	if (frame->data_len < ARP_FRAME_BYTES)
		return "it is cut short";
	if ((arp->hardware != htobe16(ARPHRD_ETHER) && arp->hardware != htobe16(ARPHRD_IEEE802)) ||
	    arp->protocol != htobe16(ETH_P_IP) || arp->mac_bytes != sizeof(arp->sender_mac) ||
	    arp->ip_bytes != sizeof(arp->sender_ip))
		return "it is not for IPv4 over Ethernet";
	if (arp->operation != htobe16(ARP_REQUEST) && arp->operation != htobe16(ARP_REPLY))
		return "it is neither a request nor a reply";
	if (IN_MULTICAST(be32toh(arp->sender_ip)) || arp->sender_ip == INADDR_BROADCAST)
		return "its sender's address is a group";
	*message = (struct discovery){
		.is_request = arp->operation == htobe16(ARP_REQUEST),
		.target = ip_from_ipv4(be32toh(arp->target_ip)),
		.mac = arp->sender_mac,
		.has_mac = true,
		.is_solicited = arp->operation == htobe16(ARP_REPLY),
		.overrides = true,
	};
	if (arp->sender_ip)
		message->sender = ip_from_ipv4(be32toh(arp->sender_ip));
	return check_mac(message->mac);
}

static const char *read_options(const uint8_t *at, const uint8_t *end, struct discovery *message)
{
	uint8_t wanted = message->is_request ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR;

	for (; at < end; at += (size_t)at[1] * ND_OPTION_UNIT) {
		const struct nd_mac_option *option = (const void *)at;

		if (end - at < ND_OPTION_UNIT || end - at < (ptrdiff_t)at[1] * ND_OPTION_UNIT)
			return "an option runs past its end";
		if (!option->units)
			return "an option has a length of zero";
		if (option->type != wanted || message->has_mac)
			continue;
		if (option->units != 1)
			return "its link-layer address is not Ethernet's";
		message->mac = option->mac;
		message->has_mac = true;
	}
	return check_mac(message->mac);
}

static const char *check_addresses(const struct discovery *message, struct ip_address from,
				   struct ip_address to, struct ip_address subject)
{
	if (is_multicast(subject) || !ip_is_set(subject) || ip_family_of(subject) != IP_V6)
		return "its target is not a unicast address";
	if (is_multicast(from) || ip_family_of(from) != IP_V6 || ip_family_of(to) != IP_V6)
		return "its source is a group, or it has an IPv4 address";
	if (message->is_request && !ip_is_set(from) &&
	    (message->has_mac ||
	     memcmp(to.bytes, solicited_node_of(to).bytes, SOLICITED_NODE_BYTES) != 0))
		return "it has no source, but is not a probe for duplicates";
	if (message->is_solicited && is_multicast(to))
		return "it is solicited, but sent to a group";
	return NULL;
}

/* RFC 4861, sections 7.1.1 and 7.1.2. */
static const char *read_nd(const struct rte_mbuf *frame, const struct net_headers *headers,
			   struct discovery *message)
{
	const struct icmp_header *icmp = rte_pktmbuf_mtod_offset(frame, void *, headers->transport);
	const uint8_t *body = (const uint8_t *)(icmp + 1);
	uint32_t bytes = headers->transport_bytes;

	if (headers->fragment || headers->extensions & NET_EXTENSION_OTHER) /* RFC 6980 */
		return "it is a fragment, or authenticated";
	if (headers->claimed_end > frame->data_len || bytes < sizeof(*icmp) + sizeof(all_nodes))
		return "it is cut short";
	if (packet_ttl(frame, IP_V6) != ND_HOP_LIMIT)
		return "its hop limit is not 255";
	if (checksum_add(checksum_pseudo_header(packet_header(frame), 6, IPPROTO_ICMPV6, bytes),
			 icmp, bytes) != CHECKSUM_GOOD)
		return "its checksum is wrong";
	if (icmp->code)
		return "its code is not 0";

	struct ip_address from = packet_source(frame, IP_V6), to = packet_destination(frame, IP_V6);
	struct ip_address subject = ip_read(body, IP_V6);
	bool is_request = icmp->type == ND_NEIGHBOR_SOLICIT;

	*message = (struct discovery){
		.is_request = is_request,
		.sender = is_request ? from : subject,
		.target = is_request ? subject : to,
		.mac = frame_source(frame),
		.is_solicited = !is_request && be32toh(icmp->rest) & ND_FLAG_SOLICITED,
		.overrides = is_request || be32toh(icmp->rest) & ND_FLAG_OVERRIDE,
	};
	return read_options(body + sizeof(subject), (const uint8_t *)icmp + bytes, message)
		       ?: check_addresses(message, from, to, subject);
}

static bool is_nd(const struct rte_mbuf *frame, struct net_headers *headers)
{
	uint8_t copy;
	const uint8_t *type;

	return frame_parse(frame, headers) && headers->protocol == IPPROTO_ICMPV6 &&
	       !headers->has_offset && (type = frame_read_transport(frame, headers, 0, 1, &copy)) &&
	       (*type == ND_NEIGHBOR_SOLICIT || *type == ND_NEIGHBOR_ADVERT);
}

bool discovery_read(const struct rte_mbuf *frame, struct discovery *message)
{
	uint16_t type = rte_pktmbuf_mtod(frame, const struct eth_header *)->type;
	struct net_headers headers;
	const char *fault;

	if (type == htobe16(ETH_P_ARP))
		fault = read_arp(frame, message);
	else if (type == htobe16(ETH_P_IPV6) && is_nd(frame, &headers))
		fault = read_nd(frame, &headers, message);
	else
		return false;
	message->fault = fault;
	return true;
}

static struct rte_mbuf *make_arp(struct node *node, const struct vlan *vlan, struct mac to,
				 struct ip_address sender, struct ip_address target)
{
	struct rte_mbuf *frame =
		gateway_make_frame(node, vlan, to, ETH_P_ARP, sizeof(struct arp_header));

	if (frame)
		arp_write_request(packet_header(frame), vlan->mac, ip_to_ipv4(sender),
				  ip_to_ipv4(target));
	return frame;
}

static struct rte_mbuf *make_nd(struct node *node, const struct vlan *vlan,
				struct icmp_message message, struct ip_address target)
{
	bool is_request = message.type == ND_NEIGHBOR_SOLICIT;
	const struct nd_body body = {
		target,
		{is_request ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, 1, vlan->mac}};

	if (is_multicast(message.to))
		message.to_mac = mac_of_group(message.to);
	message.ttl = ND_HOP_LIMIT;
	message.body = &body;
	message.body_bytes = sizeof(body);
	return gateway_make_icmp(node, vlan, &message);
}

struct rte_mbuf *discovery_make_request(struct node *node, const struct vlan *vlan,
					struct ip_address target, const struct mac *known)
{
	struct mac to = known ? *known : (struct mac){{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

	if (ip_family_of(target) == IP_V4)
		return make_arp(node, vlan, to, vlan->gateways[IP_V4], target);

	const struct icmp_message solicitation = {
		.to_mac = to,
		.from = vlan->link_local,
		.to = known ? target : solicited_node_of(target),
		.type = ND_NEIGHBOR_SOLICIT,
	};

	return make_nd(node, vlan, solicitation, target);
}

struct rte_mbuf *discovery_make_reply(struct node *node, const struct vlan *vlan,
				      const struct discovery *request)
{
	bool is_probe = !ip_is_set(request->sender);

	if (ip_family_of(request->target) == IP_V6) { /* RFC 4861, section 7.2.4 */
		const struct icmp_message advertisement = {
			.to_mac = request->mac,
			.from = request->target,
			.to = is_probe ? all_nodes : request->sender,
			.type = ND_NEIGHBOR_ADVERT,
			.rest = ND_FLAG_ROUTER | ND_FLAG_OVERRIDE |
				(is_probe ? 0 : ND_FLAG_SOLICITED),
		};

		return make_nd(node, vlan, advertisement, request->target);
	}

	struct rte_mbuf *frame =
		make_arp(node, vlan, request->mac, request->target, request->sender);

	if (frame) {
		struct arp_header *arp = packet_header(frame);

		arp->operation = htobe16(ARP_REPLY);
		arp->target_mac = request->mac;
	}
	return frame;
}
