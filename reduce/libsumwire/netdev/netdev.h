/*
 * A communicator's way to the switch: datagrams out and in, and descriptors to sleep on. Nothing
 * here blocks or fails once it is open: what cannot be sent is lost, as on a cable, for as long as
 * the cause lasts. The communicator owns it and calls it under its lock.
 */
#pragma once

#include <poll.h>

#include "reduce/transport/datagram_io.h"

#define NETDEV_FDS 2
#define NETDEV_HEADER_BYTES (WIRE_ETHERNET_BYTES + WIRE_IP_UDP_BYTES)
/* What a rank sends before it yields its CPU: 16 chunks. */
#define NETDEV_BURST_BYTES (16 * 8896)

struct netdev;

/* The datagram is valid until this returns. `marks` are enum wire_mark. */
typedef void netdev_deliver(void *context, const void *datagram, size_t length, unsigned marks,
			    const struct wire_endpoint *from);

struct netdev_ops {
	const char *name;
	/* What `io` has sent may wait for this. */
	void (*flush)(struct netdev *self);
	/* Delivers what has arrived. */
	void (*receive)(struct netdev *self, netdev_deliver *deliver, void *context);
	/*
	 * Makes `fds` signal what arrives until the next `receive`. False if something has arrived
	 * already that they will not signal.
	 */
	bool (*arm)(struct netdev *self);
	/* Takes the outcome of a poll on `fds`. */
	void (*polled)(struct netdev *self, const struct pollfd fds[NETDEV_FDS]);
	/* After a wait of `waited_ns` in vain: whether it is cut off from the switch, and why. */
	bool (*diagnose)(struct netdev *self, uint64_t waited_ns, struct error *why);
	/* Only frees and closes, so a forked child can drop its copy unnoticed. */
	void (*close)(struct netdev *self);
};

struct netdev {
	const struct netdev_ops *ops;
	struct datagram_io io;         /* its context is the netdev */
	struct pollfd fds[NETDEV_FDS]; /* -1 where unused */
	uint16_t mtu;
	uint8_t prefix_bits;  /* as in struct member_config */
	uint32_t rx_capacity; /* full frames */
	uint32_t
		rx_wanted; /* the owner's: how many of them to have room for, from the next flush */
	uint32_t inflight_bytes_max; /* as in struct member_config */
	unsigned burst_bytes;        /* sent since the owner last cleared it */
	uint64_t tx_frames, tx_bytes;
};

/* `claim` then fails. */
static inline bool netdev_burst_is_over(const struct netdev *netdev)
{
	return netdev->burst_bytes >= NETDEV_BURST_BYTES;
}

static inline void netdev_count_sent(struct netdev *netdev, size_t length)
{
	netdev->burst_bytes += length;
	netdev->tx_frames++;
	netdev->tx_bytes += NETDEV_HEADER_BYTES + length;
}

/* What the environment asks for. Exactly one of `vhost_path` and `interface` is set. */
struct netdev_config {
	const char *vhost_path, *interface;
	/* For vhost alone: an interface has its own. */
	struct wire_endpoint address;
	uint16_t mtu;
};

/* Reads the environment. `seed` is random, and gives the parts of the address that it lacks. */
bool netdev_configure(struct netdev_config *config, uint64_t seed, struct error *err);

struct netdev *vhost_netdev_open(const struct netdev_config *config, uint64_t deadline_ns,
				 struct error *err);
struct netdev *udp_netdev_open(const char *interface, struct error *err);
