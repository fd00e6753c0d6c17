#include "control/rpc/dispatch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"

/* `id` is borrowed, and NULL where it is not known. */
PRINTF_LIKE(3, 4)
static json_t *error_response(json_t *id, enum rpc_code code, const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	text_sanitize(text);
	return json_pack("{s:s, s:O?, s:{s:i, s:s}}", "jsonrpc", "2.0", "id", id, "error", "code",
			 code, "message", text);
}

bool rpc_dispatcher_add(struct rpc_dispatcher *dispatcher, const struct rpc_method *methods,
			void *context, struct error *err)
{
	if (dispatcher->table_count == RPC_TABLES_MAX)
		return error_set(err, "a server holds at most %d tables of methods",
				 RPC_TABLES_MAX);
	dispatcher->tables[dispatcher->table_count].methods = methods;
	dispatcher->tables[dispatcher->table_count++].context = context;
	return true;
}

static const struct rpc_method *find_method(const struct rpc_dispatcher *dispatcher,
					    const char *name, void **context)
{
	for (size_t i = 0; i < dispatcher->table_count; i++) {
		*context = dispatcher->tables[i].context;
		for (const struct rpc_method *m = dispatcher->tables[i].methods; m->name; m++)
			if (strcmp(m->name, name) == 0)
				return m;
	}
	return NULL;
}

static json_t *run_method(const struct rpc_dispatcher *dispatcher, const struct rpc_method *method,
			  void *context, json_t *params, struct error *err)
{
	json_t *result = method->call(context, params, err);

	if (dispatcher->after)
		dispatcher->after(dispatcher->observer, method->name, result);
	return result;
}

json_t *rpc_dispatch_directly(const struct rpc_dispatcher *dispatcher, const char *name,
			      json_t *params, struct error *err)
{
	void *context;
	const struct rpc_method *method = find_method(dispatcher, name, &context);

	if (method)
		return run_method(dispatcher, method, context, params, err);
	error_format(err, "this daemon has no method \"%s\"", text_quote(name).text);
	return NULL;
}

static json_t *call_method(const struct rpc_dispatcher *dispatcher, json_t *id, const char *name,
			   json_t *params)
{
	void *context;
	const struct rpc_method *method = find_method(dispatcher, name, &context);
	struct error err;
	json_t *result;

	if (!method)
		return error_response(id, RPC_METHOD_NOT_FOUND,
				      "this daemon has no method \"%.64s\"", name);
	if (!rpc_check_params(method, params, &err))
		return error_response(id, RPC_INVALID_PARAMS, "%s", err.text);
	result = dispatcher->intercept
			 ? dispatcher->intercept(dispatcher->interceptor, name, params, &err)
			 : run_method(dispatcher, method, context, params, &err);
	if (!result)
		return error_response(id, RPC_FAILED, "%s", err.text);
	return json_pack("{s:s, s:O?, s:o}", "jsonrpc", "2.0", "id", id, "result", result);
}

static json_t *answer_request(const struct rpc_dispatcher *dispatcher, json_t *request)
{
	json_t *id = json_object_get(request, "id");
	json_t *params = NULL, *response;
	const char *version, *name;
	json_error_t cause;

	if (id && !json_is_string(id) && !json_is_number(id) && !json_is_null(id))
		return error_response(NULL, RPC_INVALID_REQUEST,
				      "\"id\" must be a string or a number");
	if (json_unpack_ex(request, &cause, JSON_STRICT, "{s:s, s:s, s?o, s?o}", "jsonrpc",
			   &version, "method", &name, "params", &params, "id", &id) < 0)
		return error_response(id, RPC_INVALID_REQUEST, "not a JSON-RPC request: %s",
				      cause.text);
	if (strcmp(version, "2.0") != 0)
		return error_response(id, RPC_INVALID_REQUEST, "\"jsonrpc\" must be \"2.0\"");

	params = params ? json_incref(params) : json_object();
	response = call_method(dispatcher, id, name, params);
	json_decref(params);
	if (id)
		return response;
	json_decref(response);
	return NULL;
}

/* Takes `response`, which may be NULL. */
static char *response_text(const char *before, json_t *response, const char *after)
{
	char *body = json_dumps(response, JSON_COMPACT | JSON_REAL_PRECISION(15));
	char *text;

	if (!body || asprintf(&text, "%s%s%s", before, body, after) < 0)
		text = NULL;
	free(body);
	json_decref(response);
	return text;
}

char *rpc_error_line(enum rpc_code code, const char *message)
{
	return response_text("", error_response(NULL, code, "%s", message), "\n");
}

char *rpc_dispatch(const struct rpc_dispatcher *dispatcher, const char *message, size_t length,
		   struct rpc_batch *batch)
{
	json_error_t cause;
	json_t *value =
		json_loadb(message, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &cause);
	json_t *response;

	if (json_array_size(value) > 0) {
		*batch = (struct rpc_batch){.requests = value};
		return NULL;
	}
	if (value)
		response = answer_request(dispatcher, value);
	else
		response = error_response(NULL, RPC_PARSE_ERROR, "not JSON, at byte %d: %s",
					  cause.position, cause.text);
	json_decref(value);
	return response_text("", response, "\n");
}

char *rpc_dispatch_next(const struct rpc_dispatcher *dispatcher, struct rpc_batch *batch)
{
	json_t *request = json_array_get(batch->requests, batch->next++);
	char *text;

	if (!request) {
		json_decref(batch->requests);
		batch->requests = NULL;
		return batch->answered ? strdup("]\n") : NULL;
	}
	text = response_text(batch->answered ? "," : "[", answer_request(dispatcher, request), "");
	batch->answered |= text != NULL;
	return text;
}
