#include "switch/rpc/common.h"

#include "base/units.h"
#include "control/topology/fields.h"

bool methods_check_here(const struct topology *topology, uint32_t node, struct error *err)
{
	return topology_is_here(topology, node) ||
	       error_set(err, "%s runs in daemon %s, and this is %s; ask that one, on its machine",
			 topology->nodes[node].name, topology_daemon_of(topology, node)->name,
			 topology->here->name);
}

bool methods_find_node(struct running *running, const json_t *params, uint32_t *node,
		       struct error *err)
{
	const struct topology *topology = running->topology;
	const char *name = rpc_text(params, "switch");
	uint32_t count = 0;

	if (name)
		return topology_find_node(topology, name, node, err) &&
		       methods_check_here(topology, *node, err);
	for (uint32_t i = 0; i < topology->switch_count; i++)
		if (topology_is_here(topology, i) && count++ == 0)
			*node = i;
	return count == 1 ||
	       error_set(err, "the fabric has %u switches; name one, as in --switch %s",
			 topology->switch_count, topology->nodes[0].name);
}

static json_t *list_everywhere(struct running *running, const json_t *params, node_lister *list)
{
	const struct topology *topology = running->topology;
	json_t *all = json_array();

	for (uint32_t node = 0; all && node < topology->switch_count; node++) {
		json_t *items = topology_is_here(topology, node) ? list(running, params, node)
								 : json_array();
		json_t *item;
		size_t i;

		json_array_foreach(items, i, item) {
			json_t *row = json_pack("{s:s}", "switch", topology->nodes[node].name);

			json_object_update(row, item);
			all = value_append(all, row);
		}
		if (!items)
			all = value_append(all, NULL);
		json_decref(items);
	}
	return all;
}

json_t *methods_list(struct running *running, const json_t *params, const char *key,
		     node_lister *list, struct error *err)
{
	const struct topology *topology = running->topology;
	uint32_t node;

	if (topology->switch_count > 1 && !rpc_text(params, "switch"))
		return rpc_result(json_pack("{s:n, s:o}", "switch", key,
					    list_everywhere(running, params, list)),
				  err);
	if (!methods_find_node(running, params, &node, err))
		return NULL;
	return rpc_result(json_pack("{s:s, s:o}", "switch", topology->nodes[node].name, key,
				    list(running, params, node)),
			  err);
}

bool methods_read_count(const json_t *params, const char *name, uint64_t min, uint64_t max,
			uint64_t *count, struct error *err)
{
	const json_t *value = json_object_get(params, name);

	return !value || units_parse_count(rpc_quantity(value, "").text, min, max, count, err) ||
	       error_wrap(err, "%s", name);
}
