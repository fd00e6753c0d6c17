#include "dataplane/l3/neighbour.h"

#include "dataplane/l3/hold.h"
#include "dataplane/l3/icmp.h"
#include "dataplane/l3/output.h"

/* RFC 4861, section 10. */
#define RETRANSMIT_NS NS_PER_S
#define REACHABLE_NS (30 * NS_PER_S)
#define DELAY_TICKS 5
#define REQUESTS_MAX 3

static bool has_timer(const struct neighbour *neighbour)
{
	return neighbour->state == NEIGHBOUR_INCOMPLETE || neighbour->state == NEIGHBOUR_DELAY ||
	       neighbour->state == NEIGHBOUR_PROBE;
}

static void stop_timer(struct node *node, struct neighbour *neighbour)
{
	if (has_timer(neighbour))
		TAILQ_REMOVE(&node->router->timers, neighbour, timer);
}

static void enter(struct node *node, struct neighbour *neighbour, enum neighbour_state state)
{
	stop_timer(node, neighbour);
	neighbour->ticks = state == neighbour->state ? neighbour->ticks + 1 : 1;
	neighbour->state = state;
	if (has_timer(neighbour)) {
		neighbour->due_ns = node->now_ns + RETRANSMIT_NS;
		TAILQ_INSERT_TAIL(&node->router->timers, neighbour, timer);
	} else if (state == NEIGHBOUR_STATIC) {
		neighbour->due_ns = TIME_NEVER;
	} else {
		neighbour->due_ns =
			node->now_ns + (state == NEIGHBOUR_REACHABLE ? REACHABLE_NS : 0);
	}
}

static void forget(struct node *node, struct neighbour *neighbour)
{
	while (neighbour->held) {
		struct held_packet packet = hold_take(node, neighbour);

		port_drop(packet.in, packet.frame, DROP_UNRESOLVED);
	}
	stop_timer(node, neighbour);
	table_remove(&node->router->neighbours, neighbour);
}

/* A static route may take part of a subnet elsewhere, so not every neighbour is direct. */
static void follow_vlan(struct neighbour *neighbour, const struct vlan *vlan)
{
	enum ip_family family = ip_family_of(neighbour->key);
	const struct route *route = route_lookup(vlan->tables[family], family, &neighbour->key);

	neighbour_set_vlan(neighbour, vlan);
	neighbour->direct_in = route->kind == ROUTE_CONNECTED ? vlan_table_id(vlan, family) : 0;
}

/* It is static if the configuration says so, and otherwise stale, without a MAC address. */
static struct neighbour *add(struct node *node, const struct vlan *vlan, struct ip_address address)
{
	const struct neighbour_config *given = network_find_neighbour(node->network, address);
	struct neighbour *neighbour = table_victim(&node->router->neighbours);

	if (neighbour) {
		forget(node, neighbour);
		node->status.neighbour_evictions++;
	}
	neighbour = table_add(&node->router->neighbours, neighbour_key(address, vlan->id));
	neighbour->state = NEIGHBOUR_STALE;
	follow_vlan(neighbour, vlan);
	if (given) {
		neighbour->mac = given->mac;
		enter(node, neighbour, NEIGHBOUR_STATIC);
	}
	return neighbour;
}

static void ask(struct node *node, struct neighbour *neighbour, enum neighbour_state state)
{
	enter(node, neighbour, state);
	node->status.neighbour_requests++;
	gateway_send(node,
		     discovery_make_request(node, node_vlan(node, neighbour->vlan),
					    neighbour_address(neighbour),
					    state == NEIGHBOUR_PROBE ? &neighbour->mac : NULL));
}

struct neighbour *neighbour_resolve(struct node *node, struct port *in, struct rte_mbuf *frame,
				    const struct vlan *vlan, struct ip_address address)
{
	struct neighbour *neighbour =
		table_find(&node->router->neighbours, neighbour_key(address, vlan->id));

	if (!neighbour && network_find_neighbour(node->network, address))
		return add(node, vlan, address);
	if (!neighbour && !port_may(in, LIMIT_RESOLUTIONS)) {
		TRACE(node, frame, "port %s has had its share of next hops looked for",
		      in->status.name);
		port_drop(in, frame, DROP_RATE_LIMITED);
		return NULL;
	}
	if (!neighbour)
		ask(node, neighbour = add(node, vlan, address), NEIGHBOUR_INCOMPLETE);
	if (neighbour->state == NEIGHBOUR_INCOMPLETE) {
		TRACE(node, frame, "it waits until %s has answered in VLAN %u",
		      ip_text(address).text, vlan->id);
		hold_add(node, in, frame, neighbour);
		return NULL;
	}
	if (neighbour_state_at(neighbour, node->now_ns) == NEIGHBOUR_STALE)
		enter(node, neighbour, NEIGHBOUR_DELAY);
	return neighbour;
}

