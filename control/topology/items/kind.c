#include "control/topology/items/kind.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

/* The array's pointer has its entries' type, so it is copied and not cast. */
static char *array_of(const struct topology *topology, const struct item_kind *kind)
{
	char *array;

	memcpy(&array, (const char *)topology + kind->array_at, sizeof(array));
	return array;
}

static uint32_t *count_of(const struct topology *topology, const struct item_kind *kind)
{
	return (uint32_t *)((const char *)topology + kind->count_at);
}

uint32_t item_index(const struct topology *topology, const struct item_kind *kind, struct item item)
{
	return item.entries ? ((char *)item.entries - array_of(topology, kind)) / kind->entry_bytes
			    : 0;
}

static void *entry_at(const struct item_kind *kind, void *entries, uint32_t index)
{
	return entries ? (char *)entries + index * kind->entry_bytes : NULL;
}

struct item item_at(const struct topology *topology, const struct item_kind *kind, uint32_t index,
		    uint32_t count)
{
	return (struct item){entry_at(kind, array_of(topology, kind), index), count};
}

/* The entries from `first` on that are named as `entry` is. */
static struct item named_from(const struct topology *topology, const struct item_kind *kind,
			      uint32_t first, const void *entry)
{
	struct item item = item_at(topology, kind, first, 0);

	while (first + item.count < *count_of(topology, kind) &&
	       kind->compare(entry_at(kind, item.entries, item.count), entry) == 0)
		item.count++;
	return item;
}

bool item_next(const struct topology *topology, const struct item_kind *kind, struct item *item)
{
	uint32_t next = item_index(topology, kind, *item) + item->count;

	if (next >= *count_of(topology, kind))
		return false;
	*item = named_from(topology, kind, next, entry_at(kind, array_of(topology, kind), next));
	return true;
}

struct item item_find(const struct topology *topology, const struct item_kind *kind,
		      const void *entry)
{
	char *array = array_of(topology, kind);
	uint32_t low = 0, high = *count_of(topology, kind);

	while (low < high) {
		uint32_t at = kind->is_sorted ? (low + high) / 2 : low;
		int order = kind->compare(entry_at(kind, array, at), entry);

		if (kind->is_sorted ? order < 0 : order != 0)
			low = at + 1;
		else
			high = at;
	}
	return named_from(topology, kind, low, entry);
}

struct item_key item_key(const struct item_kind *kind, const json_t *object)
{
	struct item_key key;
	size_t length = snprintf(key.text, sizeof(key.text), "%s", kind->name);

	for (const char *const *word = kind->words; *word; word++) {
		const json_t *value = json_object_get(object, *word);

		if (json_is_string(value))
			length += snprintf(key.text + length, sizeof(key.text) - length, " %s",
					   json_string_value(value));
		else if (value)
			length += snprintf(key.text + length, sizeof(key.text) - length,
					   " %" JSON_INTEGER_FORMAT, json_integer_value(value));
	}
	return key;
}

json_t *item_value(const struct item_kind *kind, json_t *object)
{
	json_t *lone;

	for (const char *const *word = kind->words; *word; word++)
		json_object_del(object, *word);
	if (!object || !kind->lone_field)
		return object;
	lone = json_incref(json_object_get(object, kind->lone_field)) ?: json_true();
	json_decref(object);
	return lone;
}

bool item_parse(const struct topology *topology, const struct item_kind *kind,
		struct fields *fields, struct item *item)
{
	item->entries = calloc(kind->entries_max ?: 1, kind->entry_bytes);
	item->count = item->entries != NULL;
	if (!item->entries)
		return error_set(fields->err, "%s: %m", kind->name);
	if (!kind->parse_name(topology, fields, item->entries) ||
	    (kind->parse && !kind->parse(topology, fields, item)))
		return false;
	/* A file's items are all held at once, so the spare room goes back. */
	void *fitted = reallocarray(item->entries, item->count, kind->entry_bytes);

	item->entries = fitted ?: item->entries;
	return true;
}

static void release(const struct item_kind *kind, struct item item)
{
	for (uint32_t i = 0; kind->release && i < item.count; i++)
		kind->release(entry_at(kind, item.entries, i));
}

void item_free(const struct item_kind *kind, struct item *item)
{
	release(kind, *item);
	free(item->entries);
	*item = (struct item){0};
}

/* The array doubles, so that a long list is not copied for each item. */
static bool make_room(struct topology *topology, const struct item_kind *kind, uint32_t count,
		      struct error *err)
{
	char *array = array_of(topology, kind);

	if (count > kind->max)
		return error_set(err, "too many %s; the limit is %u", kind->section, kind->max);
	if (array && malloc_usable_size(array) >= count * kind->entry_bytes)
		return true;
	array = reallocarray(array, 2 * (size_t)count + 1, kind->entry_bytes);
	if (!array)
		return error_set(err, "%s: %m", kind->section);
	memcpy((char *)topology + kind->array_at, &array, sizeof(array));
	return true;
}

/* Makes the `before` entries at `at` into `after` of them, for which there is room. */
static void resize(struct topology *topology, const struct item_kind *kind, uint32_t at,
		   uint32_t before, uint32_t after)
{
	uint32_t *count = count_of(topology, kind);
	char *first = array_of(topology, kind) + at * kind->entry_bytes;

	release(kind, (struct item){first, before});
	if (before != after)
		memmove(first + after * kind->entry_bytes, first + before * kind->entry_bytes,
			(*count - at - before) * kind->entry_bytes);
	*count += after - before;
}

bool item_put(struct topology *topology, const struct item_kind *kind, struct item place,
	      struct item *item, struct error *err)
{
	uint32_t at = item_index(topology, kind, place);

	if (!make_room(topology, kind, *count_of(topology, kind) - place.count + item->count, err))
		return false;
	resize(topology, kind, at, place.count, item->count);
	memcpy(array_of(topology, kind) + at * kind->entry_bytes, item->entries,
	       item->count * kind->entry_bytes);
	free(item->entries);
	*item = (struct item){0};
	return true;
}

void item_remove(struct topology *topology, const struct item_kind *kind, struct item item)
{
	if (item.count)
		resize(topology, kind, item_index(topology, kind, item), item.count, 0);
}

bool item_check(const struct topology *topology, const struct item_kind *kind, struct item item,
		struct error *err)
{
	for (uint32_t i = 0; kind->check && i < item.count; i++) {
		if (kind->check(topology, entry_at(kind, item.entries, i), err))
			continue;

		json_t *object = kind->to_json(topology, item);

		error_prepend(err, "%s", item_key(kind, object).text);
		json_decref(object);
		return false;
	}
	return true;
}
