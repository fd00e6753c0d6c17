#include "dataplane/l3/relay.h"

#include "dataplane/fabric/flood_tree.h"
#include "dataplane/l3/output.h"
#include "dataplane/packet/snap.h"
#include "dataplane/shard/handoff.h"

#define ANNOUNCEMENT_ETHER_TYPE 0x88b6 /* IEEE 802's second for local experiments */

static struct rte_mbuf *copy_of(struct node *node, const struct rte_mbuf *frame)
{
	struct rte_mbuf *copy = frame_copy(frame, node->pools.frames);

	if (copy)
		frame_meta(copy)->trace = 0;
	else
		node->status.drops[DROP_NO_BUFFER]++;
	return copy;
}

void relay_to_shards(struct node *node, const struct rte_mbuf *frame)
{
	const struct shard *shard = node->config.shard;
	struct rte_mbuf *copy;

	for (unsigned to = 0; node_is_sharded(node) && to < shard->count; to++)
		if (to != shard->index && (copy = copy_of(node, frame)))
			handoff_frame(node, NULL, copy, HANDOFF_RELAY, to);
}

/* A host's NIC routes if it has several links, and then only in the host's own VRFs. */
static bool leads_to_a_router(const struct port *link, const struct vlan *vlan)
{
	const struct node *node = link->node;

	if (!link->vlans)
		return true;
	return !node_is_tor_of(node, link->far) &&
	       (link->vlans->is_trunk || node_vlan(node, link->vlans->untagged)->vrf == vlan->vrf);
}

void relay_forward(struct node *node, struct port *in, const struct vlan *vlan,
		   struct rte_mbuf *frame)
{
	struct port_set ports = {0};

	flood_add_tree_links(node, in, frame, &ports);
	for (uint16_t slot = 0; slot < node->link_count; slot++)
		if (!leads_to_a_router(node->slots[slot], vlan))
			port_set_remove(&ports, slot);
	TRACE(node, frame, "a relay between the gateways of VLAN %u", vlan->id);
	if (!flood_replicate(node, in, frame, &ports, node->now_ns))
		rte_pktmbuf_free(frame);
}

void relay_to_nodes(struct node *node, struct port *in, const struct vlan *vlan,
		    const struct rte_mbuf *frame)
{
	struct rte_mbuf *copy;

	if (!node->link_count || !port_may(in, LIMIT_RELAYS) || !(copy = copy_of(node, frame)))
		return;
	rte_pktmbuf_mtod(copy, struct eth_header *)->to = vlan->mac;
	relay_forward(node, in, vlan, copy);
}

/* The port of a place that is an access port, or a host whose ToR this is. Otherwise NULL. */
static struct port *own_port_at(const struct node *node, uint32_t place)
{
	if (place < FDB_AT_NODE)
		return node->slots[place];
	for (uint16_t slot = 0; slot < node->link_count; slot++)
		if (node->slots[slot]->far == place - FDB_AT_NODE)
			return node_is_tor_of(node, node->slots[slot]->far) ? node->slots[slot]
									    : NULL;
	return NULL;
}

void relay_announce(struct node *node, const struct vlan *vlan, struct mac host)
{
	const uint32_t bytes = ETH_ZLEN - sizeof(struct eth_header);
	const struct fdb_entry *known = fdb_find(node->fdb, fdb_key(host, vlan->id), node->now_ns);
	struct port *port = known ? own_port_at(node, known->place) : NULL;
	struct rte_mbuf *frame;

	if (!port || !port_may(port, LIMIT_ANNOUNCEMENTS) ||
	    !(frame = gateway_make_frame(node, vlan, vlan->mac, ANNOUNCEMENT_ETHER_TYPE, bytes)))
		return;

	struct eth_header *ethernet = rte_pktmbuf_mtod(frame, struct eth_header *);

	ethernet->from = host;
	memset(ethernet + 1, 0, bytes);
	/* As if the host had sent it. Other nodes only look at whether there is a port. */
	frame_meta(frame)->origin = port->is_link ? port->far : node->config.index;
	frame_meta(frame)->origin_port = port->id;
	relay_forward(node, NULL, vlan, frame);
}
