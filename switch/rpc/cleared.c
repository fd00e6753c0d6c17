#include "switch/rpc/cleared.h"
#include "control/topology/fields.h"

json_t *counts_of_drops(const uint64_t drops[DROP_REASON_COUNT])
{
	json_t *object = json_object();

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		object = value_put(object, drop_label(reason)->name, json_integer(drops[reason]));
	return object;
}

/* NOLINTNEXTLINE(misc-no-recursion): counters nest three deep */
void counts_add(json_t *sum, json_t *part, int factor)
{
	const char *key;
	json_t *count;

	json_object_foreach(part, key, count) {
		if (json_is_object(count))
			counts_add(json_object_get(sum, key), count, factor);
		else if (json_object_get(sum, key))
			json_object_set_new(sum, key,
					    json_integer(rpc_integer(sum, key) +
							 factor * json_integer_value(count)));
	}
}

void counts_prune(json_t *counts)
{
	const char *key;
	json_t *count;
	void *next;

	json_object_foreach_safe(counts, next, key, count) if (json_integer_value(count) == 0)
		json_object_del(counts, key);
}

json_t *cleared_subtract(struct running *running, const json_t *params, const char *key,
			 json_t *counts)
{
	json_t *before = json_incref(json_object_get(running->cleared, key));

	if (rpc_flag(params, "clear"))
		json_object_set_new(running->cleared, key, json_deep_copy(counts));
	if (!rpc_flag(params, "total"))
		counts_add(counts, before, -1);
	json_decref(before);
	return counts;
}
