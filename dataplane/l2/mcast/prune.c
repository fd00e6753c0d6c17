#include "dataplane/l2/mcast/prune.h"

#include "dataplane/capture/hooks.h"
#include "dataplane/drop/drop.h"
#include "dataplane/l2/mcast/key.h"
#include "dataplane/l2/mcast/packet.h"
#include "dataplane/l2/mcast/read.h"
#include "dataplane/l2/mcast/snoop.h"
#include "dataplane/l2/mcast/table.h"
#include "dataplane/l2/mcast/vlan.h"
#include "dataplane/packet/tag.h"

/* A frame on its way, and the ports that it would be flooded to. */
struct context {
	struct node *node;
	struct port *in;
	struct rte_mbuf *frame;
	const struct fib *fib;
	struct port_set *ports;
	uint64_t now_ns;
	struct mcast_packet packet;
};

/* Returns the group, or NULL if there is none. */
static const struct group *add_group(const struct context *p, struct group_key key,
				     struct port_set *wanted)
{
	struct group *group = group_table_find(p->node->group_table, &key);

	if (group)
		group_add_ports(group, p->node, p->fib, frame_meta(p->frame)->generation, wanted);
	return group;
}

/* Returns whether the frame has anywhere left to go. */
static bool keep_only(const struct context *p, struct port_set *wanted)
{
	if (p->in)
		port_set_remove(wanted, port_slot(p->in));
	return port_set_intersect(p->ports, wanted);
}

static enum prune_verdict drop(const struct context *p, enum drop_reason reason)
{
	node_drop(p->node, p->in, p->frame, reason);
	return PRUNE_CONSUMED;
}

static enum prune_verdict deliver(const struct context *p, struct port_set *wanted)
{
	if (!keep_only(p, wanted))
		return drop(p, DROP_NO_MEMBER);
	p->node->status.multicast_forwarded++;
	return PRUNE_DONE;
}

static enum prune_verdict prune_by_mac(const struct context *p)
{
	struct port_set wanted = {0};

	if (!add_group(p, group_key_of_mac(p->packet.to, p->packet.vlan), &wanted))
		return PRUNE_NONE;
	TRACE(p->node, p->frame, "to the members of %s", mac_text(p->packet.to).text);
	return deliver(p, &wanted);
}

/* Adds the ports that get every group. False if the table may lack members of this one. */
static bool add_snoopers(const struct context *p, const struct group *group,
			 struct port_set *wanted)
{
	struct node *node = p->node;
	const struct mcast_vlans *vlans = node->mcast_vlans;
	/*
	 * Data creates the VLAN's state, to query for members, only where it would otherwise be
	 * pruned.
	 */
	bool must_query =
		vlans->missed_reports && (group || !node->config.settings.flood_unregistered);
	const struct mcast_vlan *vlan = must_query
						? mcast_vlan_open(node, &p->packet.group, p->now_ns)
						: mcast_vlan_find(node, &p->packet.group);

	if (!vlan)
		return vlans->count < MCAST_VLANS_MAX;
	if (p->now_ns < vlan->stale_until_ns) {
		TRACE(node, p->frame, "also to ports whose reports may have been missed");
		port_set_unite(wanted, &vlan->stale);
	}

	const struct group *routers = add_group(p, vlan->routers, wanted);

	return p->now_ns >= vlan->full_until_ns ||
	       (group && !group->is_incomplete && !(routers && routers->is_incomplete));
}

static enum prune_verdict prune_by_ip(const struct context *p)
{
	const struct settings *settings = &p->node->config.settings;
	const struct group_key *key = &p->packet.group;
	struct port_set wanted = {0};

	if (group_is_for_all(key)) {
		TRACE(p->node, p->frame, "%s is for every port", group_key_text(key).text);
		return PRUNE_NONE;
	}

	const struct group *group = add_group(p, *key, &wanted);
	bool is_known = add_group(p, group_key_of_mac(p->packet.to, key->vlan), &wanted) || group;

	if (!is_known && (settings->flood_unregistered || group_is_solicited_node(key))) {
		TRACE(p->node, p->frame, "%s has no known member", group_key_text(key).text);
		return PRUNE_NONE;
	}
	if (settings->snooping && !add_snoopers(p, group, &wanted)) {
		TRACE(p->node, p->frame, "members of %s may not have fitted in the table",
		      group_key_text(key).text);
		return PRUNE_NONE;
	}
	TRACE(p->node, p->frame, "to the members of %s and to multicast routers",
	      group_key_text(key).text);
	return deliver(p, &wanted);
}

