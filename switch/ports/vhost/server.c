/*
 * vhost:PATH: a vhost-user server on the control thread's loop. Each connection is a device.
 *
 * librte_vhost holds 1,024 sockets and connections in a process, and a lab needs many more. Nor can
 * it tell a peer why it is refused, or a frame that will never fit from a ring that is full.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/rpc/socket.h"
#include "control/topology/port.h"
#include "switch/ports/vhost/backend.h"

/* Enough for a whole handshake. Then the loop's other events run. */
#define MESSAGES_AT_ONCE 32
#define ACCEPT_PAUSE_US 100000

struct server {
	struct live_port *port;
	struct event *listener, *pause;
	LIST_HEAD(, connection) connections;
	struct error refusal; /* the last that was logged, since a peer may try again and again */
};

struct connection {
	struct vhost_backend backend;
	struct server *server;
	struct event *readable;
	struct vhost_message message;
	LIST_ENTRY(connection) entry;
};

static void refuse(struct server *server, int socket, const char *cause)
{
	vhost_reply(socket, VHOST_USER_REFUSAL, cause, strlen(cause));
	if (strcmp(cause, server->refusal.text) == 0)
		return;
	error_format(&server->refusal, "%s", cause);
	port_warn(server->port, "refused a peer: %s", cause);
}

/* `cause` is NULL unless the peer is at fault, or is refused. */
static void connection_close(struct connection *connection, const char *cause)
{
	const char *fault = vhost_backend_close(&connection->backend);
	int socket = connection->backend.net.socket;

	if (fault || cause)
		refuse(connection->server, socket, fault ? fault : cause);
	vhost_message_clear(&connection->message);
	event_free(connection->readable);
	close(socket);
	LIST_REMOVE(connection, entry);
	free(connection);
}

static void on_readable(evutil_socket_t socket, UNUSED short what, void *argument)
{
	struct connection *connection = argument;
	struct vhost_message *message = &connection->message;
	struct error err;

	for (unsigned i = 0; i < MESSAGES_AT_ONCE; i++) {
		enum vhost_reading reading = vhost_message_read(message, socket, &err);

		if (reading == VHOST_MESSAGE_PARTIAL)
			return;
		if (reading != VHOST_MESSAGE_WHOLE ||
		    !vhost_backend_handle(&connection->backend, message, &err)) {
			connection_close(connection,
					 reading == VHOST_MESSAGE_END ? NULL : err.text);
			return;
		}
		vhost_message_clear(message);
	}
}

static bool connection_open(struct server *server, int socket, struct error *err)
{
	struct connection *connection =
		aligned_alloc(alignof(struct connection), sizeof(*connection));
	struct event *readable = event_new(server->port->loop, socket, EV_READ | EV_PERSIST,
					   on_readable, connection);

	if (!connection || !readable || event_add(readable, NULL) != 0) {
		error_format(err, "sumwired cannot watch the connection: %m");
		if (readable)
			event_free(readable);
		free(connection);
		return false;
	}
	*connection = (struct connection){.server = server, .readable = readable};
	vhost_backend_init(&connection->backend, server->port, socket);
	LIST_INSERT_HEAD(&server->connections, connection, entry);
	return true;
}

static void on_pause_end(UNUSED evutil_socket_t fd, UNUSED short what, void *argument)
{
	struct server *server = argument;

	event_add(server->listener, NULL);
}

static void on_listener(evutil_socket_t listener, UNUSED short what, void *argument)
{
	struct server *server = argument;
	int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct error err;

	if (socket < 0 && errno != EAGAIN) {
		/* The peer stays in the backlog, and the loop would spin. */
		event_del(server->listener);
		evtimer_add(server->pause, &((struct timeval){0, ACCEPT_PAUSE_US}));
	} else if (socket >= 0 && !(vhost_check_descriptor(socket, &err) &&
				    connection_open(server, socket, &err))) {
		refuse(server, socket, err.text);
		close(socket);
	}
}

/* Unlinks the path first, so that no peer that reconnects is left in the backlog. */
static void server_free(struct server *server, int listener)
{
	struct connection *next;

	unlink(topology_port_target(&server->port->config));
	for (struct connection *each = LIST_FIRST(&server->connections); each; each = next) {
		next = LIST_NEXT(each, entry);
		connection_close(each, NULL);
	}
	if (server->listener)
		event_free(server->listener);
	if (server->pause)
		event_free(server->pause);
	close(listener);
	free(server);
}

static bool vhost_port_open(struct live_port *port, struct error *err)
{
	struct server *server = calloc(1, sizeof(*server));
	int listener;

	if (!server)
		return error_set(err, "out of memory");
	listener = rpc_listen(topology_port_target(&port->config), err);
	if (listener < 0) {
		free(server);
		return false;
	}
	server->port = port;
	server->listener =
		event_new(port->loop, listener, EV_READ | EV_PERSIST, on_listener, server);
	server->pause = evtimer_new(port->loop, on_pause_end, server);
	if (!server->listener || !server->pause || event_add(server->listener, NULL) != 0) {
		error_format(err, "cannot watch its socket: %m");
		server_free(server, listener);
		return false;
	}
	port->driver = server;
	return true;
}

static void vhost_port_close(struct live_port *port)
{
	struct server *server = port->driver;

	server_free(server, event_get_fd(server->listener));
}

const struct port_type vhost_port_type = {
	.open = vhost_port_open,
	.close = vhost_port_close,
	.describe = vhost_backend_describe,
};
