#include "dataplane/local/arp.h"

#include "base/net/arp.h"
#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/fabric/output.h"

/* RFC 826. A host with links to several switches sends its chunks to each by address. */
bool arp_input(struct node *node, struct port *port, struct rte_mbuf *frame, uint64_t now_ns)
{
	const struct node_table *nodes = node->config.node_table;
	const void *request = rte_pktmbuf_mtod(frame, const void *);
	uint32_t ip;

	if (node->config.is_nic || !arp_read_request(request, frame->data_len, &ip) ||
	    frame_meta(frame)->origin < nodes->switch_count || !node_table_find_ip(nodes, ip))
		return false;

	struct rte_mbuf *reply = rte_pktmbuf_copy(frame, node->pools.small, 0, ARP_FRAME_BYTES);

	if (!reply) {
		port_drop(port, frame, DROP_NO_BUFFER);
		return true;
	}
	arp_write_reply(rte_pktmbuf_mtod(reply, void *), request, mac_from_ipv4(ip));
	*frame_meta(reply) = node_own_meta(node, frame_meta(frame)->origin,
					   frame_meta(frame)->origin_port, CLASS_DEFAULT);
	frame_meta(reply)->has_vlan = frame_meta(frame)->has_vlan;
	TRACE(node, frame, "it asks for the address of a switch: answered");
	rte_pktmbuf_free(frame);
	output_frame(node, NULL, reply, CLASS_DEFAULT, now_ns);
	return true;
}

void arp_send_request(struct node *node, const struct wire_endpoint *from,
		      const struct attachment *to)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(node->pools.small);

	if (!frame) {
		node->status.drops[DROP_NO_BUFFER]++;
		return;
	}

	void *data = memset(rte_pktmbuf_append(frame, ETH_ZLEN), 0, ETH_ZLEN);

	arp_write_request(
		eth_write(data, to->endpoint.mac, from->mac, to->endpoint.vlan, ETH_P_ARP),
		from->mac, from->ip, to->endpoint.ip);
	*frame_meta(frame) = node_own_meta(node, to->node, to->port, CLASS_FEEDBACK);
	output_frame(node, NULL, frame, CLASS_FEEDBACK, node->now_ns);
}
