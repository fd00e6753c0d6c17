/*
 * JSON-RPC 2.0 without its transport: a message in, its answer out. The dispatcher borrows the
 * method tables, and the caller frees the texts. One thread at a time.
 */
#pragma once

#include "control/rpc/method.h"

#define RPC_TABLES_MAX 24

/* Section 5.1 of the specification. */
enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_FAILED = -32000,  /* the method ran and failed */
	RPC_REFUSED = -32001, /* the server is ending the connection */
};

/* Is called in place of each method, with parameters that have been checked. */
typedef json_t *rpc_interceptor(void *context, const char *method, json_t *params,
				struct error *err);

/* Zeroed, it has no methods. */
struct rpc_dispatcher {
	struct {
		const struct rpc_method *methods;
		void *context;
	} tables[RPC_TABLES_MAX];
	size_t table_count;
	rpc_interceptor *intercept; /* may be NULL */
	void *interceptor;
	/* May be NULL. Is called after each method, and may add to a result that is not NULL. */
	void (*after)(void *observer, const char *method, json_t *result);
	void *observer;
};

/* `methods` ends with a NULL name, and must outlive the dispatcher. */
bool rpc_dispatcher_add(struct rpc_dispatcher *dispatcher, const struct rpc_method *methods,
			void *context, struct error *err);

/* A batch is answered a request at a time, so that it costs no more than single requests do. */
struct rpc_batch {
	json_t *requests; /* owned; NULL unless some are left */
	size_t next;
	bool answered;
};

/* The answer as a line, or NULL if there is none. A batch is only put into `batch`. */
char *rpc_dispatch(const struct rpc_dispatcher *dispatcher, const char *message, size_t length,
		   struct rpc_batch *batch);
/* Carries out the batch's next request. Returns what that adds to the line, or NULL. */
char *rpc_dispatch_next(const struct rpc_dispatcher *dispatcher, struct rpc_batch *batch);

/* Calls the method itself, past any interceptor and with no check of the parameters. */
json_t *rpc_dispatch_directly(const struct rpc_dispatcher *dispatcher, const char *name,
			      json_t *params, struct error *err);

/* An error that answers no request in particular. */
char *rpc_error_line(enum rpc_code code, const char *message);
