#include "control/topology/diff.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/topology/items/kinds.h"
#include "control/topology/json.h"
#include "control/topology/link.h"
#include "control/topology/node.h"
#include "control/topology/script.h"
#include "control/topology/settings.h"

#define ORDER_KEY "order rules"
/* A line shows this much of a change. */
#define CHANGE_TEXT_MAX 400

/* One topology, seen beside another. */
struct side {
	const struct topology *own;
	/* Items that are the same in this one may be left out. NULL unless indices mean the same.
	 */
	const struct topology *twin;
	const json_t *links_before; /* the other's links, whose names are kept; or NULL */
};

/* Takes `values`, and makes an item "KIND NAME KEY" of each. */
static json_t *put_each(json_t *items, const char *kind, const char *name, json_t *values)
{
	struct item_key key;
	const char *field;
	json_t *value;

	json_object_foreach(values, field, value) {
		snprintf(key.text, sizeof(key.text), "%s %s %s", kind, name, field);
		items = value_put(items, key.text, json_incref(value));
	}
	if (!values) {
		json_decref(items);
		return NULL;
	}
	json_decref(values);
	return items;
}

static json_t *fabric_items(const struct side *side)
{
	const struct topology *topology = side->own;
	json_t *items = json_pack("{si so}", "fabric mtu", topology->mtu, "fabric seed",
				  topology_seed_to_json(topology));
	struct item_key key;

	for (uint32_t i = 0; i < topology->daemon_count; i++) {
		snprintf(key.text, sizeof(key.text), "daemon %s", topology->daemons[i].name);
		items = value_put(items, key.text,
				  json_pack("{sb}", "manager", i == topology->manager));
	}
	return items;
}

static json_t *node_values(const struct topology *topology, uint32_t index)
{
	const struct topology_node *node = &topology->nodes[index];
	json_t *values = node->kind == NODE_HOST
				 ? json_pack("{si}", "rank", index - topology->switch_count)
				 : json_object();

	return value_merge(value_merge(values, node_to_json(topology, index)),
			   settings_to_items(&node->settings));
}

static bool is_same_memory(const void *a, const void *b, size_t bytes)
{
	return memcmp(a, b, bytes) == 0;
}

static json_t *node_items(const struct side *side)
{
	json_t *items = json_object();

	for (uint32_t i = 0; i < side->own->node_count; i++) {
		const struct topology_node *node = &side->own->nodes[i];

		if (!side->twin || !is_same_memory(node, &side->twin->nodes[i], sizeof(*node)))
			items = put_each(items, node->kind == NODE_HOST ? "host" : "switch",
					 node->name, node_values(side->own, i));
	}
	return items;
}

/* A link between switches has two names, and two files need not agree on one. */
static json_t *put_link(json_t *items, const struct side *side, uint32_t index)
{
	const struct topology *topology = side->own;
	const struct topology_link *link = &topology->links[index];
	json_t *values = link_params_to_json(&link->params, NULL);
	struct link_text name;
	struct item_key probe;

	snprintf(name.text, sizeof(name.text), "%s:%s", topology->nodes[link->ends[1]].name,
		 topology_port_name(topology, index, 1).text);
	snprintf(probe.text, sizeof(probe.text), "link %s up", name.text);

	bool is_reversed = json_object_get(side->links_before, probe.text);

	if (link->tunnel) {
		const struct topology_port *ends = topology->tunnels[link->tunnel - 1].ends;

		values = value_put(
			values, "devices",
			json_pack("[ss]", ends[is_reversed].spec, ends[!is_reversed].spec));
	}
	if (!is_reversed)
		name = topology_link_name(topology, index);
	return put_each(items, "link", name.text, values);
}

static json_t *link_items(const struct side *side)
{
	json_t *items = json_object();

	for (uint32_t i = 0; i < side->own->link_count; i++) {
		const struct topology_link *link = &side->own->links[i];

		if (!side->twin || link->tunnel ||
		    !link_params_equal(&link->params, &side->twin->links[i].params))
			items = put_link(items, side, i);
	}
	return items;
}

