/* The kernel netdev: one UDP socket on the interface that the user named. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/units.h"
#include "reduce/libsumwire/descriptor.h"
#include "reduce/libsumwire/netdev/netdev.h"
#include "reduce/wire/message.h"

#define BATCH 16
#define RECEIVE_BATCHES_MAX 64 /* so that a flood cannot keep us from sending */
#define SOCKET_BUFFER_BYTES (8 << 20)

struct batch {
	struct mmsghdr messages[BATCH];
	struct iovec parts[BATCH];
	struct sockaddr_in peers[BATCH];
	uint8_t datagrams[BATCH][WIRE_MTU_MAX];
};

struct udp {
	struct netdev base;
	char interface[IFNAMSIZ];
	int socket;
	struct in_addr address; /* that the socket is bound to; zero until the interface has one */
	int send_errno;         /* of the last flush, or 0 */
	unsigned queued;        /* in `out` */
	struct batch in, out;
	_Alignas(
		struct cmsghdr) char services[BATCH][CMSG_SPACE(sizeof(int))]; /* of `in`: IP_TOS */
};

static struct udp *udp_of(struct netdev *netdev)
{
	return CONTAINER_OF(netdev, struct udp, base);
}

static struct sockaddr_in socket_address(uint32_t ip, uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(ip)}};
}

static bool ask(const struct udp *udp, unsigned long question, struct ifreq *request)
{
	*request = (struct ifreq){0};
	memcpy(request->ifr_name, udp->interface, IFNAMSIZ);
	return ioctl(udp->socket, question, request) == 0;
}

static bool set_option(const struct udp *udp, int level, int option, int value)
{
	return setsockopt(udp->socket, level, option, &value, sizeof(value)) == 0;
}

/*
 * Ties the socket to the interface that has the name now, which may have been made anew. The first
 * address that it has stays ours, since the manager and the other ranks know us by that.
 */
static bool follow_interface(struct udp *udp)
{
	struct ip_mreqn where = {0};
	struct sockaddr_in local;
	struct ifreq request;

	if (!ask(udp, SIOCGIFINDEX, &request))
		return false;
	where.imr_ifindex = request.ifr_ifindex;
	/* A fabric is one segment: every rank is on this link, whatever the routes say. */
	if (setsockopt(udp->socket, IPPROTO_IP, IP_MULTICAST_IF, &where, sizeof(where)) < 0 ||
	    !set_option(udp, IPPROTO_IP, IP_UNICAST_IF, htonl(where.imr_ifindex)))
		return false;
	if (udp->address.s_addr)
		return true;
	if (!ask(udp, SIOCGIFADDR, &request))
		return false;
	memcpy(&local, &request.ifr_addr, sizeof(local));
	local.sin_port = 0;
	if (bind(udp->socket, (struct sockaddr *)&local, sizeof(local)) < 0)
		return false;
	udp->address = local.sin_addr;
	return true;
}

static bool is_congestion(int error)
{
	return error == EAGAIN || error == ENOBUFS || error == ENOMEM;
}

/* Returns the last error that was not a full queue, or 0. Such an error may be one datagram's. */
static int send_queued(struct udp *udp)
{
	int error = 0;

	for (unsigned done = 0; done < udp->queued;) {
		int sent = sendmmsg(udp->socket, udp->out.messages + done, udp->queued - done, 0);

		if (sent < 0 && is_congestion(errno))
			break;
		if (sent < 0)
			error = errno;
		done += MAX(sent, 1);
	}
	return error;
}

/*
 * What the kernel refuses is lost as it would be on the wire, and repaired in the same way. No
 * error is final: carrier, address, MTU, firewall and the interface itself may all be back in time.
 */
static void udp_flush(struct netdev *netdev)
{
	struct udp *udp = udp_of(netdev);

	if (!udp->queued)
		return;
	if ((udp->send_errno || !udp->address.s_addr) && !follow_interface(udp))
		udp->send_errno = errno;
	else
		udp->send_errno = send_queued(udp);
	udp->queued = 0;
}

static void *udp_claim(void *netdev)
{
	struct udp *udp = udp_of(netdev);

	return netdev_burst_is_over(netdev) ? NULL : udp->out.datagrams[udp->queued];
}

