/*
 * vhost:PATH: a vhost-user server, on which each connection is a device of its own.
 *
 * librte_vhost calls back on its own thread, and on the control thread while a socket is
 * unregistered; never twice at once for one connection. It may then hold a queue's lock, for which
 * the worker spins, so no callback waits for a lock that is held across a call to the worker.
 */

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_vhost.h>

#include "control/rpc/socket.h"
#include "switch/live/worker.h"

/* As the peer names them (virtio 1.2, section 5.1.2). */
enum {
	RECEIVE_QUEUE,
	TRANSMIT_QUEUE
};

/* One queue pair of plain frames. */
#define FEATURES_REFUSED \
	(1ULL << VIRTIO_NET_F_CSUM | 1ULL << VIRTIO_NET_F_GUEST_CSUM | 1ULL << VIRTIO_NET_F_GSO | \
	 1ULL << VIRTIO_NET_F_HOST_TSO4 | 1ULL << VIRTIO_NET_F_HOST_TSO6 | \
	 1ULL << VIRTIO_NET_F_HOST_ECN | 1ULL << VIRTIO_NET_F_HOST_UFO | \
	 1ULL << VIRTIO_NET_F_GUEST_TSO4 | 1ULL << VIRTIO_NET_F_GUEST_TSO6 | \
	 1ULL << VIRTIO_NET_F_GUEST_ECN | 1ULL << VIRTIO_NET_F_GUEST_UFO | \
	 1ULL << VIRTIO_NET_F_MQ)

struct connection {
	struct device device;
	LIST_ENTRY(connection) entry;
	int vid;
	unsigned number; /* in its name */
};

struct listener {
	LIST_ENTRY(listener) entry;
	const struct live_port *port;
};

/* The library's callbacks carry no context. */
static struct {
	pthread_mutex_t lock;
	LIST_HEAD(, listener) listeners;
	LIST_HEAD(, connection) connections;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int vid_of(const struct device *device)
{
	return CONTAINER_OF(device, struct connection, device)->vid;
}

static unsigned receive(struct device *device, struct rte_mbuf *frames[DEVICE_RECEIVE_MAX])
{
	return rte_vhost_dequeue_burst(vid_of(device), TRANSMIT_QUEUE, device->port->pool, frames,
				       FRAME_BURST);
}

static unsigned transmit(void *device, struct rte_mbuf **frames, unsigned count)
{
	unsigned taken = rte_vhost_enqueue_burst(vid_of(device), RECEIVE_QUEUE, frames, count);

	rte_pktmbuf_free_bulk(frames, taken);
	return taken;
}

static void ask_for_kicks(struct device *device, bool wanted)
{
	rte_vhost_enable_guest_notification(vid_of(device), TRANSMIT_QUEUE, wanted);
}

static const struct device_ops vhost_ops = {
	.wake = WAKE_KICK,
	.receive = receive,
	.transmit = transmit,
	.ask_for_kicks = ask_for_kicks,
};

static const struct live_port *find_port(int vid)
{
	const struct listener *listener;
	char path[PORT_SPEC_SIZE];

	if (rte_vhost_get_ifname(vid, path, sizeof(path)) != 0)
		return NULL;
	LIST_FOREACH(listener, &registry.listeners, entry) {
		if (strcmp(topology_port_target(&listener->port->config), path) == 0)
			return listener->port;
	}
	return NULL;
}

static bool is_taken(const struct live_port *port, unsigned number)
{
	const struct connection *other;

	LIST_FOREACH(other, &registry.connections, entry) {
		if (other->device.port == port && other->number == number)
			return true;
	}
	return false;
}

static struct connection *connection_create(int vid)
{
	struct connection *connection;
	const struct live_port *port;
	unsigned number = 1;

	pthread_mutex_lock(&registry.lock);
	port = find_port(vid);
	connection = port ? malloc(sizeof(*connection)) : NULL;
	if (connection) {
		while (is_taken(port, number))
			number++;
		*connection = (struct connection){
			{.ops = &vhost_ops, .port = port}, .vid = vid, .number = number};
		snprintf(connection->device.name, NAME_SIZE, "%.52s.%u", port->config.name, number);
		LIST_INSERT_HEAD(&registry.connections, connection, entry);
	}
	pthread_mutex_unlock(&registry.lock);
	return connection;
}

static struct connection *connection_find(int vid)
{
	struct connection *connection;

