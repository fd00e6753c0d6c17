#include "dataplane/l3/discovery.h"

#include "dataplane/l3/message.h"
#include "dataplane/l3/neighbour.h"
#include "dataplane/l3/output.h"
#include "dataplane/l3/ranks.h"
#include "dataplane/l3/relay.h"

/* Another node may be waiting for a reply or an announcement, though this one knew it. */
static void learn(struct node *node, struct port *in, const struct vlan *vlan,
		  const struct rte_mbuf *frame, const struct discovery *message)
{
	bool is_news = neighbour_learn(node, vlan, message);
	bool announces = !message->is_request || ip_equal(message->sender, message->target);

	if (is_news)
		TRACE(node, frame, "%s is at %s", ip_text(message->sender).text,
		      mac_text(message->mac).text);
	if (is_news || (announces && vlan_has_neighbour(vlan, message->sender))) {
		relay_to_shards(node, frame);
		relay_to_nodes(node, in, vlan, frame);
	}
}

static void answer(struct node *node, struct port *in, const struct vlan *vlan,
		   struct rte_mbuf *frame, const struct discovery *request)
{
	if (!port_may(in, LIMIT_ANSWERS)) {
		port_drop(in, frame, DROP_RATE_LIMITED);
		return;
	}
	TRACE(node, frame, "it asks for %s: answered with the gateway's address",
	      ip_text(request->target).text);
	node->status.neighbour_replies++;
	gateway_send_back(node, discovery_make_reply(node, vlan, request), frame);
	rte_pktmbuf_free(frame);
}

bool discovery_input(struct node *node, struct port *in, const struct vlan *vlan,
		     struct rte_mbuf *frame)
{
	enum ip_family family = frame_meta(frame)->is_ipv6 ? IP_V6 : IP_V4;
	struct discovery message;

	if (!vlan->tables[family] || !discovery_read(frame, &message))
		return false;
	if (message.fault) {
		TRACE(node, frame, "not %s as it should be: %s",
		      family == IP_V4 ? "ARP" : "neighbour discovery", message.fault);
		port_drop(in, frame, family == IP_V4 ? DROP_BAD_ARP : DROP_BAD_ND);
		return true;
	}

	bool is_for_gateway = vlan_is_gateway(vlan, message.target);

	/* Unlike an ARP request, a solicitation tells only its target of its sender. */
	if (family == IP_V4 || !message.is_request || is_for_gateway)
		learn(node, in, vlan, frame, &message);
	if (message.is_request &&
	    (is_for_gateway || ranks_find_address(node, vlan, message.target))) {
		answer(node, in, vlan, frame, &message);
	} else if (mac_is_group(*rte_pktmbuf_mtod(frame, const struct mac *))) {
		return false;
	} else if (message.is_request) {
		port_drop(in, frame, DROP_NO_SERVICE);
	} else {
		TRACE(node, frame, "it answers the gateway, and is relayed to all that route");
		rte_pktmbuf_free(frame);
	}
	return true;
}

bool discovery_learn_relayed(struct node *node, const struct vlan *vlan,
			     const struct rte_mbuf *frame)
{
	struct discovery message;

	if (!discovery_read(frame, &message) || message.fault)
		return false;
	neighbour_learn(node, vlan, &message);
	return true;
}
