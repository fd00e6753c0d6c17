#include "dataplane/l2/loop/probe.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/fabric/flood_tree.h"
#include "dataplane/l2/loop/block.h"
#include "dataplane/l2/loop/message.h"
#include "dataplane/l2/loop/state.h"
#include "dataplane/network/port_vlans.h"

/*
 * A secret address for each port, so that no host can forge its probes and no bridge sees it move.
 */
struct mac loop_probe_source(const struct port *port)
{
	uint64_t hash = hash_add(port->node->loops->secret, port->id);
	struct mac source;

	memcpy(source.bytes, &hash, sizeof(source.bytes));
	source.bytes[0] = 0x0e; /* locally administered */
	return source;
}

uint32_t loop_name_hash(const struct node *node, uint16_t index)
{
	return hash_text(node->config.node_table->names[index]);
}

static struct rte_mbuf *make_message(struct port *port, struct loop_message message,
				     uint64_t now_ns)
{
	struct node *node = port->node;

	/* Seeds repeat from one daemon to the next, but the time of the first probe does not. */
	if (!node->loops->secret)
		node->loops->secret = hash_add(node->salt, now_ns);
	message.source = loop_probe_source(port);
	message.sender = loop_end_of(port);
	message.name_hash = loop_name_hash(node, node->config.index);
	message.is_blocked = port->status.looped;
	message.is_new = port->status.looped && loop_is_new(&port->loop);

	struct rte_mbuf *frame = loop_message_write(&message, node->pools.small);

	if (frame)
		*frame_meta(frame) = node_own_meta(node, TARGET_UNKNOWN, 0, CLASS_DEFAULT);
	else
		port_count_drop(port, DROP_NO_BUFFER, 1);
	return frame;
}

void loop_send_probe(struct port *port, uint16_t vlan, uint64_t now_ns)
{
	if (!port->status.up || !port_is_on_a_device(port) || !port_is_in_vlan(port, vlan))
		return;

	struct rte_mbuf *frame =
		make_message(port, (struct loop_message){.kind = LOOP_PROBE, .vlan = vlan}, now_ns);

	if (frame && vlan_output_frame(port, &frame))
		port_enqueue(port, frame, CLASS_FEEDBACK, now_ns);
}

void loop_send_search(struct port *port, uint16_t vlan, uint64_t now_ns)
{
	struct rte_mbuf *frame = make_message(
		port, (struct loop_message){.kind = LOOP_SEARCH, .vlan = vlan}, now_ns);

	if (frame)
		flood_to_nodes(port->node, port, frame, now_ns);
}

void loop_send_notice(struct port *port, bool had_addresses, uint64_t now_ns)
{
	const struct loop_message notice = {.kind = LOOP_NOTICE,
					    .sender = loop_end_of(port),
					    .had_addresses = had_addresses,
					    .peer = port->loop.peer};
	struct rte_mbuf *frame = make_message(port, notice, now_ns);

	loop_handle_notice(port->node, &notice, now_ns);
	if (frame)
		flood_to_nodes(port->node, port, frame, now_ns);
}

void loop_search(struct node *node, uint16_t vlan, uint64_t now_ns)
{
	node->loops->search_vlan = vlan;
	node->loops->search_ns = MAX(node->loops->next_search_ns, now_ns);
}
