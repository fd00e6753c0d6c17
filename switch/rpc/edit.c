#include "switch/rpc/edit.h"

#include "control/topology/fields.h"
#include "switch/running/commit.h"

struct edit_key edit_key(const char *format, ...)
{
	struct edit_key key;
	va_list args;

	va_start(args, format);
	text_vformat(key.text, sizeof(key.text), format, args);
	va_end(args);
	return key;
}

json_t *edit_value(json_t *params, const char *const *left_out)
{
	json_t *item = json_object(), *value;
	const char *key;

	json_object_foreach(params, key, value) {
		bool is_time = strcmp(key, "delay") == 0 || strcmp(key, "jitter") == 0;

		item = value_put(
			item, key,
			json_is_number(value)
				? json_string(rpc_quantity(value, is_time ? "ns" : "").text)
				: json_incref(value));
	}
	for (; *left_out; left_out++)
		json_object_del(item, *left_out);
	return item;
}

static json_t *answer(const struct running *running, const char *key, struct error *err)
{
	json_t *item = topology_item(running->topology, key);
	json_t *result = json_pack("{s:s}", "name", strchr(key, ' ') + 1);

	json_object_update(result, item);
	json_decref(item);
	return rpc_result(result, err);
}

/* Takes `value`. */
static json_t *store(struct running *running, const char *key, json_t *value, struct error *err)
{
	bool stored = rpc_result(value, err) && commit_item(running, key, value, err);

	json_decref(value);
	return stored ? answer(running, key, err) : NULL;
}

static json_t *find(const struct running *running, const char *key, struct error *err)
{
	json_t *item = topology_item(running->topology, key);

	if (!item)
		error_format(err, "there is no %s; `sumwire %.*s list` shows them",
			     text_quote_path(key).text, (int)strcspn(key, " "), key);
	return item;
}

json_t *edit_add(struct running *running, const char *key, json_t *value, struct error *err)
{
	json_t *existing = topology_item(running->topology, key);

	if (!existing)
		return store(running, key, value, err);
	error_format(err, "%s exists already; `sumwire %.*s del` removes it",
		     text_quote_path(key).text, (int)strcspn(key, " "), key);
	json_decref(existing);
	json_decref(value);
	return NULL;
}

json_t *edit_set(struct running *running, const char *key, json_t *value, struct error *err)
{
	json_t *item = rpc_result(value, err) ? find(running, key, err) : NULL, *part;
	const char *name;

	json_object_foreach(value, name, part) {
		if (json_is_null(part))
			json_object_del(item, name);
		else
			json_object_set(item, name, part);
	}
	json_decref(value);
	return item ? store(running, key, item, err) : NULL;
}

json_t *edit_delete(struct running *running, const char *key, struct error *err)
{
	json_t *item = find(running, key, err);
	bool deleted = item && commit_item(running, key, NULL, err);

	json_decref(item);
	return deleted ? answer(running, key, err) : NULL;
}
