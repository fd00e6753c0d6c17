#include "dataplane/l3/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>

#include "base/net/checksum.h"
#include "dataplane/l3/output.h"
#include "dataplane/l3/packet.h"

/* With their IP headers: RFC 1812, section 4.3.2.3, and RFC 4443, section 2.4 (c). */
#define ERROR_BYTES_MAX(family) ((family) == IP_V4 ? 576 : 1280)

static const struct error_kind {
	const char *name;
	enum drop_reason reason;
	struct {
		uint8_t type, code;
	} of[IP_FAMILY_COUNT];
} errors[] = {
	[ERROR_NO_ROUTE] = {"network unreachable",
			    DROP_NET_UNREACHABLE,
			    {{ICMP_DEST_UNREACH, ICMP_NET_UNREACH},
			     {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}}},
	[ERROR_NO_NEIGHBOUR] = {"host unreachable",
				DROP_HOST_UNREACHABLE,
				{{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH},
				 {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR}}},
	[ERROR_BEYOND_SCOPE] = {"beyond scope",
				DROP_MARTIAN,
				{[IP_V6] = {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE}}},
	[ERROR_NO_PORT] = {"port unreachable",
			   DROP_NO_SERVICE,
			   {{ICMP_DEST_UNREACH, ICMP_PORT_UNREACH},
			    {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT}}},
	[ERROR_NO_PROTOCOL] = {"protocol unreachable",
			       DROP_NO_SERVICE,
			       {{ICMP_DEST_UNREACH, ICMP_PROT_UNREACH},
				{ICMP6_PARAM_PROB, ICMP6_PARAMPROB_NEXTHEADER}}},
	[ERROR_TOO_BIG] = {"too big",
			   DROP_VLAN_MTU,
			   {{ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED}, {ICMP6_PACKET_TOO_BIG, 0}}},
	[ERROR_BEYOND_MTU] = {"too big",
			      DROP_TOO_BIG,
			      {{ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED}, {ICMP6_PACKET_TOO_BIG, 0}}},
	[ERROR_TTL] = {"time exceeded",
		       DROP_TTL_EXPIRED,
		       {{ICMP_TIME_EXCEEDED, ICMP_EXC_TTL},
			{ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT}}},
};

static bool is_icmp(const struct net_headers *headers)
{
	return headers->protocol == (headers->version == 4 ? IPPROTO_ICMP : IPPROTO_ICMPV6);
}

/* Of IPv4's types, an unknown one may be an error too. */
static bool is_icmp_error(const struct rte_mbuf *frame, const struct net_headers *headers)
{
	const uint32_t queries = 1U << ICMP_ECHOREPLY | 1U << ICMP_ECHO | 3U << ICMP_ROUTERADVERT |
				 0x3fU << ICMP_TIMESTAMP;
	uint8_t copy;
	const uint8_t *type = frame_read_transport(frame, headers, 0, 1, &copy);

	if (!type)
		return true;
	if (headers->version == 6)
		return !(*type & ICMP6_INFOMSG_MASK) || *type == ND_REDIRECT;
	return *type > NR_ICMP_TYPES || !(queries >> *type & 1);
}

/* Whether the packet's source is one machine, and not the gateway. */
static bool may_answer(const struct vlan *vlan, const struct rte_mbuf *frame)
{
	enum ip_family family = packet_family(frame);
	struct ip_address source = packet_source(frame, family);
	enum route_kind kind = route_lookup(vlan->tables[family], family, &source)->kind;

	if (family == IP_V6 && ip_is_link_local(source))
		return !vlan_is_gateway(vlan, source);
	return kind != ROUTE_MARTIAN && kind != ROUTE_LOCAL && kind != ROUTE_BROADCAST;
}

/* RFC 1812, section 4.3.2.7, and RFC 4443, section 2.4 (e). */
static bool may_report(const struct vlan *vlan, const struct rte_mbuf *frame,
		       struct net_headers *headers)
{
	if (!frame_parse(frame, headers) || !may_answer(vlan, frame))
		return false;
	if (headers->has_offset)
		return headers->version == 6;
	return !is_icmp(headers) || !is_icmp_error(frame, headers);
}

static struct ip_address source_of_error(const struct vlan *vlan, const struct rte_mbuf *frame,
					 enum icmp_error error)
{
	enum ip_family family = packet_family(frame);

	if (errors[error].reason == DROP_NO_SERVICE)
		return packet_destination(frame, family);
	return ip_is_link_local(packet_source(frame, family)) ? vlan->link_local
							      : vlan->gateways[family];
}

