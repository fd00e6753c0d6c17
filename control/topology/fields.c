#include "control/topology/fields.h"

#include <stdlib.h>

#include "base/range.h"
#include "base/units.h"

json_t *value_append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *value_put(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *value_merge(json_t *object, json_t *more)
{
	if (json_object_update_new(object, more) == 0)
		return object;
	json_decref(object);
	return NULL;
}

/* NULL for a list or an object. */
static json_t *scalar_to_text(const json_t *value)
{
	if (json_is_string(value))
		return json_copy((json_t *)value);
	if (json_is_boolean(value))
		return json_string(json_is_true(value) ? "true" : "false");
	if (json_is_integer(value))
		return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return json_is_real(value) ? json_sprintf("%.15g", json_real_value(value)) : NULL;
}

bool fields_add(struct fields *fields, const char *key, const json_t *value)
{
	json_t *text, *item;
	size_t i;

	if (!value || json_is_null(value) || (json_is_array(value) && !json_array_size(value)))
		return true;
	text = json_is_array(value) ? json_array() : scalar_to_text(value);
	json_array_foreach(value, i, item)
		text = value_append(text, scalar_to_text(item));
	if (!text)
		return fields_fail(fields, key, "write a value, or a list of values as in [A, B]");
	fields->object = value_put(fields->object ?: json_object(), key, text);
	return fields->object || error_set(fields->err, "out of memory");
}

bool fields_add_all(struct fields *fields, const struct record_schema *schema, const json_t *object)
{
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return error_set(fields->err, "this is not %s; write one as in %s", schema->what,
				 schema->example);
	json_object_foreach((json_t *)object, key, value) {
		int index = record_find_key(schema, key, fields->err);

		if (index < 0)
			return false;
		if (json_is_array(value) && schema->kinds[index] == VALUE_TEXT)
			return fields_fail(fields, schema->keys[index],
					   "write one value, not a list");
		if (!fields_add(fields, schema->keys[index], value))
			return false;
	}
	return true;
}

bool fields_require(struct fields *fields, const char *key, const struct record_schema *schema)
{
	return fields_have(fields, key) ||
	       error_set(fields->err, "this %s has no \"%s\"; write it as in %s",
			 strchr(schema->what, ' ') + 1, key, schema->example);
}

bool fields_count(struct fields *fields, const char *key, uint64_t min, uint64_t max,
		  uint64_t *count)
{
	const char *text = fields_text(fields, key);

	return !text || units_parse_count(text, min, max, count, fields->err) ||
	       fields_blame(fields, key);
}

bool fields_flag(struct fields *fields, const char *key, bool *flag)
{
	const char *text = fields_text(fields, key);

	return !text || units_parse_bool(text, flag, fields->err) || fields_blame(fields, key);
}

bool fields_name(struct fields *fields, const char *key, const char *what, char name[NAME_SIZE])
{
	const char *text = fields_text(fields, key);

	if (text && !name_check(what, text, fields->err)) {
		fields->faulty = key;
		return false;
	}
	if (text)
		name_copy(name, text);
	return true;
}

bool fields_unicast_mac(struct fields *fields, const char *key, struct mac *mac)
{
	const char *text = fields_text(fields, key);

	if (text && !mac_parse(text, mac, fields->err))
		return fields_blame(fields, key);
	if (text && (mac_is_group(*mac) || mac_equal(*mac, (struct mac){0})))
		return fields_fail(fields, key, "%s is no one station's address; use a unicast one",
				   mac_text(*mac).text);
	return true;
}

/* Controls, line breaks and non-characters, which YAML refuses or folds (its 1.1, section 5.1). */
static bool is_unprintable(const unsigned char *at)
{
	return at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0) ||
	       (at[0] == 0xe2 && at[1] == 0x80 && (at[2] | 1) == 0xa9) ||
	       (at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe);
}

bool fields_is_plain_text(const char *text)
{
	json_t *utf8 = json_string(text);
	bool plain = utf8;

	json_decref(utf8);
	for (; plain && *text; text++)
		plain = !is_unprintable((const unsigned char *)text);
	return plain;
}

#define BLANKS " \t\r\n"

static size_t trimmed_length(const char *text, size_t length)
{
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	return length;
}

/* A long value may be a block of several lines. */
char *fields_line(struct fields *fields, const char *key)
{
	const char *text = fields_text(fields, key);
	char *line;

	text += strspn(text, BLANKS);
	line = strndup(text, trimmed_length(text, strlen(text)));
	for (char *blank = line; blank && (blank = strpbrk(blank, BLANKS)); blank++)
		*blank = ' ';
	if (!line)
		error_format(fields->err, "%m");
	else if (strlen(line) > DOCUMENT_TEXT_MAX)
		error_format(fields->err, "it is longer than %d bytes; shorten it",
			     DOCUMENT_TEXT_MAX);
	else if (!fields_is_plain_text(line))
		error_format(fields->err, "it is not printable UTF-8; type it again");
	else
		return line;
	free(line);
	fields_blame(fields, key);
	return NULL;
}

/* As far as the first comma outside brackets. */
static size_t word_length(const char *text)
{
	size_t length = 0;

	for (bool inside = false; text[length] && (inside || text[length] != ','); length++)
		inside = text[length] == '[' || (inside && text[length] != ']');
	return length;
}

static bool add_range(json_t *list, const char *text, size_t max, struct error *err)
{
	struct range names;

	if (!range_parse(text, &names, err))
		return false;
	if (json_array_size(list) + names.count > max)
		return error_set(err, "there are too many; the limit is %zu", max);
	for (uint32_t i = 0; i < names.count; i++)
		if (json_array_append_new(list, json_string_nocheck(range_name(&names, i).text)))
			return error_set(err, "out of memory");
	return true;
}

static bool add_words(json_t *list, const char *text, size_t max, struct error *err)
{
	while (*(text += strspn(text, BLANKS ","))) {
		size_t length = word_length(text);
		char *word = strndup(text, trimmed_length(text, length));
		bool added = word ? add_range(list, word, max, err) : error_set(err, "%m");

		free(word);
		if (!added)
			return false;
		text += length;
	}
	return true;
}

json_t *fields_list(struct fields *fields, const char *key, size_t max)
{
	json_t *value = json_object_get(fields->object, key), *list = json_array(), *item;
	bool good = add_words(list, json_string_value(value) ?: "", max, fields->err);
	size_t i;

	json_array_foreach(value, i, item)
		good = good && add_words(list, json_string_value(item), max, fields->err);
	if (good && json_array_size(list))
		return list;
	if (good)
		error_format(fields->err, "the list is empty; write one as in [A, B]");
	json_decref(list);
	fields_blame(fields, key);
	return NULL;
}