static void udp_send(void *netdev, const struct wire_endpoint *to, size_t length)
{
	struct udp *udp = udp_of(netdev);

	netdev_count_sent(netdev, length);
	udp->out.peers[udp->queued] = socket_address(to->ip, to->udp_port);
	udp->out.parts[udp->queued].iov_len = length;
	if (++udp->queued == BATCH)
		udp_flush(netdev);
}

static unsigned marks_of(const struct msghdr *message)
{
	const struct cmsghdr *service = CMSG_FIRSTHDR(message);

	return service && IPTOS_ECN(*CMSG_DATA(service)) == IPTOS_ECN_CE ? WIRE_MARK_CONGESTED : 0;
}

static bool is_ours(const struct batch *in, int i)
{
	return !(in->messages[i].msg_hdr.msg_flags & MSG_TRUNC) &&
	       (in->peers[i].sin_port == htons(WIRE_UDP_PORT) ||
		wire_is_peer(in->datagrams[i], in->messages[i].msg_len));
}

static void udp_receive(struct netdev *netdev, netdev_deliver *deliver, void *context)
{
	struct udp *udp = udp_of(netdev);
	struct batch *in = &udp->in;
	int count = BATCH;

	for (unsigned round = 0; round < RECEIVE_BATCHES_MAX && count == BATCH; round++) {
		count = recvmmsg(udp->socket, in->messages, BATCH, 0, NULL);
		for (int i = 0; i < count; i++) {
			struct msghdr *message = &in->messages[i].msg_hdr;
			const struct wire_endpoint from = {ntohl(in->peers[i].sin_addr.s_addr),
							   .udp_port =
								   ntohs(in->peers[i].sin_port)};

			if (is_ours(in, i))
				deliver(context, in->datagrams[i], in->messages[i].msg_len,
					marks_of(message), &from);
			message->msg_controllen = sizeof(udp->services[i]);
		}
	}
}

/* A socket is readable for as long as it holds a datagram, so these two have nothing to do. */
static bool udp_arm(struct netdev *netdev UNUSED)
{
	return true;
}

static void udp_polled(struct netdev *netdev UNUSED, const struct pollfd fds[NETDEV_FDS] UNUSED)
{
}

static bool has_address(const struct udp *udp)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all) != 0)
		return true;
	for (const struct ifaddrs *each = all; each && !found; each = each->ifa_next)
		found = each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
			strcmp(each->ifa_name, udp->interface) == 0 &&
			((const struct sockaddr_in *)each->ifa_addr)->sin_addr.s_addr ==
				udp->address.s_addr;
	freeifaddrs(all);
	return found;
}

/* A missing carrier fails no send, so this looks at the interface and not only at errors. */
static bool check_interface(const struct udp *udp, struct error *err)
{
	struct ifreq request;

	if (!ask(udp, SIOCGIFFLAGS, &request))
		return error_set(err, "it is gone; it was deleted, or sumwired has ended");
	if (!(request.ifr_flags & IFF_UP))
		return error_set(err, "it is down; `ip link set %s up`", udp->interface);
	if (!(request.ifr_flags & IFF_RUNNING))
		return error_set(err, "it has no carrier; its link is down, or sumwired has ended");
	if (!ask(udp, SIOCGIFADDR, &request))
		return error_set(err, "it has no IPv4 address; add one with `ip address add`");
	if (udp->address.s_addr && !has_address(udp))
		return error_set(err, "it has lost the address %s; add that again",
				 ipv4_text(ntohl(udp->address.s_addr)).text);
	if (ask(udp, SIOCGIFMTU, &request) && request.ifr_mtu < udp->base.mtu)
		return error_set(err, "its MTU has fallen from %u to %d; raise it again",
				 udp->base.mtu, request.ifr_mtu);
	errno = udp->send_errno;
	return !errno ||
	       error_set(err, "cannot send on it: %m; check the host's routes and firewall");
}

static bool udp_diagnose(struct netdev *netdev, uint64_t waited_ns, struct error *why)
{
	const struct udp *udp = udp_of(netdev);

	if (check_interface(udp, why))
		return false;
	error_prepend(why, "interface %s did not work within %s", udp->interface,
		      units_duration(waited_ns).text);
	return true;
}

static void udp_close(struct netdev *netdev)
{
	struct udp *udp = udp_of(netdev);

	descriptor_close(&udp->socket);
	free(udp);
}