static void send_error(struct node *node, const struct vlan *vlan, const struct rte_mbuf *frame,
		       const struct net_headers *headers, enum icmp_error error, uint16_t mtu)
{
	enum ip_family family = packet_family(frame);
	uint32_t room =
		ERROR_BYTES_MAX(family) - ip_header_bytes(family) - sizeof(struct icmp_header);
	uint32_t end = MIN(frame->data_len, headers->transport + headers->transport_bytes);
	const struct icmp_message message = {
		.to_mac = frame_source(frame),
		.from = source_of_error(vlan, frame, error),
		.to = packet_source(frame, family),
		.service = family == IP_V4 ? IPTOS_PREC_INTERNETCONTROL : 0,
		.ttl = IPDEFTTL,
		.type = errors[error].of[family].type,
		.code = errors[error].of[family].code,
		.rest = family == IP_V6 && error == ERROR_NO_PROTOCOL
				? offsetof(struct ipv6_header, next)
				: mtu,
		.body = packet_header(frame),
		.body_bytes = MIN(end - headers->network, room),
	};

	TRACE(node, frame, "%s is sent \"%s\" from %s", ip_text(message.to).text,
	      errors[error].name, ip_text(message.from).text);
	node->status.icmp_sent++;
	gateway_send_back(node, gateway_make_icmp(node, vlan, &message), frame);
}

void icmp_refuse(struct node *node, struct port *in, struct rte_mbuf *frame, enum icmp_error error,
		 uint16_t mtu)
{
	const struct vlan *vlan = node_vlan(node, frame_vlan(frame));
	struct net_headers headers;

	if (!may_report(vlan, frame, &headers)) {
		TRACE(node, frame, "no ICMP error may be sent about such a packet");
	} else if (port_may(in, LIMIT_ERRORS)) {
		send_error(node, vlan, frame, &headers, error, mtu);
	} else {
		TRACE(node, frame, "port %s has had its share of ICMP errors", in->status.name);
		node->status.icmp_suppressed++;
	}
	node_drop(node, in, frame, errors[error].reason);
}

/* Returns why it is not answered, or DROP_REASON_COUNT. */
static enum drop_reason answer_echo(struct node *node, struct port *in,
				    const struct rte_mbuf *frame, const struct net_headers *headers)
{
	const struct vlan *vlan = node_vlan(node, frame_vlan(frame));
	const struct icmp_header *icmp = rte_pktmbuf_mtod_offset(frame, void *, headers->transport);
	enum ip_family family = packet_family(frame);
	uint32_t bytes = headers->transport_bytes;
	uint16_t sum = family == IP_V6 ? checksum_pseudo_header(packet_header(frame), 6,
								IPPROTO_ICMPV6, bytes)
				       : 0;

	if (bytes < sizeof(*icmp) || checksum_add(sum, icmp, bytes) != CHECKSUM_GOOD)
		return DROP_BAD_IP;
	if (icmp->type != (family == IP_V4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST))
		return DROP_NO_SERVICE;
	if (!may_answer(vlan, frame))
		return DROP_MARTIAN;
	if (!port_may(in, LIMIT_ECHOES))
		return DROP_RATE_LIMITED;

	const struct icmp_message reply = {
		.to_mac = frame_source(frame),
		.from = packet_destination(frame, family),
		.to = packet_source(frame, family),
		.service = headers->service & IPTOS_DSCP_MASK,
		.ttl = IPDEFTTL,
		.type = family == IP_V4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY,
		.rest = be32toh(icmp->rest),
		.body = icmp + 1,
		.body_bytes = bytes - sizeof(*icmp),
	};

	TRACE(node, frame, "it pings the gateway %s: answered", ip_text(reply.from).text);
	node->status.icmp_sent++;
	gateway_send_back(node, gateway_make_icmp(node, vlan, &reply), frame);
	return DROP_REASON_COUNT;
}

void icmp_deliver(struct node *node, struct port *in, struct rte_mbuf *frame,
		  const struct net_headers *headers)
{
	enum drop_reason fault = DROP_NO_SERVICE;

	if (headers->fragment) {
		TRACE(node, frame, "a gateway does not reassemble fragments");
	} else if (is_icmp(headers)) {
		fault = answer_echo(node, in, frame, headers);
	} else if (headers->protocol == IPPROTO_UDP || headers->protocol == IPPROTO_TCP) {
		icmp_refuse(node, in, frame, ERROR_NO_PORT, 0);
		return;
	} else if (!headers->extensions && headers->protocol != IPPROTO_NONE) {
		icmp_refuse(node, in, frame, ERROR_NO_PROTOCOL, 0);
		return;
	}
	if (fault == DROP_REASON_COUNT)
		rte_pktmbuf_free(frame);
	else
		node_drop(node, in, frame, fault);
}
