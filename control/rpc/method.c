#include "control/rpc/method.h"

#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {
	[RPC_TEXT] = "a string",
	[RPC_BOOL] = "true or false",
	[RPC_TEXTS] = "an array of strings",
	[RPC_QUANTITY] = "a number, or a short string such as \"10\"",
	[RPC_QUANTITIES] = "an array of numbers or strings",
};

static bool is_texts(const json_t *value, bool or_numbers)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!json_is_string(json_array_get(value, i)) &&
		    !(or_numbers && json_is_number(json_array_get(value, i))))
			return false;
	return json_is_array(value);
}

static bool has_type(const json_t *value, enum rpc_type type)
{
	switch (type) {
	case RPC_TEXT:
		return json_is_string(value);
	case RPC_BOOL:
		return json_is_boolean(value);
	case RPC_TEXTS:
	case RPC_QUANTITIES:
		return is_texts(value, type == RPC_QUANTITIES);
	case RPC_QUANTITY:
		return json_is_number(value) ||
		       (json_is_string(value) &&
			json_string_length(value) < sizeof(struct rpc_quantity));
	}
	return false;
}

static const struct rpc_param *find_param(const struct rpc_method *method, const char *name)
{
	for (const struct rpc_param *param = method->params; param && param->name; param++)
		if (strcmp(param->name, name) == 0)
			return param;
	return NULL;
}

bool rpc_check_params(const struct rpc_method *method, json_t *params, struct error *err)
{
	const struct rpc_param *param;
	const char *name;
	json_t *value;

	if (!json_is_object(params))
		return error_set(err, "%s: give the parameters by name, in an object",
				 method->name);
	json_object_foreach(params, name, value) {
		param = find_param(method, name);
		if (!param)
			return error_set(err, "%s has no parameter \"%s\"", method->name,
					 text_quote(name).text);
		if (!has_type(value, param->type))
			return error_set(err, "%s: \"%s\" must be %s", method->name, name,
					 type_names[param->type]);
	}
	for (param = method->params; param && param->name; param++)
		if (param->need == RPC_REQUIRED && !json_object_get(params, param->name))
			return error_set(err, "%s needs the parameter \"%s\"", method->name,
					 param->name);
	return true;
}

struct rpc_quantity rpc_quantity(const json_t *value, const char *unit)
{
	struct rpc_quantity out;

	if (json_is_string(value))
		snprintf(out.text, sizeof(out.text), "%s", json_string_value(value));
	else
		snprintf(out.text, sizeof(out.text), "%.15g%s", json_number_value(value), unit);
	return out;
}

json_t *rpc_result(json_t *value, struct error *err)
{
	if (!value)
		error_format(err, "out of memory for the answer");
	return value;
}