static const struct netdev_ops udp_ops = {
	.name = "udp",
	.flush = udp_flush,
	.receive = udp_receive,
	.arm = udp_arm,
	.polled = udp_polled,
	.diagnose = udp_diagnose,
	.close = udp_close,
};

static void batch_init(struct batch *batch)
{
	for (unsigned i = 0; i < BATCH; i++) {
		batch->parts[i] = (struct iovec){batch->datagrams[i], sizeof(batch->datagrams[i])};
		batch->messages[i].msg_hdr = (struct msghdr){
			.msg_name = &batch->peers[i],
			.msg_namelen = sizeof(batch->peers[i]),
			.msg_iov = &batch->parts[i],
			.msg_iovlen = 1,
		};
	}
}

static bool take_mtu(struct udp *udp, struct error *err)
{
	struct ifreq request;

	if (!ask(udp, SIOCGIFMTU, &request))
		return error_set(err, "%m; check SUMWIRE_IFACE");
	if (request.ifr_mtu < WIRE_MTU_MIN)
		return error_set(err, "its MTU is %d; raise it to %d or more", request.ifr_mtu,
				 WIRE_MTU_MIN);
	udp->base.mtu = MIN(request.ifr_mtu, WIRE_MTU_MAX);
	return true;
}

static void take_prefix(struct udp *udp)
{
	struct sockaddr_in mask;
	struct ifreq request;

	if (!ask(udp, SIOCGIFNETMASK, &request))
		return;
	memcpy(&mask, &request.ifr_netmask, sizeof(mask));
	udp->base.prefix_bits = __builtin_popcount(mask.sin_addr.s_addr);
}

/* Without CAP_NET_ADMIN the kernel cuts these to net.core.rmem_max and wmem_max. */
static void grow_buffers(struct udp *udp)
{
	int granted = 0;
	socklen_t size = sizeof(granted);

	if (!set_option(udp, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_BYTES))
		set_option(udp, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
	if (!set_option(udp, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_BYTES))
		set_option(udp, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
	getsockopt(udp->socket, SOL_SOCKET, SO_RCVBUF, &granted, &size);
	udp->base.rx_capacity = granted / 2 / udp->base.mtu; /* half is for the kernel's overhead */
}

static bool start(struct udp *udp, const char *interface, struct error *err)
{
	udp->socket = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (udp->socket < 0)
		return descriptor_failed("a socket", err);
	if (!memccpy(udp->interface, interface, '\0', IFNAMSIZ))
		return error_set(err, "a name has at most %d bytes; check SUMWIRE_IFACE",
				 IFNAMSIZ - 1);
	if (!take_mtu(udp, err))
		return false;
	if (!set_option(udp, SOL_SOCKET, SO_DONTROUTE, 1) ||
	    !set_option(udp, IPPROTO_IP, IP_MULTICAST_LOOP, 0) ||
	    !set_option(udp, IPPROTO_IP, IP_TOS, WIRE_DSCP << 2 | IPTOS_ECN_ECT0) ||
	    !set_option(udp, IPPROTO_IP, IP_RECVTOS, 1) ||
	    !set_option(udp, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO))
		return error_set(err, "cannot set up a socket: %m");
	take_prefix(udp);
	grow_buffers(udp);
	return true;
}

struct netdev *udp_netdev_open(const char *interface, struct error *err)
{
	struct udp *udp = calloc(1, sizeof(*udp));

	if (!udp) {
		error_format(err, "out of memory");
		return NULL;
	}
	if (!start(udp, interface, err)) {
		error_prepend(err, "interface %.40s", interface);
		udp_close(&udp->base);
		return NULL;
	}
	batch_init(&udp->in);
	batch_init(&udp->out);
	for (unsigned i = 0; i < BATCH; i++) {
		udp->in.messages[i].msg_hdr.msg_control = udp->services[i];
		udp->in.messages[i].msg_hdr.msg_controllen = sizeof(udp->services[i]);
	}
	udp->base.ops = &udp_ops;
	udp->base.io =
		(struct datagram_io){.claim = udp_claim, .send = udp_send, .context = &udp->base};
	udp->base.fds[0] = (struct pollfd){.fd = udp->socket, .events = POLLIN};
	udp->base.fds[1] = (struct pollfd){.fd = -1};
	return &udp->base;
}
