#include "dataplane/l2/flood.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/fabric/flood_tree.h"
#include "dataplane/l2/loop/crossing.h"
#include "dataplane/l2/loop/loop.h"
#include "dataplane/l2/mcast/prune.h"
#include "dataplane/network/port_vlans.h"
#include "dataplane/packet/parse.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/shard/shard.h"

/* A NIC has learned the address of each rank on its host from that rank's JOIN. */
static bool is_for_a_remote_rank(const struct node *node, const struct port *in,
				 const struct rte_mbuf *frame)
{
	return node->config.is_nic && in && !in->is_link &&
	       frame_meta(frame)->traffic == TRAFFIC_PEER;
}

/* The flood tree reaches every switch, whichever VLANs it has ports in. */
static bool is_spare_copy(const struct node *node, const struct rte_mbuf *frame)
{
	const struct frame_meta *meta = frame_meta(frame);

	return node->network && !node->config.is_nic && meta->target == TARGET_FLOOD &&
	       !node_is_tor_of(node, meta->origin);
}

void flood_output(struct node *node, struct port *in, struct rte_mbuf *frame, uint64_t now_ns)
{
	if (mac_is_group(*rte_pktmbuf_mtod(frame, const struct mac *)) &&
	    handoff_to_owner(node, in, frame, HANDOFF_MULTICAST))
		return;
	if (in && !in->is_link && unlikely(++in->loop.floods % LOOP_FLOODS_PER_PROBE == 0))
		loop_probe_port(in, frame_vlan(frame), now_ns);

	struct port_set ports =
		is_for_a_remote_rank(node, in, frame) ? (struct port_set){0} : node->access_ports;
	const struct fib *fib = flood_add_tree_links(node, in, frame, &ports);
	enum prune_verdict verdict = mcast_prune(node, in, frame, fib, &ports, now_ns);

	if (verdict == PRUNE_CONSUMED)
		return;
	if (verdict == PRUNE_NONE) {
		TRACE(node, frame, "flooded");
		node->status.flooded++;
	}
	if (node->network)
		vlan_prune(node, frame_vlan(frame), &ports);
	if (unlikely(loops_are_blocking(node->loops)))
		loop_prune(node, in, frame, &ports, now_ns);
	if (flood_replicate(node, in, frame, &ports, now_ns))
		return;
	if (!is_spare_copy(node, frame)) {
		node_drop(node, in, frame, DROP_NO_PORT);
		return;
	}
	TRACE(node, frame, "this copy ends here: no other port is in VLAN %u", frame_vlan(frame));
	rte_pktmbuf_free(frame);
}
