/*
 * The learning bridge. The fabric is one bridge: the FDB maps an address to an access port of this
 * node, or to the node that has it. Inline, for the fast path. The node's
 * worker only.
 */
#pragma once

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/fabric/output.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l2/flood.h"
#include "dataplane/l2/validate.h"

/* The slow path of bridge_learn: tells other shards, and loop detection of a move. */
void bridge_sync(struct node *node, struct port *in, const struct rte_mbuf *frame, uint32_t place,
		 struct fdb_change change, uint64_t now_ns);

/* Forgets the addresses that were learned at a port or a host that has since left their VLAN. */
void bridge_flush_strays(struct node *node);

/* Learns the source address, unless this is a transit switch with no hosts of its own. */
static __rte_always_inline void bridge_learn(struct node *node, struct port *in,
					     const struct rte_mbuf *frame,
					     const struct addresses *addresses, uint64_t now_ns)
{
	const struct frame_meta *meta = frame_meta(frame);
	bool passes = meta->target < TARGET_UNKNOWN && meta->target != node->config.index;

	if (!meta->origin_port || (passes && !node->has_hosts))
		return;

	uint64_t key = fdb_key(*addresses->from, addresses->vlan);
	uint32_t place = in->is_link ? FDB_AT_NODE | meta->origin : port_slot(in);
	struct fdb_change change = fdb_learn(node->fdb, key, place, now_ns);

	if (unlikely(change.needs_sync))
		bridge_sync(node, in, frame, place, change, now_ns);
}

/* The destination's place, as in an FDB entry, or FDB_NOWHERE. */
static inline uint32_t bridge_lookup(const struct node *node, const struct addresses *addresses,
				     uint64_t now_ns)
{
	const struct fdb_entry *known =
		fdb_find(node->fdb, fdb_key(*addresses->to, addresses->vlan), now_ns);
	const struct switch_address *owner;

	if (known)
		return known->place;
	owner = node_table_find_mac(node->config.node_table, *addresses->to);
	return owner ? (uint32_t)FDB_AT_NODE | owner->node : FDB_NOWHERE;
}

static inline bool keeps_flooding(const struct node *node, const struct frame_meta *meta,
				  uint32_t place)
{
	return place == FDB_NOWHERE || (meta->target == TARGET_FLOOD && !node->config.is_nic);
}

/* Whether it would go back where it came from, up from a NIC again, or to a third target. */
static inline bool turns_back(const struct node *node, const struct port *in,
			      const struct frame_meta *meta, uint32_t place)
{
	if (place < FDB_AT_NODE)
		return place == port_slot(in);
	return !keeps_flooding(node, meta, place) &&
	       (in->is_nic_link || meta->redirected ||
		(place == ((uint32_t)FDB_AT_NODE | meta->origin) && meta->target != TARGET_FLOOD));
}

/* Takes a batch that has no target yet, is being flooded, or has reached its target. */
static __rte_always_inline void bridge_forward(struct node *node, struct port *in,
					       struct batch batch,
					       const struct addresses *addresses, uint64_t now_ns)
{
	const struct frame_meta *meta = batch_meta(batch);
	uint32_t place = bridge_lookup(node, addresses, now_ns);
	bool has_arrived = meta->target == node->config.index;

	if (turns_back(node, in, meta, place)) {
		node_drop_batch(node, in, batch, DROP_SAME_PORT);
	} else if (place < FDB_AT_NODE && unlikely(node->slots[place]->status.looped)) {
		node_drop_batch(node, node->slots[place], batch, DROP_LOOP);
	} else if (place < FDB_AT_NODE) {
		output_to_port(node, in, node->slots[place], batch, now_ns);
	} else if (keeps_flooding(node, meta, place)) {
		BATCH_FOREACH(each, batch)
			flood_output(node, in, *each, now_ns);
	} else {
		uint16_t target = node_has_one_uplink(node) ? TARGET_UNKNOWN : place - FDB_AT_NODE;

		TRACE(node, batch.frames[0], "its destination is at %s",
		      node->config.node_table->names[place - FDB_AT_NODE]);
		BATCH_FOREACH(each, batch) {
			frame_meta(*each)->redirected = has_arrived;
			frame_meta(*each)->target = target;
		}
		output_to_target(node, in, batch, now_ns);
	}
}
