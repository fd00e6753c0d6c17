/*
 * Access and trunk ports (IEEE 802.1Q): which VLAN a frame enters, which ports it may leave by, and
 * with which tag. Only ports that have `vlans` come here. The node's worker only.
 */
#pragma once

#include "dataplane/network/network.h"
#include "dataplane/packet/batch.h"
#include "dataplane/packet/tag.h"
#include "dataplane/state/node.h"

/* What the node's network says of the port: see `vlans` in state/port.h. */
const struct port_vlans *vlan_find_port(const struct node *node, const struct port *port);

/* Whether frames of that VLAN may leave by the port. */
static inline bool port_is_in_vlan(const struct port *port, uint16_t vlan)
{
	return !port->vlans || port_vlans_has(port->vlans, vlan);
}

/* The slow paths of the next two. */
struct batch vlan_input_tagged(struct port *in, struct batch batch);
struct batch vlan_output_tagged(struct port *out, struct batch batch);

/* Moves the frames' VLAN to their metadata. False if it has dropped them all. */
static inline bool vlan_input(struct port *in, struct batch *batch)
{
	uint16_t vlan = in->vlans->untagged;

	if (unlikely(frame_is_tagged(batch->frames[0]) ||
		     !port_vlans_has_untagged(in->vlans, vlan))) {
		*batch = vlan_input_tagged(in, *batch);
		return batch->count;
	}
	BATCH_FOREACH(each, *batch)
		frame_set_vlan(*each, vlan);
	return true;
}

/* Gives the frames the tag that the port wants. False if it has dropped them all. */
static inline bool vlan_output(struct port *out, struct batch *batch)
{
	const struct rte_mbuf *first = batch->frames[0];

	if (out->is_link ||
	    (!frame_is_tagged(first) && port_vlans_has_untagged(out->vlans, frame_vlan(first))))
		return true;
	*batch = vlan_output_tagged(out, *batch);
	return batch->count;
}

/* The same for one frame and any port. False if it has been dropped. */
static inline bool vlan_output_frame(struct port *out, struct rte_mbuf **frame)
{
	struct batch batch = batch_of_one(frame);

	return !out->vlans || vlan_output(out, &batch);
}

/* Removes the access ports that are not in the VLAN, and the links to hosts that are not. */
void vlan_prune(const struct node *node, uint16_t vlan, struct port_set *ports);
