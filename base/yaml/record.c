#include "base/yaml/record.h"

#include <string.h>

#include "base/key.h"

static int key_index(const struct record_schema *schema, const char *key)
{
	for (int i = 0; schema->keys[i]; i++)
		if (key_matches(schema->keys[i], key))
			return i;
	return -1;
}

int record_find_key(const struct record_schema *schema, const char *key, struct error *err)
{
	char known[RECORD_KEYS_MAX * 16];
	int index = key_index(schema, key);
	size_t length = 0;

	if (index >= 0)
		return index;
	for (int i = 0; schema->keys[i]; i++)
		length += snprintf(known + length, sizeof(known) - length, "%s%s", i ? ", " : "",
				   schema->keys[i]);
	error_format(err, "%s has no key \"%s\"; use %s, as in %s", schema->what,
		     text_quote(key).text, known, schema->example);
	return -1;
}

static bool value_check(const char *key, enum value_kind kind, const yaml_node_t *value,
			struct error *err)
{
	const char *text = scalar_text(value);

	if (kind == VALUE_TEXT && !text)
		return error_set(
			err, "%s takes one value, not a list or a mapping; write it as text", key);
	if (kind == VALUE_TEXT && (!*text || value_is_null(value)))
		return error_set(err, "%s has no value; give it one or remove it", key);
	if (kind == VALUE_LIST && value->type != YAML_SEQUENCE_NODE && !value_is_null(value))
		return error_set(
			err, "%s takes a list; start each item with \"- \", or write [A, B]", key);
	return true;
}

static bool pair_read(const struct document *document, const yaml_node_pair_t *pair, bool is_flow,
		      struct record *record, struct error *err)
{
	const char *key = scalar_text(document_node(document, pair->key));
	const yaml_node_t *value = document_node(document, pair->value);
	int index;

	if (!key)
		return error_set(err, "a key is a list or a mapping; write it as one word");
	if (strncasecmp(key, "x-", 2) == 0)
		return true;
	index = record_find_key(record->schema, key, err);
	if (index < 0 && is_flow && scalar_text(value) && !*scalar_text(value))
		return error_set(
			err,
			"%s has no key \"%s\"; within { } a comma ends a value, so put quotes "
			"around a value that has one, and a space after a key's colon",
			record->schema->what, text_quote(key).text);
	if (index < 0)
		return false;
	if (record->values[index])
		return error_set(err, "%s is given twice; keep one", key);
	record->values[index] = value;
	return value_check(key, record->schema->kinds[index], value, err);
}

static bool mapping_read(const struct document *document, const yaml_node_t *mapping,
			 struct record *record, struct error *err);

/* What the record has already wins, as yaml.org/type/merge.html has it. */
static bool merge(const struct document *document, const yaml_node_t *source, struct record *record,
		  struct error *err)
{
	struct record merged = {.schema = record->schema};

	for (size_t i = 0; i < list_length(source); i++)
		if (!merge(document, list_item(document, source, i), record, err))
			return false;
	if (source->type == YAML_SEQUENCE_NODE)
		return true;
	if (source->type != YAML_MAPPING_NODE)
		return document_fail(document, source, err,
				     "<< merges only mappings; write it as in <<: *anchor");
	if (!mapping_read(document, source, &merged, err))
		return false;
	for (size_t i = 0; i < RECORD_KEYS_MAX; i++)
		if (!record->values[i])
			record->values[i] = merged.values[i];
	return true;
}

static bool mapping_read(const struct document *document, const yaml_node_t *mapping,
			 struct record *record, struct error *err)
{
	const yaml_node_t *source = NULL;

	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = document_node(document, pair->key);

		if (!scalar_text(key) || strcmp(scalar_text(key), "<<") != 0) {
			if (!pair_read(document, pair,
				       mapping->data.mapping.style == YAML_FLOW_MAPPING_STYLE,
				       record, err))
				return document_wrap(document, key, err);
		} else if (source) {
			return document_fail(document, key, err,
					     "<< is given twice; write <<: [*first, *second]");
		} else {
			source = document_node(document, pair->value);
		}
	}
	return !source || merge(document, source, record, err);
}

bool record_read(const struct document *document, const yaml_node_t *node,
		 const struct record_schema *schema, struct record *record, struct error *err)
{
	*record = (struct record){.schema = schema};
	if (node->type == YAML_MAPPING_NODE)
		return mapping_read(document, node, record, err);
	if (!schema->shorthand || (!scalar_text(node) && schema->kinds[0] == VALUE_TEXT) ||
	    value_is_null(node))
		return document_fail(document, node, err, "this is not %s; write one as in %s",
				     schema->what, schema->example);
	record->values[0] = node;
	return true;
}

const yaml_node_t *record_get(const struct record *record, const char *key)
{
	int index = key_index(record->schema, key);

	if (index < 0 ||
	    (record->schema->kinds[index] != VALUE_TEXT && value_is_null(record->values[index])))
		return NULL;
	return record->values[index];
}

const yaml_node_t *mapping_peek(const struct document *document, const yaml_node_t *mapping,
				const char *key)
{
	if (mapping->type != YAML_MAPPING_NODE)
		return NULL;
	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++) {
		const char *text = scalar_text(document_node(document, pair->key));

		if (text && strcasecmp(text, key) == 0)
			return document_node(document, pair->value);
	}
	return NULL;
}