static bool has_same(const struct item_kind *kind, struct item a, struct item b)
{
	return a.count == b.count &&
	       is_same_memory(a.entries, b.entries, a.count * kind->entry_bytes);
}

static json_t *list_items(const struct side *side, const struct item_kind *kind)
{
	json_t *items = json_object(), *object;
	struct item item = {0}, beside = {0};

	while (item_next(side->own, kind, &item)) {
		/* Most often it follows the last one that was found, so a search is spared. */
		if (side->twin &&
		    !(item_next(side->twin, kind, &beside) && has_same(kind, item, beside)))
			beside = item_find(side->twin, kind, item.entries);
		if (side->twin && has_same(kind, item, beside))
			continue;
		object = kind->to_json(side->own, item);

		struct item_key key = item_key(kind, object);

		items = value_put(items, key.text, item_value(kind, object));
	}
	return items;
}

static json_t *script_items(const struct side *side)
{
	return side->own->step_count
		       ? json_pack("{so}", "script", topology_script_to_json(side->own))
		       : json_object();
}

json_t *topology_items(const struct topology *topology)
{
	const struct side side = {.own = topology};
	json_t *items =
		value_merge(value_merge(fabric_items(&side), node_items(&side)), link_items(&side));

	for (const struct item_kind *const *kind = item_kinds; *kind; kind++)
		items = value_merge(items, list_items(&side, *kind));
	if (topology->rule_count)
		items = value_put(items, ORDER_KEY, topology_rule_names(topology));
	return value_merge(items, script_items(&side));
}

/* Whether an index of a node or a link means the same in both. */
static bool is_aligned(const struct topology *a, const struct topology *b)
{
	if (a->node_count != b->node_count || a->switch_count != b->switch_count ||
	    a->link_count != b->link_count || a->daemon_count != b->daemon_count)
		return false;
	for (uint32_t i = 0; i < a->node_count; i++)
		if (strcmp(a->nodes[i].name, b->nodes[i].name) != 0)
			return false;
	for (uint32_t i = 0; i < a->daemon_count; i++)
		if (strcmp(a->daemons[i].name, b->daemons[i].name) != 0)
			return false;
	for (uint32_t i = 0; i < a->link_count; i++)
		if (link_key(&a->links[i]) != link_key(&b->links[i]) ||
		    a->links[i].tunnel != b->links[i].tunnel)
			return false;
	return true;
}

/* Last first, which is the cheapest order for a sorted list. */
static json_t *removals(json_t *before, const json_t *after)
{
	const char **keys = calloc(json_object_size(before) + 1, sizeof(*keys)), *key;
	json_t *changes = before && after ? json_object() : NULL, *value;
	size_t count = 0;

	if (!keys) {
		json_decref(changes);
		return NULL;
	}
	json_object_foreach(before, key, value)
		if (!json_object_get(after, key))
			keys[count++] = key;
	while (count--)
		changes =
			value_put(changes, keys[count],
				  json_pack("{sO}", "from", json_object_get(before, keys[count])));
	free(keys);
	return changes;
}

static json_t *additions_and_changes(const json_t *before, json_t *after)
{
	json_t *changes = json_object(), *value;
	const char *key;

	json_object_foreach(after, key, value) {
		json_t *old = json_object_get(before, key);

		if (!json_equal(old, value))
			changes = value_put(changes, key,
					    json_pack("{sO* sO}", "from", old, "to", value));
	}
	return changes;
}

/* The changes so far, in two parts, so that every removal can come before any addition. */
struct changes {
	json_t *removed, *set;
};

/* Takes both. What it removes goes before what is removed already, to which that may refer. */
static void compare(struct changes *changes, json_t *before, json_t *after)
{
	changes->removed = value_merge(removals(before, after), changes->removed);
	changes->set = value_merge(changes->set, additions_and_changes(before, after));
	json_decref(before);
	json_decref(after);
}

/* Takes both. */
static json_t *changes_between(json_t *before, json_t *after)
{
	struct changes changes = {json_object(), json_object()};

	compare(&changes, before, after);
	return value_merge(changes.removed, changes.set);
}

