#include "dataplane/network/port_vlans.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"

const struct port_vlans *vlan_find_port(const struct node *node, const struct port *port)
{
	if (!node->network || (port->is_link && port_leads_to_switch(port)))
		return NULL;
	if (port->is_link)
		return network_port_vlans(node->network, port->far, "");
	return network_port_vlans(node->network, node->config.index,
				  node->config.is_nic ? "" : port->host);
}

static struct batch refuse(struct port *port, struct batch batch)
{
	node_drop_batch(port->node, port, batch, DROP_WRONG_VLAN);
	return (struct batch){0};
}

/* Returns the frames for which there was a buffer. */
static __rte_always_inline struct batch edit_each(struct port *port, struct batch batch,
						  bool (*edit)(struct rte_mbuf **frame,
							       struct rte_mempool *pool))
{
	struct batch kept = {.frames = batch.frames};

	BATCH_FOREACH(each, batch) {
		if (edit(each, port->node->pools.frames)) {
			kept.bytes += (*each)->pkt_len;
			kept.frames[kept.count++] = *each;
		} else {
			port_drop(port, *each, DROP_NO_BUFFER);
		}
	}
	return kept;
}

struct batch vlan_input_tagged(struct port *in, struct batch batch)
{
	const struct rte_mbuf *first = batch.frames[0];
	uint16_t type = rte_pktmbuf_mtod(first, const struct eth_header *)->type;
	uint16_t tagged = frame_vlan(first), vlan = tagged ?: in->vlans->untagged;

	if (type != htobe16(ETH_P_8021Q) || !port_vlans_has(in->vlans, vlan)) {
		if (type == htobe16(ETH_P_8021AD))
			TRACE(in->node, first, "port %s takes no 802.1ad tag", in->status.name);
		else if (tagged)
			TRACE(in->node, first, "port %s is not in VLAN %u", in->status.name, vlan);
		else
			TRACE(in->node, first, "port %s takes only tagged frames", in->status.name);
		return refuse(in, batch);
	}
	batch = edit_each(in, batch, frame_pop_tag);
	if (!tagged) /* the tag had only a priority */
		BATCH_FOREACH(each, batch)
			(*each)->vlan_tci |= vlan;
	return batch;
}

struct batch vlan_output_tagged(struct port *out, struct batch batch)
{
	uint16_t vlan = frame_vlan(batch.frames[0]);

	/* A node writes its own queries and probes with a tag, as it does without VLANs. */
	if (!batch_meta(batch)->has_vlan && frame_is_tagged(batch.frames[0]))
		batch = edit_each(out, batch, frame_pop_tag);
	if (!batch.count)
		return batch;
	if (port_vlans_has_untagged(out->vlans, vlan)) {
		if (!frame_is_tagged(batch.frames[0]))
			return batch;
		TRACE(out->node, batch.frames[0],
		      "port %s is untagged, so its inner tag would take it out of VLAN %u",
		      out->status.name, vlan);
		return refuse(out, batch);
	}
	if (!port_vlans_has_tagged(out->vlans, vlan)) {
		TRACE(out->node, batch.frames[0], "port %s is not in VLAN %u", out->status.name,
		      vlan);
		return refuse(out, batch);
	}
	TRACE(out->node, batch.frames[0], "tagged with VLAN %u", vlan);
	return edit_each(out, batch, frame_push_tag);
}

void vlan_prune(const struct node *node, uint16_t vlan, struct port_set *ports)
{
	const struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings)
		if (!port_is_in_vlan(port, vlan))
			port_set_remove(ports, port_slot(port));
}
