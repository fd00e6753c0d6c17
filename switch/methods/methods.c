#include "base/units.h"
#include "switch/methods/nouns.h"

bool methods_serve(struct live *live, struct rpc_server *server, struct error *err)
{
	static const struct rpc_method *const tables[] = {
		port_methods,  link_methods, switch_methods, fdb_methods,
		mcast_methods, tree_methods, status_methods,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!rpc_server_add(server, tables[i], live, err))
			return false;
	return true;
}

bool methods_find_node(struct live *live, const json_t *params, uint32_t *node, struct error *err)
{
	const char *name = rpc_text(params, "switch");

	*node = 0; /* a topology has one switch, and it comes first */
	return !name || topology_find_node(live_topology(live), name, node, err);
}

bool methods_read_count(const json_t *params, const char *name, uint64_t min, uint64_t max,
			uint64_t *count, struct error *err)
{
	const json_t *value = json_object_get(params, name);

	return !value || units_parse_count(rpc_quantity(value, "").text, min, max, count, err) ||
	       error_wrap(err, "%s", name);
}

json_t *methods_append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *methods_put(json_t *object, const char *key, json_t *item)
{
	if (json_object_set_new(object, key, item) == 0)
		return object;
	json_decref(object);
	return NULL;
}
