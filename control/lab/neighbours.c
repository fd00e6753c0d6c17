#include "control/lab/neighbours.h"

#include <net/if.h>

#include <linux/neighbour.h>
#include <netlink/route/neighbour.h>

#include "control/lab/interfaces.h"

/*
 * This many hosts fill under a quarter of the table, so spare them the empty entries in `ip neigh`.
 */
#define UNRESERVED_HOSTS_MAX 16

/*
 * An entry that is marked as learned elsewhere does not count against gc_thresh3. It has no address
 * yet, so ARP fills and checks it like any other. Returns libnl's status.
 */
static int entry_add(struct nl_sock *netlink, int index, struct ip_address ip)
{
	struct nl_addr *address = lab_address_create(ip);
	struct rtnl_neigh *entry = rtnl_neigh_alloc();
	int status = -NLE_NOMEM;

	if (address && entry) {
		rtnl_neigh_set_ifindex(entry, index);
		rtnl_neigh_set_dst(entry, address);
		rtnl_neigh_set_state(entry, NUD_NONE);
		rtnl_neigh_set_flags(entry, NTF_EXT_LEARNED);
		status = rtnl_neigh_add(netlink, entry, NLM_F_CREATE);
	}
	rtnl_neigh_put(entry);
	nl_addr_put(address);
	return status;
}

bool lab_neighbours_reserve(const struct topology *topology, uint32_t node, struct error *err)
{
	if (topology->node_count - topology->switch_count <= UNRESERVED_HOSTS_MAX)
		return true;

	struct nl_sock *netlink = nl_socket_alloc();
	int index = if_nametoindex(LAB_IFACE);
	int status = netlink ? nl_connect(netlink, NETLINK_ROUTE) : -NLE_NOMEM;

	for (uint32_t i = topology->switch_count; status >= 0 && i < topology->node_count; i++) {
		const struct topology_node *other = &topology->nodes[i];

		if (i == node)
			continue;
		status = entry_add(netlink, index, ip_from_ipv4(other->ip));
		if (status >= 0 && ip_is_set(other->ip6) &&
		    other->vlans.untagged == topology->nodes[node].vlans.untagged)
			status = entry_add(netlink, index, other->ip6);
	}
	nl_socket_free(netlink);
	return status >= 0 || error_set(err, "adding neighbour entries: %s", nl_geterror(status));
}
