#include "dataplane/fabric/flood_tree.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/fabric/output.h"
#include "dataplane/network/port_vlans.h"

bool flood_passes_rpf(struct node *node, struct port *in, struct rte_mbuf *frame)
{
	if (node_has_one_uplink(node))
		return true;

	const struct fib *fib = fib_for_frame(node->fibs, frame);

	if (fib && fib->routes[frame_meta(frame)->origin].rpf_port == port_slot(in))
		return true;
	port_drop(in, frame, DROP_OFF_TREE);
	return false;
}

/* Each relay gets a clone by unicast. */
static __rte_noinline void send_to_relays(struct node *node, struct port *in,
					  struct rte_mbuf *frame, const struct fib *fib)
{
	for (uint32_t i = 0; i < fib->relay_count; i++) {
		struct rte_mbuf *clone = rte_pktmbuf_clone(frame, node->pools.small);

		if (!clone) {
			node->status.drops[DROP_NO_BUFFER]++;
			continue;
		}
		frame_meta(clone)->target = fib_relays(fib)[i].node;
		frame_meta(clone)->target_port = TARGET_PORT_RELAY + fib_relays(fib)[i].port;
		output_to_target(node, in, batch_of_one(&clone), node->now_ns);
	}
}

const struct fib *flood_add_tree_links(struct node *node, struct port *in, struct rte_mbuf *frame,
				       struct port_set *ports)
{
	struct frame_meta *meta = frame_meta(frame);
	const struct fib *fib = fib_for_frame(node->fibs, frame);

	if (meta->target == node->config.index || (node->config.is_nic && in && in->is_link))
		return fib;
	if (node_has_one_uplink(node))
		port_set_add(ports, 0);
	for (uint32_t i = 0; fib && i < fib->flood_count; i++)
		port_set_add(ports, fib_flood_ports(fib)[i]);
	if (fib && fib->relay_count && node_is_tor_of(node, meta->origin))
		send_to_relays(node, in, frame, fib);
	/* Otherwise two switches that both know the address would each deliver it. */
	if (!node->config.is_nic || (fib && fib->flood_count + fib->relay_count > 1))
		meta->target = TARGET_FLOOD;
	return fib;
}

static void send_copy(struct port *in, struct port *out, struct rte_mbuf *frame, uint64_t now_ns)
{
	if (vlan_output_frame(out, &frame))
		port_transmit(in, out, frame, CLASS_DEFAULT, now_ns);
}

static void send_clone(struct node *node, struct port *in, struct port *out, struct rte_mbuf *frame,
		       uint64_t now_ns)
{
	struct rte_mbuf *clone = rte_pktmbuf_clone(frame, node->pools.small);

	if (clone)
		send_copy(in, out, clone, now_ns);
	else
		port_count_drop(out, DROP_NO_BUFFER, 1);
}

/* Every port but the last gets a clone, so all share one payload. */
bool flood_replicate(struct node *node, struct port *in, struct rte_mbuf *frame,
		     const struct port_set *ports, uint64_t now_ns)
{
	struct port *last = NULL;

	for (unsigned word = 0; word < ARRAY_SIZE(ports->words); word++)
		for (uint64_t bits = ports->words[word]; bits; bits &= bits - 1) {
			struct port *out = node->slots[word * 64 + __builtin_ctzll(bits)];

			if (out == in || !out->status.up)
				continue;
			if (last)
				send_clone(node, in, last, frame, now_ns);
			last = out;
		}
	if (last)
		send_copy(in, last, frame, now_ns);
	return last;
}

void flood_to_nodes(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct port_set ports = {0};

	flood_add_tree_links(node, in, frame, &ports);
	if (!flood_replicate(node, in, frame, &ports, now_ns))
		rte_pktmbuf_free(frame);
}
