#include "control/topology/diff.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/topology/items/kinds.h"
#include "control/topology/link.h"
#include "control/topology/node.h"
#include "control/topology/port.h"
#include "control/topology/script.h"
#include "control/topology/settings.h"
#include "dataplane/api/rule.h"

#define RESTART "while the fabric runs; restart it to change that"

/* One call of topology_patch. */
struct patch {
	struct topology *topology;
	const json_t *value;
	struct item_key key;                      /* cut into its words */
	const char *kind, *words[ITEM_WORDS_MAX]; /* NULL after the last */
	struct fields fields;
	struct error *err;
};

static bool split_key(struct patch *patch, const char *key)
{
	char *rest;

	if (snprintf(patch->key.text, sizeof(patch->key.text), "%s", key) >=
	    (int)sizeof(patch->key.text))
		return error_set(patch->err, "\"%s\" is too long for a name; shorten it",
				 text_quote(key).text);
	rest = patch->key.text;
	patch->kind = strsep(&rest, " ");
	for (unsigned i = 0; i + 1 < ITEM_WORDS_MAX; i++)
		patch->words[i] = strsep(&rest, " ");
	patch->words[ITEM_WORDS_MAX - 1] = rest;
	return true;
}

static bool refuse_key(const struct patch *patch)
{
	return error_set(patch->err, "this %s is not in a form that this release reads",
			 text_quote(patch->kind).text);
}

static const struct item_kind *find_kind(const char *name)
{
	const struct item_kind *const *kind = item_kinds;

	while (*kind && strcmp((*kind)->name, name) != 0)
		kind++;
	return *kind;
}

/* The key's words become the fields that name the item. Any spare ones are part of the last. */
static bool add_words(struct patch *patch, const struct item_kind *kind)
{
	for (unsigned i = 0; i < ITEM_WORDS_MAX && patch->words[i]; i++) {
		if (!kind->words[i])
			return error_set(patch->err, "the name of %s has no spaces; remove them",
					 kind->schema.what);

		json_t *word = json_string_nocheck(patch->words[i]);
		bool added = word ? fields_add(&patch->fields, kind->words[i], word)
				  : error_set(patch->err, "out of memory");

		json_decref(word);
		if (!added)
			return false;
	}
	return patch->words[0] || refuse_key(patch);
}

static bool find_item(struct patch *patch, const struct item_kind *kind, struct item *found)
{
	void *entry = calloc(1, kind->entry_bytes);
	bool named = entry ? add_words(patch, kind) &&
				     kind->parse_name(patch->topology, &patch->fields, entry)
			   : error_set(patch->err, "out of memory");

	if (named)
		*found = item_find(patch->topology, kind, entry);
	free(entry);
	return named;
}

static bool add_value(struct patch *patch, const struct item_kind *kind)
{
	if (!patch->value)
		return true;
	if (kind->lone_field && !json_is_object(patch->value))
		return !json_is_array(patch->value)
			       ? fields_add(&patch->fields, kind->lone_field, patch->value)
			       : refuse_key(patch);
	return fields_add_all(&patch->fields, &kind->schema, patch->value);
}

static bool remove_item(struct patch *patch, const struct item_kind *kind, struct item found,
			const char *key)
{
	if (!found.count)
		return error_set(patch->err, "there is no %s; `sumwire config show` lists them",
				 text_quote_path(key).text);
	if (kind == &port_kind)
		topology_remove_port(patch->topology, found.entries);
	else
		item_remove(patch->topology, kind, found);
	return true;
}

static bool patch_item(struct patch *patch, const struct item_kind *kind, const char *key)
{
	struct item found, item = {0};

	if (!add_value(patch, kind) || !find_item(patch, kind, &found))
		return false;
	if (!patch->value)
		return remove_item(patch, kind, found, key);

	bool done = item_parse(patch->topology, kind, &patch->fields, &item) &&
		    item_put(patch->topology, kind, found, &item, patch->err);

	item_free(kind, &item);
	return done;
}

/* The value as text, or `otherwise` for none. NULL for a list. */
static const char *value_text(struct patch *patch, const char *key, const char *otherwise)
{
	if (!fields_add(&patch->fields, key, patch->value))
		return NULL;
	if (!fields_have(&patch->fields, key))
		return otherwise;
	if (!fields_text(&patch->fields, key))
		fields_fail(&patch->fields, key, "write one value, not a list");
	return fields_text(&patch->fields, key);
}

static bool refuse_link(const struct patch *patch, const char *change)
{
	return error_set(
		patch->err,
		"link %s cannot be %s while the fabric runs; restart it, or declare a link "
		"that is to come or go with \"up: false\"",
		text_quote_path(patch->words[0]).text, change);
}

static bool patch_link(struct patch *patch)
{
	const char *key = patch->words[1], *text;
	uint32_t link;

	if (!topology_find_link(patch->topology, patch->words[0], &link, patch->err))
		return refuse_link(patch, "added");
	if (!patch->value)
		return refuse_link(patch, "removed");
	if (strcmp(key, "devices") == 0)
		return error_set(patch->err, "the devices of link %s cannot change " RESTART,
				 patch->words[0]);
	text = value_text(patch, key, "");
	return text && link_params_set(&patch->topology->links[link].params, key, text, patch->err);
}

static bool is_one_of(const char *key, const char *const *keys)
{
	while (*keys && strcmp(*keys, key) != 0)
		keys++;
	return *keys;
}

/* Whether a node may lack the key. If so, it now does. */
static bool clear_node_key(struct topology_node *node, const char *key)
{
	if (strcmp(key, "vlan") == 0)
		node->vlans.untagged = 0;
	else if (strcmp(key, "vlans") == 0)
		node->vlans = (struct port_vlans){.untagged = node->vlans.untagged};
	else if (strcmp(key, "address6") == 0)
		node->ip6 = (struct ip_address){0};
	else if (strcmp(key, "tree_quota") == 0)
		node->tree_quota = UINT32_MAX;
	else
		return strchr(key, '.'); /* a class's */
	return true;
}

