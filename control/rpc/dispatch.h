/*
 * JSON-RPC 2.0 without its transport: a message in, its answer out. The dispatcher borrows the
 * method tables. One thread at a time.
 */
#pragma once

#include "control/rpc/method.h"

#define RPC_BATCH_MAX 32
#define RPC_TABLES_MAX 16

/* Section 5.1 of the specification. */
enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_FAILED = -32000,  /* the method ran and said no */
	RPC_REFUSED = -32001, /* the server is ending the connection */
};

/* Zeroed, it has no methods. */
struct rpc_dispatcher {
	struct {
		const struct rpc_method *methods;
		void *context;
	} tables[RPC_TABLES_MAX];
	size_t table_count;
};

/* Returns the answer, or NULL if the message held only notifications. */
json_t *rpc_dispatch(const struct rpc_dispatcher *dispatcher, const char *message, size_t length);

/* An error response. `id` is borrowed, and NULL where it is not known. */
json_t *rpc_error_response(json_t *id, enum rpc_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);
