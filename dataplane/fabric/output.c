#include "dataplane/fabric/output.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/class.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/egress/flow_order.h"
#include "dataplane/egress/queue.h"
#include "dataplane/fabric/ecmp.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/fabric/notify.h"
#include "dataplane/fabric/sequence.h"
#include "dataplane/fabric/spray.h"
#include "dataplane/network/port_vlans.h"
#include "dataplane/packet/classify.h"
#include "dataplane/packet/offload.h"

static __rte_noinline void feedback_to_port(struct port *in, struct port *out, struct batch batch,
					    uint64_t now_ns)
{
	BATCH_FOREACH(each, batch)
		port_transmit(in, out, *each, flow_order_class(out, *each, now_ns), now_ns);
}

/*
 * Only unicast gets a class from its headers: flooded copies are neither prioritised nor trimmed.
 */
void output_as_is(struct node *node, struct port *in, struct port *out, struct batch batch,
		  uint64_t now_ns)
{
	enum egress_class class = class_choose(node, out, batch);

	if (class == CLASS_PRIORITY && batch_meta(batch)->in_sequence && port_has_frames(out))
		feedback_to_port(in, out, batch, now_ns);
	else
		port_transmit_batch(in, out, batch, class, now_ns);
}

void output_in_vlan(struct node *node, struct port *in, struct port *out, struct batch batch,
		    uint64_t now_ns)
{
	if (vlan_output(out, &batch))
		output_as_is(node, in, out, batch, now_ns);
}

/* `out` is NULL if the target is unreachable. */
static inline void to_next_hop(struct node *node, struct port *in, struct port *out,
			       struct batch batch, uint64_t now_ns)
{
	if (unlikely(!out)) {
		node_drop_batch(node, in, batch,
				batch_meta(batch)->target == node->config.index ? DROP_PORT_DOWN
										: DROP_NO_ROUTE);
	} else if (!in || !in->is_link || !congestion_may_notify(in, out, batch)) {
		output_to_port(node, in, out, batch, now_ns);
	} else {
		BATCH_FOREACH(each, batch) {
			congestion_notify(in, out, *each, now_ns);
			output_to_port(node, in, out, batch_of_one(each), now_ns);
		}
	}
}

static __rte_noinline void to_next_hop_group(struct node *node, struct port *in,
					     struct next_hops hops, struct batch batch,
					     uint64_t now_ns)
{
	struct sub_batches parts;

	if (batch.count > 1 && ecmp_select_batch(node, hops, batch, &parts)) {
		for (unsigned i = 0; i < parts.count; i++)
			to_next_hop(node, in, parts.each[i].port, parts.each[i].batch, now_ns);
	} else {
		BATCH_FOREACH(each, batch)
			to_next_hop(node, in, ecmp_select(node, hops, *each), batch_of_one(each),
				    now_ns);
	}
}

/* One with a small MTU is the last resort: ranks that retry in step may each keep to one uplink. */
static struct port *next_uplink(struct node *node)
{
	struct port *narrow = NULL;

	for (unsigned i = 0; i < node->link_count; i++) {
		struct port *port = node->slots[node->fibs->turn++ % node->link_count];

		if (!port_is_live(port))
			continue;
		if (!port->quality.mtu)
			return port;
		narrow = port;
	}
	return narrow;
}

/* From here on it is flooded, as this NIC's own would be. */
static __rte_noinline void relay_floods(struct node *node, struct port *in, struct batch batch,
					uint64_t now_ns)
{
	struct port *out = node->slots[batch_meta(batch)->target_port - TARGET_PORT_RELAY];

	BATCH_FOREACH(each, batch) {
		frame_meta(*each)->target = TARGET_FLOOD;
		frame_meta(*each)->target_port = 0;
		port_transmit(in, out, *each, CLASS_TRANSIT, now_ns);
	}
}

static void by_fib(struct node *node, struct port *in, struct batch batch, uint64_t now_ns)
{
	const struct frame_meta *meta = batch_meta(batch);

	if (meta->target == node->config.index) {
		if (unlikely(meta->target_port - TARGET_PORT_RELAY < node->link_count &&
			     node->config.has_transit))
			relay_floods(node, in, batch, now_ns);
		else
			to_next_hop(node, in, node_port(node, meta->target_port), batch, now_ns);
	} else if (meta->target != TARGET_UNKNOWN) {
		struct next_hops hops = fib_lookup(node->fibs, batch);

		if (hops.count > 1)
			to_next_hop_group(node, in, hops, batch, now_ns);
		else
			to_next_hop(node, in, ecmp_select(node, hops, batch.frames[0]), batch,
				    now_ns);
	} else if (node->link_count == 1) {
		to_next_hop(node, in, node->slots[0], batch, now_ns);
	} else {
		BATCH_FOREACH(each, batch)
			to_next_hop(node, in, next_uplink(node), batch_of_one(each), now_ns);
	}
}

static uint64_t congestion_drops(const struct node *node)
{
	return node->status.drops[DROP_QUEUE_FULL] + node->status.drops[DROP_WORKER_BUSY];
}

/* If this node drops the segment, it takes the number back, so the resequencer does not wait. */
static void number_tcp(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	uint64_t drops = congestion_drops(node);
	bool is_numbered = sequence_assign(node, frame) && !offload_wants_segments(frame);
	const struct frame_meta meta = *frame_meta(frame);

	by_fib(node, in, batch_of_one(&frame), now_ns);
	if (is_numbered && congestion_drops(node) != drops)
		sequence_take_back(node, meta.target, meta.flow);
}

/* A GSO frame is segmented before it is sprayed, so that its segments take many paths. */
static __rte_noinline void segment_tcp(struct node *node, struct port *in, struct rte_mbuf *frame,
				       uint64_t now_ns)
{
	struct rte_mbuf *segments[OFFLOAD_SEGMENTS_MAX];
	unsigned count = port_segment(node, in, frame, segments);

	for (unsigned i = 0; i < count; i++)
		number_tcp(node, in, segments[i], now_ns);
}

void output_to_target(struct node *node, struct port *in, struct batch batch, uint64_t now_ns)
{
	enum tcp_mode mode = node->config.settings.tcp;

	if (batch_meta(batch)->traffic != TRAFFIC_TCP || mode < TCP_MODE_SPRAY)
		by_fib(node, in, batch, now_ns);
	else if (offload_wants_segments(batch.frames[0]) && node->shaped_links)
		segment_tcp(node, in, batch.frames[0], now_ns);
	else
		BATCH_FOREACH(each, batch)
			number_tcp(node, in, *each, now_ns);
}

void output_frame(struct node *node, struct port *in, struct rte_mbuf *frame,
		  enum egress_class class, uint64_t now_ns)
{
	struct frame_meta *meta = frame_meta(frame);

	meta->class = class;
	if (!in && !meta->is_ip)
		classify(frame, &node->config.settings, &node->fragments, meta);
	output_to_target(node, in, batch_of_one(&frame), now_ns);
}
