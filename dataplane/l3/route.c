#include "dataplane/l3/route.h"

#include "dataplane/l3/rewrite.h"
#include "dataplane/l3/slow_path.h"

/* The sum of a right header is a multiple of 0xffff, which one multiplication tests. */
static __rte_always_inline bool has_plain_header(const struct ipv4_header *ip)
{
	const struct ON_WIRE {
		uint32_t each[sizeof(*ip) / sizeof(uint32_t)];
	} *words = (const void *)ip;
	uint64_t sum = (uint64_t)words->each[0] + words->each[1] + words->each[2] + words->each[3] +
		       words->each[4];

	return ip->version_length == IPV4_NO_OPTIONS && sum % 0xffff == 0;
}

static __rte_always_inline bool is_ordinary(const struct rte_mbuf *frame, enum ip_family family,
					    uint32_t frame_bytes_max)
{
	return frame->pkt_len <= frame_bytes_max &&
	       offload_may_write(frame, sizeof(struct eth_header) + packet_bytes(frame, family)) &&
	       packet_ttl(frame, family) > 1 &&
	       (family == IP_V6 || has_plain_header(packet_header(frame)));
}

static __rte_always_inline struct neighbour *find_router(const struct node *node,
							 const struct vlan *from,
							 const struct rte_mbuf *frame,
							 enum ip_family family)
{
	struct ip_address to = packet_destination(frame, family);
	const struct route *route = route_lookup(from->tables[family], family, &to);

	if (route->kind != ROUTE_STATIC)
		return NULL;
	route = route_choose_way(route, frame);
	TRACE(node, frame, "it takes the route to %s", ip_prefix_text(route->to).text);
	return table_find(&node->router->neighbours, neighbour_key(route->via, route->vlan));
}

/* The neighbour cache is looked up first, as a table of host routes. */
static __rte_always_inline struct neighbour *find_next_hop(const struct node *node,
							   const struct vlan *from,
							   const struct rte_mbuf *frame,
							   enum ip_family family)
{
	if (unlikely(source_may_be_martian(from, frame, family)))
		return NULL;

	struct neighbour *next_hop =
		table_find(&node->router->neighbours, packet_destination(frame, family));

	if (!next_hop || next_hop->direct_in != vlan_table_id(from, family))
		next_hop = find_router(node, from, frame, family);
	if (!next_hop || !neighbour_is_ready(next_hop, node->now_ns))
		return NULL;
	rte_prefetch0(&node->fdb->entries[next_hop->fdb_hint]);
	return next_hop;
}

static __rte_always_inline bool have_same_addresses(const struct rte_mbuf *frame,
						    const void *addresses, enum ip_family family)
{
	return memcmp(packet_addresses(frame, family), addresses,
		      2 * (size_t)ip_address_bytes(family)) == 0;
}

/*
 * Rewrites the ordinary packets at the start that go to the first one's next hop, and returns them.
 * If another next hop ends the run, it sets `following` to that.
 */
static __rte_always_inline struct batch take_run(const struct node *node, struct batch batch,
						 const struct vlan *from, enum ip_family family,
						 const struct neighbour *next_hop, bool is_rank,
						 struct neighbour **following)
{
	struct batch run = {.frames = batch.frames};
	struct rte_mbuf *frame = batch.frames[0];

	while (is_ordinary(frame, family, sizeof(struct eth_header) + next_hop->mtu)) {
		const void *addresses = packet_addresses(frame, family);

		run.bytes += frame->pkt_len;
		rewrite_apply(next_hop, frame, family);
		if (++run.count == batch.count)
			break;
		frame = batch.frames[run.count];
		if (is_rank || have_same_addresses(frame, addresses, family))
			continue;

		struct neighbour *found = find_next_hop(node, from, frame, family);

		if (found != next_hop) {
			*following = found;
			break;
		}
	}
	return run;
}

static __rte_always_inline void route_batch(struct node *node, struct port *in, struct batch batch,
					    const struct vlan *from, enum ip_family family,
					    bool is_rank, struct neighbour *rank)
{
	struct neighbour *following = NULL;

	do {
		struct neighbour *next_hop =
			is_rank ? rank : following ?: find_next_hop(node, from, batch.frames[0], family);
		struct batch run = {0};

		following = NULL;
		if (likely(next_hop))
			run = take_run(node, batch, from, family, next_hop, is_rank, &following);
		if (likely(run.count))
			rewrite_send(node, in, run, from, next_hop, is_rank);
		else
			route_slowly(node, in, batch.frames[run.count++], from, rank);
		batch.frames += run.count;
		batch.count -= run.count;
	} while (batch.count);
}

void route_ipv4(struct node *node, struct port *in, struct batch batch, const struct vlan *from)
{
	route_batch(node, in, batch, from, IP_V4, false, NULL);
}

void route_ipv6(struct node *node, struct port *in, struct batch batch, const struct vlan *from)
{
	route_batch(node, in, batch, from, IP_V6, false, NULL);
}

void route_to_rank(struct node *node, struct port *in, struct batch batch, const struct vlan *from,
		   struct neighbour *rank)
{
	route_batch(node, in, batch, from, IP_V4, true, rank);
}
