/*
 * A control method and the parameters that it takes. The server checks a request against that list
 * before the call, so a method reads its parameters with no further look at their types.
 * Tables are static; parameters are borrowed. No state.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

enum rpc_type {
	RPC_TEXT,
	RPC_BOOL,
	RPC_TEXTS,      /* an array of strings */
	RPC_QUANTITY,   /* a string as people type it, or a number; read it with rpc_quantity */
	RPC_QUANTITIES, /* an array of those */
};

enum rpc_need {
	RPC_OPTIONAL,
	RPC_REQUIRED,
};

struct rpc_param {
	const char *name;
	enum rpc_type type;
	enum rpc_need need;
};

/* For rpc_method.params: RPC_PARAMS({"name", RPC_TEXT, RPC_REQUIRED}, ...). */
#define RPC_PARAMS(...) ((const struct rpc_param[]){__VA_ARGS__, {0}})
/* An optional one: RPC_OPTION("rate", QUANTITY). */
#define RPC_OPTION(name, type) \
	{ \
		name, RPC_##type, RPC_OPTIONAL \
	}

struct rpc_method {
	const char *name;
	/* `params` is an object, and borrowed. Returns a new reference, or NULL with `err` set. */
	json_t *(*call)(void *context, json_t *params, struct error *err);
	const struct rpc_param *params; /* ends with a NULL name; NULL if it takes none */
};

/* Refuses, by name, a parameter that is unknown, missing or of the wrong type. */
bool rpc_check_params(const struct rpc_method *method, json_t *params, struct error *err);

/* NULL if it was not given. */
static inline const char *rpc_text(const json_t *params, const char *name)
{
	return json_string_value(json_object_get(params, name));
}

static inline bool rpc_flag(const json_t *params, const char *name)
{
	return json_is_true(json_object_get(params, name));
}

/* These are 0 if it is null or absent. */
static inline json_int_t rpc_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline double rpc_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

struct rpc_quantity {
	char text[64];
};

/* A quantity as text for base/units.h. A number is taken to be in `unit`, such as "ns" or "". */
struct rpc_quantity rpc_quantity(const json_t *value, const char *unit);

/* Passes on a value that was just built, and sets `err` if it is NULL for lack of memory. */
json_t *rpc_result(json_t *value, struct error *err);
