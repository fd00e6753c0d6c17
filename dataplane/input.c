/*
 * A frame's way through a node. A burst is split into batches of frames that every stage treats
 * alike, and each batch passes the stages as one:
 *
 *   from an access port: classify (packet/), validate (l2/), its VLAN (network/), forward
 *   from a link:         a notification or TCP resequencing (fabric/), forward
 *
 * forward() ends in local/ and aggregate/, in l3/, l2/ or fabric/, and all of those end in egress/.
 */
#include "dataplane/input.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/pause.h"
#include "dataplane/fabric/flood_tree.h"
#include "dataplane/fabric/notify.h"
#include "dataplane/fabric/output.h"
#include "dataplane/fabric/resequence.h"
#include "dataplane/l2/bridge.h"
#include "dataplane/l2/loop/receive.h"
#include "dataplane/l2/validate.h"
#include "dataplane/l3/gateway.h"
#include "dataplane/local/arp.h"
#include "dataplane/local/input.h"
#include "dataplane/network/port_vlans.h"
#include "dataplane/packet/classify.h"

/* Compiled once for each value of `has_vlans`, so that a fabric without them pays nothing. */
static __rte_always_inline void run_stages(struct node *node, struct port *in, struct batch batch,
					   bool has_vlans, uint64_t now_ns)
{
	struct rte_mbuf *first = batch.frames[0];
	const struct frame_meta *meta = frame_meta(first);
	struct addresses addresses =
		addresses_in(first, has_vlans ? frame_vlan(first) : frame_outer_vlan(first));
	const struct vlan *vlan = has_vlans ? node_vlan(node, addresses.vlan) : NULL;

	if (meta->target == TARGET_FLOOD && !flood_passes_rpf(node, in, first))
		return;
	if (!meta->is_ip && mac_is_group(*addresses.to) && loop_receive(node, in, first, now_ns))
		return;
	if (!has_vlans || !mac_equal(*addresses.from, vlan->mac)) {
		bridge_learn(node, in, first, &addresses, now_ns);
	} else if (!in->is_link) {
		node_drop_batch(node, in, batch, DROP_BAD_SOURCE);
		return;
	}
	if (has_vlans && gateway_is_to_route(node, vlan, meta, addresses.to)) /* IP routing */
		gateway_route(node, in, batch, vlan);
	else if (local_is_destination(node, meta, *addresses.to)) /* chunks, and control messages */
		BATCH_FOREACH(each, batch)
			local_input(node, in, *each, now_ns);
	else if (output_needs_no_lookup(node, meta)) /* FIB, ECMP, egress */
		output_to_target(node, in, batch, now_ns);
	else if (!meta->is_ip && arp_input(node, in, first, now_ns)) /* for a switch's address */
		return;
	else if (!has_vlans || !gateway_may_care(vlan, meta, addresses.to) ||
		 !gateway_input(node, in, batch, vlan))
		bridge_forward(node, in, batch, &addresses, now_ns); /* FDB, then output or flood */
}

static void forward(struct node *node, struct port *in, struct batch batch, uint64_t now_ns)
{
	if (node->network)
		run_stages(node, in, batch, true, now_ns);
	else
		run_stages(node, in, batch, false, now_ns);
}

static __rte_always_inline void from_access_port(struct node *node, struct port *in,
						 struct batch batch, bool has_vlans,
						 uint64_t now_ns)
{
	enum drop_reason fault =
		in->status.up ? frame_validate(node, batch.frames[0]) : DROP_PORT_DOWN;

	capture_ingress(node, in, batch.frames[0]);
	if (unlikely(!batch_meta(batch)->is_ip) &&
	    pause_receive_from_device(in, batch.frames[0], now_ns))
		return;
	if (fault != DROP_REASON_COUNT && !(has_vlans && fault == DROP_TOO_BIG))
		node_drop_batch(node, in, batch, fault);
	else if (has_vlans && !vlan_input(in, &batch))
		return;
	else if (has_vlans && fault == DROP_TOO_BIG)
		gateway_drop_oversized(node, in, batch.frames[0]);
	else if (unlikely(in->status.looped))
		BATCH_FOREACH(each, batch)
			loop_receive_blocked(in, *each, now_ns);
	else
		run_stages(node, in, batch, has_vlans, now_ns);
}

