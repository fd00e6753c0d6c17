/*
 * One item's keys and values as typed, whether they come from a file or from a command, so that
 * both are parsed by the same code. A reader leaves its result alone if the key was not given, and
 * starts a failure's text with the key. No state; any thread.
 */
#pragma once

#include <jansson.h>

#include "base/ip.h"
#include "base/name.h"
#include "base/yaml/record.h"

struct fields {
	json_t *object;        /* each value is a string, or a list of strings */
	const char *directory; /* where a relative path starts; NULL for the working directory */
	const char *faulty;    /* after a failure: the key at fault, or NULL for the whole item */
	struct error *err;
};

/* Adds a key. Numbers and booleans become text, and null or an empty list adds nothing. */
bool fields_add(struct fields *fields, const char *key, const json_t *value);
/* Adds an object's keys, which the schema must have. */
bool fields_add_all(struct fields *fields, const struct record_schema *schema,
		    const json_t *object);

static inline bool fields_have(const struct fields *fields, const char *key)
{
	return json_object_get(fields->object, key);
}

/* NULL if it was not given, or is a list. */
static inline const char *fields_text(const struct fields *fields, const char *key)
{
	return json_string_value(json_object_get(fields->object, key));
}

/* Puts the key before the text that is in `err`, and returns false. */
static inline bool fields_blame(struct fields *fields, const char *key)
{
	fields->faulty = key;
	return error_wrap(fields->err, "%s", key);
}

#define fields_fail(fields, key, ...) \
	(error_format((fields)->err, __VA_ARGS__), fields_blame(fields, key))

/* Fails without the key: "this route has no via; write it as in ...". */
bool fields_require(struct fields *fields, const char *key, const struct record_schema *schema);

bool fields_count(struct fields *fields, const char *key, uint64_t min, uint64_t max,
		  uint64_t *count);
bool fields_flag(struct fields *fields, const char *key, bool *flag);
/* `what` is as for name_check. */
bool fields_name(struct fields *fields, const char *key, const char *what, char name[NAME_SIZE]);
bool fields_unicast_mac(struct fields *fields, const char *key, struct mac *mac);
/* A new string on one line, with no space at its ends. The key must be there. */
char *fields_line(struct fields *fields, const char *key);
/* A new list of up to `max` strings. Commas part them too, and ranges in brackets are expanded. */
json_t *fields_list(struct fields *fields, const char *key, size_t max);

/* Whether it comes back unchanged from JSON that is read as YAML. */
bool fields_is_plain_text(const char *text);

/* These take both their JSON arguments. A NULL from a failed allocation makes them return NULL. */
json_t *value_append(json_t *array, json_t *item);
json_t *value_put(json_t *object, const char *key, json_t *value);
json_t *value_merge(json_t *object, json_t *more);
