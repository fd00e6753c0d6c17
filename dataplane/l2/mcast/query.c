#include "dataplane/l2/mcast/query.h"

#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/fabric/fib.h"
#include "dataplane/l2/mcast/write.h"
#include "dataplane/network/port_vlans.h"

struct port_set query_own_ports(const struct node *node)
{
	struct port_set ports = node->access_ports;

	for (uint16_t slot = 0; slot < node->link_count; slot++)
		if (!port_leads_to_switch(node->slots[slot]))
			port_set_add(&ports, slot);
	return ports;
}

static void send_query(struct node *node, struct port *port, const struct mcast_query *query,
		       uint64_t now_ns)
{
	struct rte_mbuf *frame;

	if (!port_is_live(port) || !port_is_in_vlan(port, query->group.vlan))
		return;
	frame = rte_pktmbuf_alloc(node->pools.small);
	if (!frame) {
		port_count_drop(port, DROP_NO_BUFFER, 1);
		return;
	}
	rte_pktmbuf_append(frame, mcast_write_query(query, rte_pktmbuf_mtod(frame, uint8_t *)));
	*frame_meta(frame) = node_own_meta(node, TARGET_FLOOD, 0, CLASS_DEFAULT);
	fib_current(node, &frame_meta(frame)->generation);
	node->status.queries_sent++;
	if (vlan_output_frame(port, &frame))
		port_transmit(NULL, port, frame, CLASS_DEFAULT, now_ns);
}

void query_flood(struct node *node, const struct port_set *only, const struct mcast_query *query,
		 uint64_t now_ns)
{
	const struct fib *fib = fib_current(node, NULL);
	struct port_set ports = node->access_ports;
	struct port *port;

	for (uint32_t i = 0; fib && i < fib->flood_count; i++)
		port_set_add(&ports, fib_flood_ports(fib)[i]);
	if (only)
		port_set_intersect(&ports, only);
	TAILQ_FOREACH(port, &node->ports, siblings)
		if (port_set_has(&ports, port_slot(port)))
			send_query(node, port, query, now_ns);
}

struct mcast_query query_by_proxy(const struct node *node, const struct group_key *group)
{
	return (struct mcast_query){
		.from = node->endpoint.mac,
		.source = mcast_proxy_source(group->family, group->vlan),
		.group = *group,
		.response_ms = LAST_MEMBER_INTERVAL_NS / NS_PER_MS,
	};
}

void query_port(struct node *node, struct port *port, const struct group_key *group,
		uint64_t now_ns)
{
	struct mcast_query query = query_by_proxy(node, group);

	send_query(node, port, &query, now_ns);
}
