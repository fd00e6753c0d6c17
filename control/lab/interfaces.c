#include "control/lab/interfaces.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/if_addr.h>
#include <linux/if_tun.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>

/* A tap drops what its queue cannot hold. This holds the largest windows of several trees. */
#define TAP_QUEUE_FRAMES 4096

/* One interface, and libnl's status. After a failure, each further step does nothing. */
struct interface {
	struct nl_sock *netlink;
	const char *name;
	int index, status;
};

static struct interface interface_open(const char *name)
{
	struct interface interface = {nl_socket_alloc(), name, (int)if_nametoindex(name),
				      -NLE_NOMEM};

	if (interface.netlink)
		interface.status =
			interface.index ? nl_connect(interface.netlink, NETLINK_ROUTE) : -NLE_NODEV;
	return interface;
}

static bool interface_close(struct interface *interface, struct error *err)
{
	nl_socket_free(interface->netlink);
	return interface->status >= 0 ||
	       error_set(err, "setting up %s: %s", interface->name, nl_geterror(interface->status));
}

struct nl_addr *lab_address_create(struct ip_address address)
{
	uint32_t four = htonl(ip_to_ipv4(address));

	return ip_family_of(address) == IP_V4 ? nl_addr_build(AF_INET, &four, sizeof(four))
					      : nl_addr_build(AF_INET6, &address, sizeof(address));
}

static struct nl_addr *prefix_create(struct ip_prefix prefix)
{
	struct nl_addr *made = lab_address_create(prefix.address);

	if (made)
		nl_addr_set_prefixlen(made, prefix.bits);
	return made;
}

/* Without `addressing` it keeps its defaults. Setting its MAC address empties its neighbour cache.
 */
static void link_up(struct interface *interface, const struct lab_addressing *addressing)
{
	struct mac mac =
		mac_from_ipv4(addressing ? ip_to_ipv4(addressing->addresses[IP_V4].address) : 0);
	struct nl_addr *address = nl_addr_build(AF_LLC, mac.bytes, sizeof(mac.bytes));
	struct rtnl_link *link = rtnl_link_alloc();

	if (!link || !address)
		interface->status = -NLE_NOMEM;
	if (interface->status >= 0) {
		rtnl_link_set_ifindex(link, interface->index);
		rtnl_link_set_flags(link, IFF_UP);
		if (addressing) {
			rtnl_link_set_addr(link, address);
			rtnl_link_set_mtu(link, addressing->mtu);
			rtnl_link_set_txqlen(link, TAP_QUEUE_FRAMES);
		}
		interface->status = rtnl_link_add(interface->netlink, link, 0);
	}
	rtnl_link_put(link);
	nl_addr_put(address);
}

/* A removal cannot fail: the host's user may have been first. */
static void address_set(struct interface *interface, struct ip_prefix prefix, bool is_wanted)
{
	/* A /31 and a /32 have none (RFC 3021). */
	struct nl_addr *broadcast = lab_address_create(ip_from_ipv4(
		prefix.bits < 31 ? ip_to_ipv4(prefix.address) | UINT32_MAX >> prefix.bits : 0));
	struct nl_addr *local = prefix_create(prefix);
	struct rtnl_addr *address = rtnl_addr_alloc();

	if (!address || !local || !broadcast)
		interface->status = -NLE_NOMEM;
	if (interface->status >= 0 && ip_is_set(prefix.address)) {
		rtnl_addr_set_ifindex(address, interface->index);
		rtnl_addr_set_local(address, local);
		if (ip_family_of(prefix.address) == IP_V4)
			rtnl_addr_set_broadcast(address, broadcast);
		else
			rtnl_addr_set_flags(address, IFA_F_NODAD);
		if (is_wanted)
			interface->status =
				rtnl_addr_add(interface->netlink, address, NLM_F_REPLACE);
		else
			rtnl_addr_delete(interface->netlink, address, 0);
	}
	rtnl_addr_put(address);
	nl_addr_put(broadcast);
	nl_addr_put(local);
}

static void route_set(struct interface *interface, const struct lab_route *given, bool is_wanted)
{
	struct nl_addr *to = prefix_create(given->to), *via = lab_address_create(given->via);
	struct rtnl_route *route = rtnl_route_alloc();
	struct rtnl_nexthop *hop = route && to && via ? rtnl_route_nh_alloc() : NULL;

	if (hop) {
		rtnl_route_nh_set_ifindex(hop, interface->index);
		if (ip_is_set(given->via))
			rtnl_route_nh_set_gateway(hop, via);
		rtnl_route_add_nexthop(route, hop);
		rtnl_route_set_dst(route, to);
	} else {
		interface->status = -NLE_NOMEM;
	}
	if (interface->status >= 0 && is_wanted)
		interface->status = rtnl_route_add(interface->netlink, route, NLM_F_REPLACE);
	else if (interface->status >= 0)
		rtnl_route_delete(interface->netlink, route, 0);
	rtnl_route_put(route);
	nl_addr_put(via);
	nl_addr_put(to);
}

static bool has_route(const struct lab_addressing *addressing, const struct lab_route *route)
{
	for (unsigned i = 0; i < addressing->route_count; i++)
		if (memcmp(&addressing->routes[i], route, sizeof(*route)) == 0)
			return true;
	return false;
}

/* The kernel drops routes along with an address, so all that stay are set again. */
bool lab_tap_update(const struct lab_addressing *before, const struct lab_addressing *after,
		    struct error *err)
{
	struct interface tap = interface_open(LAB_IFACE);

	link_up(&tap, after);
	for (unsigned i = 0; i < before->route_count; i++)
		if (!has_route(after, &before->routes[i]))
			route_set(&tap, &before->routes[i], false);
	for (enum ip_family family = IP_V4; family < IP_FAMILY_COUNT; family++) {
		if (ip_prefix_compare(before->addresses[family], after->addresses[family]) != 0)
			address_set(&tap, before->addresses[family], false);
		address_set(&tap, after->addresses[family], true);
	}
	for (unsigned i = 0; i < after->route_count; i++)
		route_set(&tap, &after->routes[i], true);
	return interface_close(&tap, err);
}

bool lab_loopback_up(struct error *err)
{
	struct interface loopback = interface_open("lo");

	link_up(&loopback, NULL);
	return interface_close(&loopback, err);
}

int lab_tap_create(const struct lab_addressing *addressing, struct error *err)
{
	static const struct lab_addressing nothing;
	struct ifreq request = {.ifr_name = LAB_IFACE,
				.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0) {
		error_format(err, "/dev/net/tun: %m");
		return -1;
	}
	if (ioctl(fd, TUNSETIFF, &request) != 0)
		error_format(err, "creating " LAB_IFACE ": %m");
	else if (lab_tap_update(&nothing, addressing, err))
		return fd;
	close(fd);
	return -1;
}
