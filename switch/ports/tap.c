#include "switch/ports/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "control/topology/port.h"
#include "switch/ports/interface_stats.h"
#include "switch/ports/kernel.h"
#include "switch/ports/tap_store.h"

#define TAP_OFFLOADS (TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN)

/* It may have been renamed and moved. A plain user is not told where it is, nor can move it. */
static bool read_losses(int fd, struct interface_losses *losses)
{
	int namespace = ioctl(fd, TUNGETDEVNETNS);
	struct ifreq request;
	bool is_read = ioctl(fd, TUNGETIFF, &request) == 0 &&
		       interface_read_losses(namespace, request.ifr_name, losses);

	if (namespace >= 0)
		close(namespace);
	return is_read;
}

/* Only a full queue drops, so a tap that is empty and has not been read has no new drops. */
static void tap_port_count_drops(struct live_port *port)
{
	struct kernel_device *tap = port->driver;
	bool has_frames = poll(&(struct pollfd){tap->fd, POLLIN, 0}, 1, 0) > 0;
	struct interface_losses losses;

	if ((atomic_exchange(&tap->was_read, false) || has_frames) && read_losses(tap->fd, &losses))
		device_follow_counter(&tap->device, DROP_DEVICE_OVERRUN, &tap->lost,
				      losses.tx_dropped);
}

void tap_port_set_carrier(struct live_port *port, bool has_carrier)
{
	const struct kernel_device *tap = port->driver;

	ioctl(tap->fd, TUNSETCARRIER, &(int){has_carrier});
}

/* What a persistent tap has dropped before it was ours. */
static uint64_t earlier_drops(int fd)
{
	struct interface_losses losses = {0};
	struct ifreq request;

	if (ioctl(fd, TUNGETIFF, &request) == 0 && request.ifr_flags & IFF_PERSIST)
		read_losses(fd, &losses);
	return losses.tx_dropped;
}

bool tap_port_adopt(struct live_port *port, int fd, struct error *err)
{
	int header_bytes = sizeof(struct virtio_net_hdr);

	if (ioctl(fd, TUNSETVNETHDRSZ, &header_bytes) != 0 ||
	    ioctl(fd, TUNSETOFFLOAD, TAP_OFFLOADS) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
		error_format(err, "cannot turn the tap's offloads on: %m");
		close(fd);
		return false;
	}
	return kernel_port_open(port, KERNEL_TAP, fd, earlier_drops(fd), err);
}

static bool claim(int fd, struct ifreq *request, struct error *err)
{
	request->ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
	if (ioctl(fd, TUNSETIFF, request) == 0)
		return true;
	switch (errno) {
	case EPERM:
		return error_set(err, "making a tap needs CAP_NET_ADMIN; run as root or under "
				      "`unshare -Urn`, or name a tap that you own");
	case EBUSY:
		return error_set(err, "another program has this tap open; choose another name");
	case EINVAL:
		return error_set(err,
				 "the name is not valid, or its interface is not a tap of one "
				 "queue; choose another, or use iface:%s",
				 request->ifr_name);
	default:
		return error_set(err, "cannot make the tap: %m");
	}
}

static bool bring_up(struct ifreq *request, uint16_t mtu, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool done;

	request->ifr_mtu = mtu;
	done = ioctl(fd, SIOCSIFMTU, request) == 0 && ioctl(fd, SIOCGIFFLAGS, request) == 0;
	request->ifr_flags |= IFF_UP;
	done = done && ioctl(fd, SIOCSIFFLAGS, request) == 0;
	if (!done)
		error_format(err, "cannot bring the tap up with MTU %u: %m", mtu);
	close(fd);
	return done;
}

/* A tap that we make ends with its port. One that was there stays as its owner set it up. */
static bool tap_port_open(struct live_port *port, struct error *err)
{
	const char *name = topology_port_target(&port->config);
	bool existed = if_nametoindex(name) != 0;
	struct ifreq request = {0};
	int fd;

	if (port->is_tunnel && !kernel_port_check_mtu(port, err))
		return false;
	fd = port->taps ? tap_store_open(port->taps, name) : -1;
	if (fd >= 0)
		return tap_port_adopt(port, fd, err);
	fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return error_set(err, "cannot open /dev/net/tun: %m; load the tun module, or give "
				      "the container this device");
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (!claim(fd, &request, err) || (!existed && !bring_up(&request, port->mtu, err)) ||
	    (port->taps && !tap_store_add(port->taps, name, fd, existed, err))) {
		close(fd);
		return false;
	}
	return tap_port_adopt(port, fd, err);
}

static void tap_describe(struct device *device, struct device_info *info)
{
	*info = (struct device_info){
		.driver = "tun",
		.errors.rx_missed = CONTAINER_OF(device, struct kernel_device, device)->lost,
	};
}

const struct port_type tap_port_type = {
	.open = tap_port_open,
	.close = kernel_port_close,
	.count_drops = tap_port_count_drops,
	.describe = tap_describe,
};