static bool set_node_key(struct patch *patch, struct topology_node *node, const char *key)
{
	static const char *const switch_keys[] = {"ageing", "tree_buffers", "tree_quota", NULL};
	static const char *const host_keys[] = {"address", "address6", "vlan", "vlans", NULL};
	const char *text;

	if (strcmp(key, "vlans") == 0 && node->kind == NODE_HOST)
		return fields_add(&patch->fields, key, patch->value) &&
		       node_parse(&patch->fields, node);
	text = value_text(patch, key, "default");
	if (!text)
		return false;
	if (is_one_of(key, node->kind == NODE_HOST ? host_keys : switch_keys))
		return node_parse(&patch->fields, node);
	return settings_set(&node->settings, key, text, patch->err);
}

static bool patch_node(struct patch *patch, enum node_kind kind)
{
	static const char *const fixed[][3] = {
		[NODE_SWITCH] = {"address", "daemon"}, [NODE_HOST] = {"rank"}};
	const char *name = patch->words[0], *key = patch->words[1];
	uint32_t index;

	if (!topology_find_node(patch->topology, name, &index, patch->err) ||
	    patch->topology->nodes[index].kind != kind)
		return error_set(patch->err, "%s %s cannot be added " RESTART, patch->kind,
				 text_quote(name).text);

	struct topology_node *node = &patch->topology->nodes[index];

	if (!clear_node_key(node, key) && !patch->value)
		return error_set(patch->err, "%s %s cannot be removed " RESTART, patch->kind, name);
	if (is_one_of(key, fixed[kind]))
		return error_set(patch->err, "the %s of %s %s cannot change " RESTART, key,
				 patch->kind, name);
	return set_node_key(patch, node, key);
}

/* The rules that it names go first, in its order. It may name rules that are gone. */
static bool patch_rule_order(struct patch *patch)
{
	struct rule *rules = patch->topology->rules, moved;
	uint32_t placed = 0;
	json_t *name;
	size_t i;

	json_array_foreach(patch->value, i, name)
		for (uint32_t at = placed; at < patch->topology->rule_count; at++) {
			if (strcmp(rules[at].name, json_string_value(name) ?: "") != 0)
				continue;
			moved = rules[at];
			memmove(&rules[placed + 1], &rules[placed], (at - placed) * sizeof(moved));
			rules[placed++] = moved;
			break;
		}
	return true;
}

static bool patch_script(struct patch *patch)
{
	json_t *step;
	size_t i;

	if (patch->value && !json_is_array(patch->value))
		return refuse_key(patch);
	topology_clear_script(patch->topology);
	json_array_foreach(patch->value, i, step) {
		json_object_clear(patch->fields.object);
		if (!fields_add_all(&patch->fields, &step_schema, step) ||
		    !topology_add_step(patch->topology, &patch->fields, 0))
			return false;
	}
	return true;
}

static bool is_kind(const struct patch *patch, const char *kind, unsigned word_count)
{
	return strcmp(patch->kind, kind) == 0 && (!word_count || patch->words[word_count - 1]) &&
	       !patch->words[word_count];
}

static bool apply(struct patch *patch, const char *key)
{
	const struct item_kind *kind = find_kind(patch->kind);

	if (kind)
		return patch_item(patch, kind, key);
	if (is_kind(patch, "link", 2))
		return patch_link(patch);
	if (is_kind(patch, "switch", 2))
		return patch_node(patch, NODE_SWITCH);
	if (is_kind(patch, "host", 2))
		return patch_node(patch, NODE_HOST);
	if (is_kind(patch, "order", 1))
		return patch_rule_order(patch);
	if (is_kind(patch, "script", 0))
		return patch_script(patch);
	if (is_kind(patch, "fabric", 1))
		return error_set(patch->err, "the %s cannot change " RESTART,
				 text_quote(patch->words[0]).text);
	if (is_kind(patch, "daemon", 1))
		return error_set(patch->err, "the daemons cannot change " RESTART);
	return refuse_key(patch);
}

bool topology_patch(struct topology *topology, const char *key, const json_t *value,
		    struct error *err)
{
	struct patch patch = {.topology = topology,
			      .value = json_is_null(value) ? NULL : value,
			      .fields = {.err = err},
			      .err = err};
	bool done = split_key(&patch, key) && apply(&patch, key);

	json_decref(patch.fields.object);
	return done;
}

bool topology_patch_all(struct topology *topology, const json_t *diff, struct error *err)
{
	const char *key;
	json_t *change;

	json_object_foreach((json_t *)diff, key, change)
		if (!topology_patch(topology, key, json_object_get(change, "to"), err))
			return false;
	return true;
}

static json_t *listed_item(struct patch *patch, const struct item_kind *kind)
{
	struct item found;

	return find_item(patch, kind, &found) && found.count
		       ? item_value(kind, kind->to_json(patch->topology, found))
		       : NULL;
}

json_t *topology_item(const struct topology *topology, const char *key)
{
	struct error ignored;
	struct patch patch = {.topology = (struct topology *)topology,
			      .fields = {.err = &ignored},
			      .err = &ignored};
	const struct item_kind *kind = split_key(&patch, key) ? find_kind(patch.kind) : NULL;
	json_t *items = kind ? NULL : topology_items(topology);
	json_t *value = kind ? listed_item(&patch, kind) : json_incref(json_object_get(items, key));

	json_decref(items);
	json_decref(patch.fields.object);
	return value;
}
