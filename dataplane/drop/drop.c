#include "dataplane/drop/drop.h"

#include "dataplane/capture/hooks.h"

void node_drop(struct node *node, struct port *port, struct rte_mbuf *frame,
	       enum drop_reason reason)
{
	if (frame_is_counted(frame)) {
		node->status.drops[reason]++;
		if (port) {
			port->status.drops++;
			port->status.drops_by_reason[reason]++;
		}
		capture_drop(node, port, frame, reason);
	}
	rte_pktmbuf_free(frame);
}

void node_drop_batch(struct node *node, struct port *port, struct batch batch,
		     enum drop_reason reason)
{
	BATCH_FOREACH(each, batch)
		node_drop(node, port, *each, reason);
}

void port_count_drop(struct port *port, enum drop_reason reason, unsigned count)
{
	port->node->status.drops[reason] += count;
	port->status.drops += count;
	port->status.drops_by_reason[reason] += count;
	capture_lost(port->node, port, count);
}