	pthread_mutex_lock(&registry.lock);
	LIST_FOREACH(connection, &registry.connections, entry) {
		if (connection->vid == vid)
			break;
	}
	pthread_mutex_unlock(&registry.lock);
	return connection;
}

static void connection_free(struct connection *connection)
{
	pthread_mutex_lock(&registry.lock);
	LIST_REMOVE(connection, entry);
	pthread_mutex_unlock(&registry.lock);
	free(connection);
}

/* The library owns the descriptor, and tells of a change before it closes it. */
static void watch_kicks(struct connection *connection, bool wanted)
{
	const struct live_port *port = connection->device.port;
	struct rte_vhost_vring ring;
	struct error err;

	if (rte_vhost_get_vhost_vring(connection->vid, TRANSMIT_QUEUE, &ring) != 0)
		return;
	worker_unwatch(port->worker, ring.kickfd);
	if (wanted && !worker_watch(port->worker, ring.kickfd, &connection->device, &err))
		port_warn(port, "a peer cannot wake the switch: %s", err.text);
}

static int on_new_device(int vid)
{
	struct connection *connection = connection_create(vid);
	struct error err;

	if (!connection)
		return -1;
	rte_vhost_enable_guest_notification(vid, RECEIVE_QUEUE, false);
	rte_vhost_enable_guest_notification(vid, TRANSMIT_QUEUE, false);
	if (!device_attach(&connection->device, &err)) {
		port_warn(connection->device.port, "refused a peer: %s", err.text);
		connection_free(connection);
		return -1;
	}
	watch_kicks(connection, true);
	return 0;
}

static int on_queue_state(int vid, uint16_t queue, int enabled)
{
	struct connection *connection = connection_find(vid);

	if (connection && queue == TRANSMIT_QUEUE)
		watch_kicks(connection, enabled);
	return 0;
}

static void on_destroy_device(int vid)
{
	struct connection *connection = connection_find(vid);

	if (!connection)
		return;
	watch_kicks(connection, false);
	device_detach(&connection->device);
	connection_free(connection);
}

static const struct rte_vhost_device_ops callbacks = {
	.new_device = on_new_device,
	.destroy_device = on_destroy_device,
	.vring_state_changed = on_queue_state,
};

static bool start_driver(const char *path, uint64_t flags)
{
	if (rte_vhost_driver_register(path, flags) != 0)
		return false;
	if (rte_vhost_driver_disable_features(path, FEATURES_REFUSED) == 0 &&
	    rte_vhost_driver_callback_register(path, &callbacks) == 0 &&
	    rte_vhost_driver_start(path) == 0)
		return true;
	rte_vhost_driver_unregister(path);
	return false;
}

/*
 * The library's thread notices a new listener only when its poll of a second ends, but a new
 * client wakes it. So be our own client for a moment, under another name for the same socket.
 */
static bool wake_library(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	char alias[32];
	bool woken;

	if (fd < 0)
		return false;
	snprintf(alias, sizeof(alias), "/proc/self/fd/%d", fd);
	woken = start_driver(alias, RTE_VHOST_USER_CLIENT | RTE_VHOST_USER_NO_RECONNECT);
	if (woken)
		rte_vhost_driver_unregister(alias);
	close(fd);
	return woken;
}

/* The library does not say why it cannot bind, and then unlinks the path. So try it first. */
static bool check_path(const char *path, struct error *err)
{
	int fd = rpc_listen(path, err);

	if (fd < 0)
		return false;
	close(fd);
	unlink(path);
	return true;
}

static bool start_server(const char *path, struct error *err)
{
	mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
	bool started = start_driver(path, 0);

	umask(mask);
	return started ||
	       error_set(err, "the vhost library cannot listen; the daemon's log says why");
}

static void listener_free(struct listener *listener)
{
	pthread_mutex_lock(&registry.lock);
	LIST_REMOVE(listener, entry);
	pthread_mutex_unlock(&registry.lock);
	free(listener);
}

bool vhost_port_open(struct live_port *port, struct error *err)
{
	const char *path = topology_port_target(&port->config);
	struct listener *listener = malloc(sizeof(*listener));

	if (!listener)
		return error_set(err, "out of memory");
	listener->port = port;
	pthread_mutex_lock(&registry.lock);
	LIST_INSERT_HEAD(&registry.listeners, listener, entry);
	pthread_mutex_unlock(&registry.lock);
	if (!check_path(path, err) || !start_server(path, err)) {
		listener_free(listener);
		return false;
	}
	if (!wake_library(path))
		port_warn(port, "the first peer may have to wait a second");
	port->driver = listener;
	return true;
}

void vhost_port_close(struct live_port *port)
{
	rte_vhost_driver_unregister(topology_port_target(&port->config));
	listener_free(port->driver);
}
