/*
 * JSON-RPC 2.0 on a unix socket that only its owner can use, one message a line
 * (docs/control.md). It runs on the thread of the event loop that it is given.
 */
#pragma once

#include <event2/event.h>

#include "control/rpc/dispatch.h"

#define RPC_MESSAGE_MAX_BYTES 65536
#define RPC_CONNECTIONS_MAX 128
#define RPC_UNREAD_MAX_S 10 /* for a client to take more of its answer */

struct rpc_server;

/* Takes over a socket file that nobody listens on, and refuses one that is in use. */
struct rpc_server *rpc_server_create(struct event_base *loop, const char *path, struct error *err);
/* `methods` ends with a NULL name, and must outlive the server. */
bool rpc_server_add(struct rpc_server *server, const struct rpc_method *methods, void *context,
		    struct error *err);
/*
 * For a method that starts something which lasts as long as its caller stays. The answer carries a
 * copy of `fd`, which is borrowed until `release` is called, when the connection has ended.
 */
bool rpc_server_lease(struct rpc_server *server, int fd, void (*release)(void *context),
		      void *context, struct error *err);
/*
 * For a method that takes over its connection: once the answer is sent, `take` gets the descriptor.
 */
void rpc_server_hand_over(struct rpc_server *server, void (*take)(void *context, int fd),
			  void *context);

/* Its methods, to be intercepted or called directly. */
struct rpc_dispatcher *rpc_server_dispatcher(struct rpc_server *server);

/* A request whose answer is deferred. The method's own state embeds it. */
struct rpc_deferred {
	/* The request has been answered, or its caller has gone. */
	void (*release)(struct rpc_deferred *deferred);
	struct connection *connection; /* the server's */
};

/*
 * For a method that cannot answer yet. What it returns is dropped, and after rpc_deferred_finish it
 * is called again with the same parameters. Only then is rpc_server_deferred not NULL. It may
 * defer again, which releases the first.
 */
void rpc_server_defer(struct rpc_server *server, struct rpc_deferred *deferred);
void rpc_deferred_finish(struct rpc_deferred *deferred);
struct rpc_deferred *rpc_server_deferred(const struct rpc_server *server);

/* Removes the socket file too. */
void rpc_server_destroy(struct rpc_server *server);
