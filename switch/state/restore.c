#include "switch/state/restore.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/group.h"
#include "control/topology/port.h"
#include "switch/rpc/edit.h"
#include "switch/running/commit.h"

void restore_log_lost(const char *key, const json_t *value, const char *cause)
{
	char *text = json_dumps(value, JSON_ENCODE_ANY);

	fprintf(stderr, "sumwired: warning: \"%s\" is not restored: %s; it was %s\n", key, cause,
		text ?: "deleted");
	free(text);
}

static bool is_same(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

/* The changes that the topology does not have yet, and that no edit of it contradicts. */
static json_t *select_changes(const struct topology *topology, json_t *changes)
{
	json_t *items = topology_items(topology), *selected = items ? json_object() : NULL, *change;
	const char *key;

	json_object_foreach(changes, key, change) {
		json_t *own = json_object_get(items, key), *to = json_object_get(change, "to");

		if (changes_key_is(key, "connection") || is_same(own, to))
			continue;
		if (is_same(own, json_object_get(change, "from")))
			selected = value_put(selected, key, json_incref(change));
		else
			restore_log_lost(key, to, "the topology or an option has changed it since");
	}
	json_decref(items);
	return selected;
}

static bool patch_if_valid(struct topology *topology, const json_t *changes, struct error *err)
{
	struct topology *draft = topology_copy(topology);
	bool is_valid = (draft || error_set(err, "out of memory")) &&
			topology_patch_all(draft, changes, err) && topology_check(draft, err);

	if (is_valid)
		topology_swap(topology, draft);
	topology_free(draft);
	return is_valid;
}

/* Removes from `changes` those that fit. With `is_last`, it logs the others. */
static void patch_each(struct topology *topology, json_t *changes, bool is_last)
{
	struct error cause;
	const char *key;
	json_t *change;
	void *next;

	json_object_foreach_safe(changes, next, key, change)
	{
		json_t *one = json_pack("{s:O}", key, change);

		if (patch_if_valid(topology, one, &cause))
			json_object_del(changes, key);
		else if (is_last)
			restore_log_lost(key, json_object_get(change, "to"), cause.text);
		json_decref(one);
	}
}

/* An edit of the topology may have taken away what some of them refer to. */
static void patch_what_fits(struct topology *topology, json_t *changes)
{
	size_t left;

	if (patch_if_valid(topology, changes, &(struct error){0}))
		return;
	do {
		left = json_object_size(changes);
		patch_each(topology, changes, false);
	} while (json_object_size(changes) < left);
	patch_each(topology, changes, true);
}

/* `start` is a copy of `wanted`, and `loaded` is the topology without the changes. */
static void hold_back(struct topology *start, const struct topology *wanted,
		      struct topology *loaded)
{
	struct error ignored;

	for (uint32_t i = 0; i < wanted->tree_count; i++)
		topology_patch(start, edit_key("tree %s", wanted->trees[i].name).text, NULL,
			       &ignored);
	/* All that are new, so that they keep their order. */
	for (uint32_t i = start->member_count; i-- > 0;)
		if (!topology_find_member(loaded, &start->members[i]))
			topology_remove_member(start, &start->members[i]);
	for (uint32_t i = 0; i < wanted->port_count; i++) {
		const struct topology_port *port = &wanted->ports[i];
		const struct topology_port *old =
			topology_find_port(loaded, port->node, port->name);

		if (topology_is_here(wanted, port->node) &&
		    (!old || strcmp(old->spec, port->spec) != 0))
			topology_patch(
				start,
				edit_key("port %s %s", wanted->nodes[port->node].name, port->name)
					.text,
				NULL, &ignored);
	}
}

/* Takes `held_back`, a difference that only adds. */
static json_t *list_pending(json_t *held_back, json_t *changes)
{
	json_t *pending = held_back ? json_object() : NULL, *change;
	const char *key;

	json_object_foreach(held_back, key, change)
		json_object_set(pending, key, json_object_get(change, "to"));
	json_object_foreach(changes, key, change)
		if (changes_key_is(key, "connection"))
			json_object_set(pending, key, json_object_get(change, "to"));
	json_decref(held_back);
	return pending;
}

json_t *restore_merge(struct topology *topology, json_t *changes)
{
	struct topology *wanted, *start = NULL;
	json_t *selected, *pending = NULL;

	if (!json_object_size(changes))
		return json_object();
	wanted = topology_copy(topology);
	selected = select_changes(topology, changes);
	if (wanted && selected) {
		patch_what_fits(wanted, selected);
		start = topology_copy(wanted);
	}
	if (start) {
		hold_back(start, wanted, topology);
		pending = list_pending(topology_diff(start, wanted), changes);
		topology_swap(topology, start);
	}
	json_decref(selected);
	topology_free(start);
	topology_free(wanted);
	return pending;
}
