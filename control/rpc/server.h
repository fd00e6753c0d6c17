/*
 * JSON-RPC 2.0 on a unix socket that only its owner can use, one message a line
 * (docs/control.md). It runs on the thread of the event loop that it is given.
 */
#pragma once

#include <event2/event.h>
#include <jansson.h>

#include "base/error.h"

struct rpc_method {
	const char *name;
	/* `params` is an object, and borrowed. Returns a new reference, or NULL with `err` set. */
	json_t *(*call)(void *context, json_t *params, struct error *err);
};

struct rpc_server;

/* Takes over a socket file that nobody listens on, and refuses one that is in use. */
struct rpc_server *rpc_server_create(struct event_base *loop, const char *path, struct error *err);
/* `methods` ends with a NULL name, and must outlive the server. */
bool rpc_server_add(struct rpc_server *server, const struct rpc_method *methods, void *context,
		    struct error *err);
/* Removes the socket file too. */
void rpc_server_destroy(struct rpc_server *server);
