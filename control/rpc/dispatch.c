#include "control/rpc/dispatch.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/name.h"

json_t *rpc_error_response(json_t *id, enum rpc_code code, const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* It may quote the client, cut in the middle of a character. */
	text_sanitize(text);
	return json_pack("{s:s, s:O?, s:{s:i, s:s}}", "jsonrpc", "2.0", "id", id, "error", "code",
			 code, "message", text);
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

static json_t *call_method(const struct rpc_dispatcher *dispatcher, json_t *id, const char *name,
			   json_t *params)
{
	void *context;
	const struct rpc_method *method = find_method(dispatcher, name, &context);
	struct error err;
	json_t *result;

	if (!method)
		return rpc_error_response(id, RPC_METHOD_NOT_FOUND,
					  "this daemon has no method \"%.64s\"", name);
	if (!rpc_check_params(method, params, &err))
		return rpc_error_response(id, RPC_INVALID_PARAMS, "%s", err.text);
	result = method->call(context, params, &err);
	if (!result)
		return rpc_error_response(id, RPC_FAILED, "%s", err.text);
	return json_pack("{s:s, s:O?, s:o}", "jsonrpc", "2.0", "id", id, "result", result);
}

static json_t *answer_request(const struct rpc_dispatcher *dispatcher, json_t *request)
{
	json_t *id = json_object_get(request, "id");
	json_t *params = NULL, *response;
	const char *version, *name;
	json_error_t cause;

	if (id && !json_is_string(id) && !json_is_number(id) && !json_is_null(id))
		return rpc_error_response(NULL, RPC_INVALID_REQUEST,
					  "\"id\" must be a string or a number");
	if (json_unpack_ex(request, &cause, JSON_STRICT, "{s:s, s:s, s?o, s?o}", "jsonrpc",
			   &version, "method", &name, "params", &params, "id", &id) < 0)
		return rpc_error_response(id, RPC_INVALID_REQUEST, "not a JSON-RPC request: %s",
					  cause.text);
	if (strcmp(version, "2.0") != 0)
		return rpc_error_response(id, RPC_INVALID_REQUEST, "\"jsonrpc\" must be \"2.0\"");

	params = params ? json_incref(params) : json_object();
	response = call_method(dispatcher, id, name, params);
	json_decref(params);
	if (id)
		return response;
	json_decref(response);
	return NULL;
}

static json_t *answer_batch(const struct rpc_dispatcher *dispatcher, json_t *batch)
{
	json_t *responses, *request;
	size_t i;

	if (json_array_size(batch) == 0 || json_array_size(batch) > RPC_BATCH_MAX)
		return rpc_error_response(NULL, RPC_INVALID_REQUEST,
					  "a batch holds 1 to %d requests, not %zu", RPC_BATCH_MAX,
					  json_array_size(batch));
	responses = json_array();
	json_array_foreach(batch, i, request) {
		json_t *response = answer_request(dispatcher, request);

		if (response)
			json_array_append_new(responses, response);
	}
	if (json_array_size(responses) > 0)
		return responses;
	json_decref(responses);
	return NULL;
}

json_t *rpc_dispatch(const struct rpc_dispatcher *dispatcher, const char *message, size_t length)
{
	json_error_t cause;
	json_t *value =
		json_loadb(message, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &cause);
	json_t *answer;

	if (!value)
		return rpc_error_response(NULL, RPC_PARSE_ERROR, "not JSON, at byte %d: %s",
					  cause.position, cause.text);
	answer = json_is_array(value) ? answer_batch(dispatcher, value)
				      : answer_request(dispatcher, value);
	json_decref(value);
	return answer;
}