/* Reports go to no host, which would suppress its own (RFC 4541, section 2.1.1). */
static enum prune_verdict pass_report(const struct context *p)
{
	struct node *node = p->node;
	struct port_set wanted = {0};

	add_group(p, group_key_of_routers(p->packet.group.family, p->packet.vlan), &wanted);
	for (uint16_t slot = 0; slot < node->link_count; slot++)
		if (port_leads_to_switch(node->slots[slot]))
			port_set_add(&wanted, slot);
	if (keep_only(p, &wanted)) {
		TRACE(node, p->frame, "a report goes only to switches and multicast routers");
		return PRUNE_DONE;
	}
	TRACE(node, p->frame, "the report ends here: no switch or multicast router lies beyond");
	rte_pktmbuf_free(p->frame);
	return PRUNE_CONSUMED;
}

/* Any plane may carry the group later, so each needs the reports and the routers' messages. */
static enum prune_verdict send_to_all_planes(const struct context *p)
{
	enum mcast_kind kind = p->packet.kind;

	if (kind != MCAST_REPORT && kind != MCAST_QUERY && kind != MCAST_ROUTER)
		return PRUNE_NONE;
	TRACE(p->node, p->frame, "every plane has to hear it");
	for (uint32_t far = 0; far < p->node->config.node_table->switch_count; far++)
		if (p->fib->routes[far].rpf_port != FIB_NONE)
			port_set_add(p->ports, p->fib->routes[far].rpf_port);
	frame_meta(p->frame)->target = TARGET_FLOOD;
	return PRUNE_NONE;
}

static enum prune_verdict decide(struct context *p)
{
	enum mcast_kind kind = p->packet.kind;

	if (p->node->config.is_nic)
		return send_to_all_planes(p);
	if (kind == MCAST_OTHER)
		return prune_by_mac(p);
	if (kind == MCAST_DATA)
		return prune_by_ip(p);
	if (kind == MCAST_UNKNOWN || !p->node->config.settings.snooping)
		return PRUNE_NONE;
	if (kind == MCAST_BAD_CHECKSUM)
		return drop(p, DROP_MEMBERSHIP_CHECKSUM);
	if (kind == MCAST_MALFORMED) {
		TRACE(p->node, p->frame, "not IGMP or MLD as it should be: %s", p->packet.fault);
		return drop(p, DROP_BAD_MEMBERSHIP);
	}
	snoop(p->node, p->frame, &p->packet, p->now_ns);
	return kind == MCAST_REPORT ? pass_report(p) : PRUNE_NONE;
}

/* With its VLAN in the metadata, any tag that the frame has is a second one. */
static void read_packet(struct context *p, const uint8_t *bytes, size_t length)
{
	struct mcast_packet *packet = &p->packet;

	mcast_read(bytes, length, packet);
	if (!frame_meta(p->frame)->has_vlan)
		return;
	packet->vlan = packet->group.vlan = packet->source.vlan = frame_vlan(p->frame);
	if (frame_is_tagged(p->frame))
		packet->kind = MCAST_OTHER;
}

/* The message goes on beyond the first buffer of a chain. */
static __rte_noinline enum prune_verdict decide_on_copy(struct context *p)
{
	uint8_t copy[WIRE_MTU_MAX + FRAME_OVERHEAD_BYTES];
	uint32_t length = MIN(p->frame->pkt_len, sizeof(copy));

	read_packet(p, rte_pktmbuf_read(p->frame, 0, length, copy), length);
	return decide(p);
}

enum prune_verdict mcast_prune(struct node *node, struct port *in, struct rte_mbuf *frame,
			       const struct fib *fib, struct port_set *ports, uint64_t now_ns)
{
	const uint8_t *bytes = rte_pktmbuf_mtod(frame, const uint8_t *);

	if (!(bytes[0] & 1) || (node->config.is_nic && (!fib || !in || in->is_link)))
		return PRUNE_NONE;

	struct context context = {node, in, frame, fib, ports, now_ns, {0}};

	read_packet(&context, bytes, frame->data_len);
	if (context.packet.kind == MCAST_MALFORMED && frame->next)
		return decide_on_copy(&context);
	return decide(&context);
}
