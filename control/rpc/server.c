/*
 * A connection does one thing per turn of the loop, and is not read while it has an answer to
 * take. So a client costs at most one message and one answer of memory, and delays no other.
 */
#include "control/rpc/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/rpc/socket.h"

struct connection {
	TAILQ_ENTRY(connection) entry;
	struct rpc_server *server;
	struct event *event;
	int fd;
	bool ended;    /* the client will send no more */
	bool skipping; /* the rest of a line that was too long */
	struct rpc_batch batch;
	void (*release)(void *context); /* NULL unless it holds a lease */
	void *lease;
	void (*take)(void *context, int fd); /* NULL unless it is to be handed over */
	void *taker;
	struct rpc_deferred *deferred;
	bool is_deferred;  /* not polled until rpc_deferred_finish */
	int passed_fd;     /* goes with the next bytes, unless it is -1 */
	unsigned unread_s; /* counted in timeouts, so that a stopped daemon adds at most one */
	char *answer;
	size_t answer_bytes, sent_bytes, input_bytes;
	char input[RPC_MESSAGE_MAX_BYTES + 1]; /* with the newline */
};

struct rpc_server {
	struct event_base *loop;
	struct event *listener, *resume;
	int fd;
	char *path;
	struct stat file;
	struct rpc_dispatcher dispatcher;
	TAILQ_HEAD(, connection) connections; /* the one that has been quiet longest is first */
	unsigned connection_count;
	struct connection *caller; /* while a method runs */
};

static void on_connection(evutil_socket_t fd, short what, void *argument);

static void release_deferred(struct connection *connection)
{
	if (connection->deferred)
		connection->deferred->release(connection->deferred);
	connection->deferred = NULL;
}

static void connection_close(struct connection *connection)
{
	TAILQ_REMOVE(&connection->server->connections, connection, entry);
	connection->server->connection_count--;
	if (connection->event)
		event_free(connection->event);
	if (connection->release)
		connection->release(connection->lease);
	release_deferred(connection);
	if (connection->take && !connection->answer)
		connection->take(connection->taker, connection->fd);
	else
		close(connection->fd);
	json_decref(connection->batch.requests);
	free(connection->answer);
	free(connection);
}

/* Says why the connection is about to end, if the socket has room for that. */
static void refuse(int fd, const char *reason)
{
	char *line = rpc_error_line(RPC_REFUSED, reason);

	if (line)
		send(fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
}

static bool connection_send(struct connection *connection)
{
	ssize_t sent =
		rpc_send(connection->fd, connection->answer + connection->sent_bytes,
			 connection->answer_bytes - connection->sent_bytes, connection->passed_fd);

	if (sent < 0)
		return errno == EAGAIN;
	connection->passed_fd = -1;
	connection->sent_bytes += sent;
	if (connection->sent_bytes == connection->answer_bytes) {
		free(connection->answer);
		connection->answer = NULL;
		connection->sent_bytes = 0;
	}
	return true;
}

static bool connection_receive(struct connection *connection)
{
	ssize_t received = recv(connection->fd, connection->input + connection->input_bytes,
				sizeof(connection->input) - connection->input_bytes, 0);

	if (received < 0)
		return errno == EAGAIN;
	connection->input_bytes += received;
	connection->ended = received == 0;
	return true;
}

/* The length of the first line with its newline, or of all the input if no newline can follow. */
static size_t line_bytes(const struct connection *connection)
{
	const char *end = memchr(connection->input, '\n', connection->input_bytes);

	if (end)
		return end - connection->input + 1;
	if (connection->ended || connection->input_bytes == sizeof(connection->input))
		return connection->input_bytes;
	return 0;
}

static char *answer_line(struct connection *connection)
{
	const char *line = connection->input;
	size_t bytes = line_bytes(connection);
	bool cut = bytes == sizeof(connection->input) && line[bytes - 1] != '\n';
	bool blank = line[0] == '\n' || (bytes == 2 && memcmp(line, "\r\n", 2) == 0);
	char *answer = NULL;

	_Static_assert(RPC_MESSAGE_MAX_BYTES == 65536, "the message below");
	if (cut && !connection->skipping)
		answer = rpc_error_line(RPC_INVALID_REQUEST,
					"a message may have at most 65536 bytes");
	else if (!blank && !connection->skipping)
		answer = rpc_dispatch(&connection->server->dispatcher, line, bytes,
				      &connection->batch);
	if (connection->is_deferred)
		return answer;
	connection->skipping = cut;
	connection->input_bytes -= bytes;
	memmove(connection->input, line + bytes, connection->input_bytes);
	return answer;
}

static bool has_request(const struct connection *connection)
{
	return connection->batch.requests || line_bytes(connection) > 0;
}

static void connection_answer(struct connection *connection)
{
	const struct rpc_batch before = connection->batch;

	connection->server->caller = connection;
	if (connection->batch.requests)
		connection->answer =
			rpc_dispatch_next(&connection->server->dispatcher, &connection->batch);
	else
		connection->answer = answer_line(connection);
	if (connection->is_deferred) {
		free(connection->answer);
		connection->answer = NULL;
		connection->batch = before;
	} else {
		release_deferred(connection);
	}
	connection->answer_bytes = connection->answer ? strlen(connection->answer) : 0;
}

static bool connection_step(struct connection *connection, short what)
{
	if (what == EV_TIMEOUT)
		return ++connection->unread_s < RPC_UNREAD_MAX_S;
	connection->unread_s = 0;
	TAILQ_REMOVE(&connection->server->connections, connection, entry);
	TAILQ_INSERT_TAIL(&connection->server->connections, connection, entry);
	if ((what & EV_READ) && !connection_receive(connection))
		return false;
	if (!connection->answer && has_request(connection))
		connection_answer(connection);
	return !connection->answer || connection_send(connection);
}

/* A buffered request waits for the socket to be writable, which lets other connections run. */
static bool connection_wait(struct connection *connection)
{
	static const struct timeval second = {.tv_sec = 1};
	bool has_work = connection->answer || has_request(connection);

	if (connection->is_deferred)
		return true;
	if ((!has_work && connection->ended) || (connection->take && !connection->answer))
		return false;
	event_assign(connection->event, connection->server->loop, connection->fd,
		     has_work ? EV_WRITE : EV_READ, on_connection, connection);
	return event_add(connection->event, has_work ? &second : NULL) == 0;
}

static void on_connection(evutil_socket_t fd UNUSED, short what, void *argument)
{
	struct connection *connection = argument;

	connection->is_deferred = false;
	if (!connection_step(connection, what) || !connection_wait(connection))
		connection_close(connection);
}

static void connection_open(struct rpc_server *server, int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		close(fd);
		return;
	}
	connection->server = server;
	connection->fd = fd;
	connection->passed_fd = -1;
	TAILQ_INSERT_TAIL(&server->connections, connection, entry);
	server->connection_count++;
	connection->event = event_new(server->loop, fd, EV_READ, on_connection, connection);
	if (!connection->event || !connection_wait(connection))
		connection_close(connection);
}

