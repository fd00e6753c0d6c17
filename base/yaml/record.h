/*
 * A YAML mapping read against the keys that it may have, with merge keys (<<) applied. A record
 * points into its document. No state; any thread.
 */
#pragma once

#include "base/yaml/document.h"

#define RECORD_KEYS_MAX 32

enum value_kind {
	VALUE_TEXT,
	VALUE_LIST,
	VALUE_ANY,
};

struct record_schema {
	const char *what;    /* "a host" */
	const char *example; /* of the whole record */
	bool shorthand;      /* a lone value stands for a mapping with the first key alone */
	const char *keys[RECORD_KEYS_MAX + 1];
	enum value_kind kinds[RECORD_KEYS_MAX]; /* may be left out if all are VALUE_TEXT */
};

struct record {
	const struct record_schema *schema;
	const yaml_node_t *values[RECORD_KEYS_MAX]; /* by the schema's keys; NULL where not given */
};

/* Refuses unknown and repeated keys and values of the wrong kind. Skips keys that start "x-". */
bool record_read(const struct document *document, const yaml_node_t *node,
		 const struct record_schema *schema, struct record *record, struct error *err);

/* The key's index in the schema. Without one it is -1, and `err` lists the keys. */
int record_find_key(const struct record_schema *schema, const char *key, struct error *err);

/* NULL if the key was not given, or if it is not VALUE_TEXT and was left empty. */
const yaml_node_t *record_get(const struct record *record, const char *key);

/* A key's value in a mapping that has not been checked, or NULL. */
const yaml_node_t *mapping_peek(const struct document *document, const yaml_node_t *mapping,
				const char *key);