static void from_link(struct node *node, struct port *in, struct batch batch, uint64_t now_ns)
{
	const struct frame_meta *meta = batch_meta(batch);

	BATCH_FOREACH(each, batch)
		frame_meta(*each)->hops++;
	capture_ingress(node, in, batch.frames[0]);
	if (!in->status.up)
		node_drop_batch(node, in, batch, DROP_PORT_DOWN);
	else if (meta->hops > node->config.node_table->node_count + 8)
		node_drop_batch(node, in, batch, DROP_HOP_LIMIT);
	else if (meta->has_seq && node_is_tor_of(node, meta->target))
		BATCH_FOREACH(each, batch) {
			resequence_receive(node, in, *each, now_ns);
			input_forward_resequenced(node, now_ns);
		}
	else
		forward(node, in, batch, now_ns);
}

/* During a capture, batches are single frames, so that each frame's records stay together. */
static __rte_always_inline struct batch
take_batch(struct node *node, struct port *in, struct rte_mbuf **frames, unsigned count, bool fresh)
{
	struct batch batch =
		batch_find(frames, node->captures ? 1 : count, node->config.mtu, fresh);

	in->status.rx_frames += batch.count;
	in->status.rx_bytes += batch.bytes;
	return batch;
}

static __rte_always_inline void receive_at_access_port(struct node *node, struct port *in,
						       struct rte_mbuf **frames, unsigned count,
						       bool has_vlans, uint64_t now_ns)
{
	for (struct batch batch; count; frames += batch.count, count -= batch.count) {
		batch = take_batch(node, in, frames, count, true);
		from_access_port(node, in, batch, has_vlans, now_ns);
	}
}

/* Apart, so that neither takes the other's registers. */
static __rte_noinline void receive_flat(struct node *node, struct port *in,
					struct rte_mbuf **frames, unsigned count, uint64_t now_ns)
{
	receive_at_access_port(node, in, frames, count, false, now_ns);
}

static __rte_noinline void receive_in_vlan(struct node *node, struct port *in,
					   struct rte_mbuf **frames, unsigned count,
					   uint64_t now_ns)
{
	receive_at_access_port(node, in, frames, count, true, now_ns);
}

void node_classify(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count)
{
	classify_burst(frames, count, node->config.index, port->id, &node->config.settings,
		       &node->fragments, node->link_count);
}

void node_receive_classified(struct node *node, struct port *port, struct rte_mbuf **frames,
			     unsigned count, uint64_t now_ns)
{
	struct batch batch;

	node->now_ns = now_ns;
	port->offered_classes = 0;
	if (!port->is_link) {
		(port->vlans ? receive_in_vlan : receive_flat)(node, port, frames, count, now_ns);
		return;
	}
	for (; count; frames += batch.count, count -= batch.count) {
		if (unlikely(frame_meta(*frames)->probe)) {
			batch.count = 1;
			if (frame_meta(*frames)->probe == PROBE_PAUSE)
				pause_receive_from_link(port, *frames, now_ns);
			else
				congestion_receive(port, *frames);
		} else {
			batch = take_batch(node, port, frames, count, false);
			from_link(node, port, batch, now_ns);
		}
	}
}

void input_forward(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	forward(node, in, batch_of_one(&frame), now_ns);
}

void input_forward_resequenced(struct node *node, uint64_t now_ns)
{
	struct rte_mbuf *frame;
	struct port *in;

	while ((frame = resequence_next(node, &in)))
		input_forward(node, in, frame, now_ns);
}