/* Both ids are as this process's user namespace maps them. */
static bool peer_is_owner(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* Idle clients must not lock the owner out. */
static void evict_idlest(struct rpc_server *server)
{
	struct connection *idlest = TAILQ_FIRST(&server->connections);

	while (idlest->release && TAILQ_NEXT(idlest, entry))
		idlest = TAILQ_NEXT(idlest, entry);
	if (!idlest->answer && !idlest->batch.requests)
		refuse(idlest->fd, "the daemon has too many connections, and this one has been "
				   "quiet longest; connect again");
	connection_close(idlest);
}

static void on_resume(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct rpc_server *server = argument;

	event_add(server->listener, NULL);
}

static void on_listener(evutil_socket_t listener, short what UNUSED, void *argument)
{
	static const struct timeval pause = {.tv_usec = 100000};
	struct rpc_server *server = argument;
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		/* Out of descriptors, the socket stays readable and the loop would spin. */
		event_del(server->listener);
		evtimer_add(server->resume, &pause);
	} else if (!peer_is_owner(fd)) {
		refuse(fd, "only the user who started the daemon may control it");
		close(fd);
	} else {
		if (server->connection_count == RPC_CONNECTIONS_MAX)
			evict_idlest(server);
		connection_open(server, fd);
	}
}

static bool server_start(struct rpc_server *server, const char *path, struct error *err)
{
	server->fd = rpc_listen(path, err);
	if (server->fd < 0)
		return false;
	server->path = realpath(path, NULL);
	server->listener =
		event_new(server->loop, server->fd, EV_READ | EV_PERSIST, on_listener, server);
	server->resume = evtimer_new(server->loop, on_resume, server);
	if (!server->path || lstat(server->path, &server->file) < 0 || !server->listener ||
	    !server->resume || event_add(server->listener, NULL) < 0)
		return error_set(err, "cannot serve %s: %m", path);
	return true;
}

struct rpc_server *rpc_server_create(struct event_base *loop, const char *path, struct error *err)
{
	struct rpc_server *server = calloc(1, sizeof(*server));

	if (!server) {
		error_format(err, "cannot serve %s: %m", path);
		return NULL;
	}
	server->loop = loop;
	TAILQ_INIT(&server->connections);
	if (server_start(server, path, err))
		return server;
	rpc_server_destroy(server);
	return NULL;
}

bool rpc_server_add(struct rpc_server *server, const struct rpc_method *methods, void *context,
		    struct error *err)
{
	return rpc_dispatcher_add(&server->dispatcher, methods, context, err);
}

bool rpc_server_lease(struct rpc_server *server, int fd, void (*release)(void *context),
		      void *context, struct error *err)
{
	struct connection *caller = server->caller;

	if (caller->release)
		return error_set(err, "this connection has started one already; open another");
	caller->passed_fd = fd;
	caller->release = release;
	caller->lease = context;
	return true;
}

void rpc_server_hand_over(struct rpc_server *server, void (*take)(void *context, int fd),
			  void *context)
{
	server->caller->take = take;
	server->caller->taker = context;
}

struct rpc_dispatcher *rpc_server_dispatcher(struct rpc_server *server)
{
	return &server->dispatcher;
}

void rpc_server_defer(struct rpc_server *server, struct rpc_deferred *deferred)
{
	release_deferred(server->caller);
	deferred->connection = server->caller;
	server->caller->deferred = deferred;
	server->caller->is_deferred = true;
}

void rpc_deferred_finish(struct rpc_deferred *deferred)
{
	event_active(deferred->connection->event, EV_WRITE, 0);
}

struct rpc_deferred *rpc_server_deferred(const struct rpc_server *server)
{
	return server->caller->deferred;
}

/* The path may since have been given to another file. */
static void remove_own_socket(const struct rpc_server *server)
{
	struct stat file;

	if (server->path && lstat(server->path, &file) == 0 && file.st_dev == server->file.st_dev &&
	    file.st_ino == server->file.st_ino)
		unlink(server->path);
}

void rpc_server_destroy(struct rpc_server *server)
{
	if (!server)
		return;
	for (struct connection *next, *c = TAILQ_FIRST(&server->connections); c; c = next) {
		next = TAILQ_NEXT(c, entry);
		connection_close(c);
	}
	if (server->listener)
		event_free(server->listener);
	if (server->resume)
		event_free(server->resume);
	remove_own_socket(server);
	if (server->fd >= 0)
		close(server->fd);
	free(server->path);
	free(server);
}