/* A patch leaves a rule where it is, and puts a new one last. */
static bool patches_keep_order(const struct topology *from, const struct topology *to)
{
	struct item wanted = {0};

	for (struct item rule = {0}; item_next(from, &rule_kind, &rule);)
		if (item_find(to, &rule_kind, rule.entries).count &&
		    item_next(to, &rule_kind, &wanted) &&
		    rule_kind.compare(rule.entries, wanted.entries) != 0)
			return false;
	return true;
}

static json_t *rule_changes(const struct side *from, const struct side *to)
{
	json_t *changes = changes_between(list_items(from, &rule_kind), list_items(to, &rule_kind));

	if (patches_keep_order(from->own, to->own))
		return changes;
	return value_put(changes, ORDER_KEY,
			 json_pack("{so so}", "from", topology_rule_names(from->own), "to",
				   topology_rule_names(to->own)));
}

/* Rules come before ports, so that one that moves is not removed along with its old port. */
json_t *topology_diff(const struct topology *from, const struct topology *to)
{
	bool aligned = is_aligned(from, to);
	const struct side before = {from, aligned ? to : NULL, NULL};
	json_t *links = link_items(&before), *diff;
	const struct side after = {to, aligned ? from : NULL, links};
	struct changes lists = {json_object(), json_object()};

	diff = changes_between(fabric_items(&before), fabric_items(&after));
	diff = value_merge(diff, changes_between(node_items(&before), node_items(&after)));
	diff = value_merge(diff, changes_between(links, link_items(&after)));
	diff = value_merge(diff, rule_changes(&before, &after));
	for (const struct item_kind *const *kind = item_kinds; *kind; kind++)
		if (*kind != &rule_kind)
			compare(&lists, list_items(&before, *kind), list_items(&after, *kind));
	diff = value_merge(value_merge(diff, lists.removed), lists.set);
	return value_merge(diff, changes_between(script_items(&before), script_items(&after)));
}

static void print_value(FILE *out, const json_t *value)
{
	const char *key, *gap = "";
	json_t *item;
	size_t i;

	if (json_is_string(value))
		fputs(json_string_value(value), out);
	else if (json_is_integer(value))
		fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_boolean(value) || !value)
		fputs(!value ? "none" : json_is_true(value) ? "true" : "false", out);
	json_array_foreach(value, i, item) {
		fputs(!i ? "" : json_is_object(item) ? "; " : ",", out);
		print_value(out, item);
	}
	json_object_foreach((json_t *)value, key, item) {
		fprintf(out, "%s%s ", gap, key);
		print_value(out, item);
		gap = ", ";
	}
}

static void print_change(FILE *out, const json_t *from, const json_t *to)
{
	json_t *fields, *change;
	const char *key, *gap = "";

	if (!json_is_object(from) || !json_is_object(to)) {
		print_value(out, from);
		fputs(" -> ", out);
		print_value(out, to);
		return;
	}
	fields = changes_between(json_incref((json_t *)from), json_incref((json_t *)to));
	json_object_foreach(fields, key, change) {
		fprintf(out, "%s%s ", gap, key);
		print_change(out, json_object_get(change, "from"), json_object_get(change, "to"));
		gap = ", ";
	}
	json_decref(fields);
}

json_t *topology_change_text(const char *key, const json_t *change)
{
	const json_t *from = json_object_get(change, "from"), *to = json_object_get(change, "to");
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	json_t *line = NULL;

	if (!out)
		return NULL;
	if (from && to)
		print_change(out, from, to);
	else if (strncmp(key, "member ", strlen("member ")) != 0)
		print_value(out, from ?: to);
	if (fclose(out) == 0) {
		size_t kept = text_fit(text, CHANGE_TEXT_MAX);

		line = json_sprintf("%c %s%s%.*s%s",
				    !from ? '+'
				    : !to ? '-'
					  : '~',
				    key, length ? ": " : "", (int)kept, text,
				    kept < length ? "..." : "");
	}
	free(text);
	return line;
}
