/*
 * iface:NAME, on a packet socket (packet(7)). DPDK's af_packet driver would lose the state of
 * offloads, cut long frames and never sleep. Nothing about the interface outlasts the socket.
 */

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "control/topology/port.h"
#include "switch/ports/carrier.h"
#include "switch/ports/interface_stats.h"
#include "switch/ports/kernel.h"

/* What comes in at a few Gb/s while the worker is off the CPU. The kernel doubles it. */
#define SOCKET_BUFFER_BYTES (8 << 20)

static bool find_interface(const struct live_port *port, int fd, int *index, struct error *err)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s",
		 topology_port_target(&port->config));
	if (ioctl(fd, SIOCGIFINDEX, &request) != 0)
		return error_set(err, "there is no such interface in the daemon's network "
				      "namespace; `ip link` lists them, and tap:NAME makes one");
	*index = request.ifr_ifindex;
	if (ioctl(fd, SIOCGIFHWADDR, &request) != 0 || request.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return error_set(err, "the interface is not Ethernet; use a veth or a NIC");
	if (ioctl(fd, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP))
		port_warn(port, "its interface is down; `ip link set %s up`", request.ifr_name);
	return true;
}

static bool set_option(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value)) == 0;
}

/* Only the machine's root may go beyond net.core.rmem_max and wmem_max. */
static void enlarge_buffers(const struct live_port *port, int fd)
{
	int bytes = 0;
	socklen_t size = sizeof(bytes);

	if (!set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_BYTES))
		set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
	if (!set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_BYTES))
		set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
	if (getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &size) == 0 &&
	    bytes < SOCKET_BUFFER_BYTES)
		port_warn(port,
			  "its socket holds only %d KB, so bursts may end as device_overrun; "
			  "`sysctl net.core.rmem_max=%d`",
			  bytes / 1024, SOCKET_BUFFER_BYTES);
}

/* Binding comes last, so that no frame is queued without its header and tag. */
static bool listen_to(int fd, int index, struct error *err)
{
	struct packet_mreq everything = {.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = rte_cpu_to_be_16(ETH_P_ALL),
		.sll_ifindex = index,
	};

	if (!set_option(fd, SOL_PACKET, PACKET_VNET_HDR, 1) ||
	    !set_option(fd, SOL_PACKET, PACKET_AUXDATA, 1) ||
	    !set_option(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) ||
	    setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything, sizeof(everything)) !=
		    0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return error_set(err, "cannot set up a packet socket on the interface: %m");
	return true;
}

/* By the index that the socket is bound to: the name may have changed, or be another's now. */
static bool name_interface(int fd, struct ifreq *request)
{
	struct sockaddr_ll bound = {0};
	socklen_t size = sizeof(bound);

	getsockname(fd, (struct sockaddr *)&bound, &size);
	*request = (struct ifreq){.ifr_ifindex = bound.sll_ifindex};
	return ioctl(fd, SIOCGIFNAME, request) == 0;
}

/* What the NIC had no room for, or `otherwise`. */
static uint64_t count_missed(int fd, uint64_t otherwise)
{
	struct interface_losses losses = {.rx_missed = otherwise};
	struct ifreq request;

	if (name_interface(fd, &request))
		interface_read_losses(-1, request.ifr_name, &losses);
	return losses.rx_missed;
}

static void iface_port_count_drops(struct live_port *port)
{
	struct kernel_device *iface = port->driver;
	struct tpacket_stats since_last = {0};
	socklen_t size = sizeof(since_last);

	getsockopt(iface->fd, SOL_PACKET, PACKET_STATISTICS, &since_last, &size);
	device_count_drops(&iface->device, DROP_DEVICE_OVERRUN, since_last.tp_drops);
	if (atomic_exchange(&iface->was_read, false))
		device_follow_counter(&iface->device, DROP_DEVICE_OVERRUN, &iface->lost,
				      count_missed(iface->fd, iface->lost));
}

/* For a socket whose interface has gone: takes one that has the port's name now. */
static void listen_again(struct live_port *port)
{
	struct kernel_device *iface = port->driver;
	struct error ignored;
	int index;

	if (!iface->is_gone)
		port_warn(port, "its interface has gone; the port waits for one of that name");
	device_set_gone(&iface->device);
	iface->is_gone = !find_interface(port, iface->fd, &index, &ignored) ||
			 !listen_to(iface->fd, index, &ignored);
	iface->lost = count_missed(iface->fd, 0);
}

static bool iface_port_has_carrier(struct live_port *port)
{
	const struct kernel_device *iface = port->driver;
	struct ifreq request;

	if (!name_interface(iface->fd, &request))
		listen_again(port);
	return name_interface(iface->fd, &request) &&
	       ioctl(iface->fd, SIOCGIFFLAGS, &request) == 0 && request.ifr_flags & IFF_RUNNING;
}

static bool iface_port_open(struct live_port *port, struct error *err)
{
	int fd, index;

	if (port->is_tunnel && !kernel_port_check_mtu(port, err))
		return false;
	fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 && errno == EPERM)
		return error_set(err, "a packet socket needs CAP_NET_RAW; run as root, or make the "
				      "interface and run the daemon under `unshare -Urn`");
	if (fd < 0)
		return error_set(err, "cannot open a packet socket: %m");
	if (!find_interface(port, fd, &index, err) || !listen_to(fd, index, err)) {
		close(fd);
		return false;
	}
	enlarge_buffers(port, fd);
	return kernel_port_open(port, KERNEL_PACKET_SOCKET, fd, count_missed(fd, 0), err);
}

static bool ask_ethtool(int fd, struct ifreq request, void *command)
{
	request.ifr_data = command;
	return ioctl(fd, SIOCETHTOOL, &request) == 0;
}

static void iface_describe(struct device *device, struct device_info *info)
{
	const struct kernel_device *iface = CONTAINER_OF(device, struct kernel_device, device);
	struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
	struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
	struct interface_losses losses;
	struct ifreq request;

	if (!name_interface(iface->fd, &request))
		return;
	if (ask_ethtool(iface->fd, request, &driver))
		text_format(info->driver, sizeof(info->driver), "%s", driver.driver);
	if (!device->no_carrier && ask_ethtool(iface->fd, request, &link) &&
	    link.speed_hi != UINT16_MAX) /* SPEED_UNKNOWN */
		info->speed_bps = ((uint64_t)link.speed_hi << 16 | link.speed) * 1000000;
	if (interface_read_losses(-1, request.ifr_name, &losses))
		info->errors = (struct device_errors){.rx_missed = losses.rx_missed,
						      .rx_errors = losses.rx_errors,
						      .tx_errors = losses.tx_errors};
}

const struct port_type iface_port_type = {
	.open = iface_port_open,
	.close = kernel_port_close,
	.has_carrier = iface_port_has_carrier,
	.watch_carrier = carrier_listen,
	.count_drops = iface_port_count_drops,
	.describe = iface_describe,
};
