#include "dataplane/shard_input.h"

#include "dataplane/admin.h"
#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/egress/flow_order.h"
#include "dataplane/egress/pfc.h"
#include "dataplane/fabric/notify.h"
#include "dataplane/fabric/resequence.h"
#include "dataplane/input.h"
#include "dataplane/l2/fdb/fdb.h"
#include "dataplane/l2/flood.h"
#include "dataplane/l2/loop/block.h"
#include "dataplane/l2/loop/loop.h"
#include "dataplane/l3/gateway.h"
#include "dataplane/local/input.h"

static void apply_frame(struct node *node, const struct handoff *handoff, uint64_t now_ns)
{
	struct port *port = node_port(node, handoff->port);
	struct rte_mbuf *frame = handoff->frame;

	capture_release(node, frame);
	if (!port && handoff->port && class_is_traffic_class(handoff->class))
		pfc_release(node, pfc_charge_of(frame, handoff->class));
	if (!port && handoff->port)
		node_drop(node, NULL, frame, DROP_PORT_DOWN);
	else if (handoff->kind == HANDOFF_TRANSMIT && handoff->class == CLASS_PRIORITY)
		port_enqueue(port, frame, flow_order_class(port, frame, now_ns), now_ns);
	else if (handoff->kind == HANDOFF_TRANSMIT)
		port_enqueue(port, frame, handoff->class, now_ns);
	else if (handoff->kind == HANDOFF_MULTICAST)
		flood_output(node, port, frame, now_ns);
	else if (handoff->kind == HANDOFF_LOOP_MESSAGE)
		input_forward(node, port, frame, now_ns);
	else if (handoff->kind == HANDOFF_RELAY)
		gateway_take_relay(node, frame);
	else if (handoff->kind == HANDOFF_REDUCE)
		local_input(node, port, frame, now_ns);
	else
		resequence_receive(node, port, frame, now_ns);
	if (handoff->kind == HANDOFF_RESEQUENCE)
		input_forward_resequenced(node, now_ns);
}

static void learn(struct node *node, uint64_t key, uint32_t place, uint64_t now_ns)
{
	uint32_t from = fdb_learn(node->fdb, key, place, now_ns).moved_from;

	if (from != FDB_NOWHERE)
		loop_note_move(node, key, from, now_ns);
}

static void apply_update(struct node *node, const struct handoff *update, uint64_t now_ns)
{
	struct port *port;

	if (update->kind == HANDOFF_AT_NODE) {
		learn(node, update->value, update->port, now_ns);
		return;
	}
	if (update->kind == HANDOFF_LOOP_NOTICE) {
		loop_apply_notice(node, update->value, now_ns);
		return;
	}
	port = node_port(node, update->port);
	if (port && update->kind == HANDOFF_SILENT)
		port->status.silent = update->value;
	if (port && update->kind == HANDOFF_PFC_RELEASE)
		pfc_apply_release(port, update->value);
	if (!port || !port->status.up)
		return;
	if (update->kind == HANDOFF_AT_PORT && !port->status.looped)
		learn(node, update->value, port_slot(port), now_ns);
	else if (update->kind == HANDOFF_LOOP_PROBE && node->is_owner)
		loop_probe_port(port, update->value, now_ns);
	else if (update->kind == HANDOFF_LOOP_BLOCK)
		loop_apply_block(port, update->value, now_ns);
	else if (update->kind == HANDOFF_CONGESTION)
		congestion_notified(port, update->value);
	else if (update->kind == HANDOFF_PORT_DOWN)
		node_lose_device(port);
}

void handoff_apply(struct node *node, const struct handoff *handoff, uint64_t now_ns)
{
	node->now_ns = now_ns;
	if (handoff_has_frame(handoff))
		apply_frame(node, handoff, now_ns);
	else
		apply_update(node, handoff, now_ns);
}