/* A spine, for one, only passes on what others have routed. */
static bool has_senders(const struct node *node)
{
	return node->has_hosts || node->status.ports > node->link_count;
}

/* Packets that were routed there would be taken for the fabric's own. */
static bool is_the_fabrics(const struct node *node, const struct vlan *vlan, struct mac mac)
{
	return mac_equal(mac, vlan->mac) || node_table_find_mac(node->config.node_table, mac);
}

/* RFC 4861, sections 7.2.3 and 7.2.5. As in Linux, only a request for the gateway adds an entry. */
bool neighbour_learn(struct node *node, const struct vlan *vlan, const struct discovery *message)
{
	if (!has_senders(node) || !vlan_has_neighbour(vlan, message->sender) ||
	    is_the_fabrics(node, vlan, message->mac))
		return false;

	bool is_for_gateway = vlan_is_gateway(vlan, message->target);
	struct neighbour *neighbour =
		table_find(&node->router->neighbours, neighbour_key(message->sender, vlan->id));

	if (!neighbour && message->is_request && is_for_gateway && message->has_mac)
		neighbour = add(node, vlan, message->sender);
	if (!neighbour || neighbour->state == NEIGHBOUR_STATIC)
		return false;

	bool differs = message->has_mac && !mac_equal(message->mac, neighbour->mac);

	if (neighbour->state == NEIGHBOUR_INCOMPLETE) {
		if (!message->has_mac)
			return false;
	} else if (differs && !message->overrides) {
		if (neighbour->state == NEIGHBOUR_REACHABLE)
			enter(node, neighbour, NEIGHBOUR_STALE);
		return false;
	}
	if (differs)
		neighbour->mac = message->mac;
	if (message->is_solicited && is_for_gateway)
		enter(node, neighbour, NEIGHBOUR_REACHABLE);
	else if (differs)
		enter(node, neighbour, NEIGHBOUR_STALE);
	hold_release(node, neighbour);
	return differs;
}

static void give_up(struct node *node, struct neighbour *neighbour)
{
	while (neighbour->held) {
		struct held_packet packet = hold_take(node, neighbour);

		TRACE(node, packet.frame, "%s has not answered",
		      ip_text(neighbour_address(neighbour)).text);
		icmp_refuse(node, packet.in, packet.frame, ERROR_NO_NEIGHBOUR, 0);
	}
	forget(node, neighbour);
}

void neighbours_expire(struct node *node)
{
	struct neighbour *first;

	while ((first = TAILQ_FIRST(&node->router->timers)) && first->due_ns <= node->now_ns) {
		if (first->state == NEIGHBOUR_DELAY && first->ticks < DELAY_TICKS)
			enter(node, first, NEIGHBOUR_DELAY);
		else if (first->state == NEIGHBOUR_DELAY)
			ask(node, first, NEIGHBOUR_PROBE);
		else if (first->ticks < REQUESTS_MAX)
			ask(node, first, first->state);
		else
			give_up(node, first);
	}
}

void neighbours_flush(struct node *node, enum drop_reason reason)
{
	hold_drop(node, NULL, reason);
	TABLE_FOREACH(neighbour, &node->router->neighbours)
		forget(node, neighbour);
}

static bool still_holds(const struct node *node, const struct neighbour *neighbour)
{
	struct ip_address address = neighbour_address(neighbour);

	if (!node->network || !vlan_has_neighbour(node_vlan(node, neighbour->vlan), address))
		return false;

	const struct neighbour_config *given = network_find_neighbour(node->network, address);

	if (neighbour->state == NEIGHBOUR_STATIC)
		return given && mac_equal(given->mac, neighbour->mac);
	return !given;
}

void neighbours_follow_network(struct node *node)
{
	TABLE_FOREACH(neighbour, &node->router->neighbours) {
		hold_release(node, neighbour); /* to be routed anew */
		if (still_holds(node, neighbour))
			follow_vlan(neighbour, node_vlan(node, neighbour->vlan));
		else
			forget(node, neighbour);
	}
}

enum neighbour_state neighbour_state_at(const struct neighbour *neighbour, uint64_t now_ns)
{
	return neighbour->state == NEIGHBOUR_REACHABLE && now_ns >= neighbour->due_ns
		       ? NEIGHBOUR_STALE
		       : neighbour->state;
}
