#include "control/topology/yaml/items.h"

#include <stdlib.h>

#include "control/topology/script.h"

struct listed {
	const yaml_node_t *node;
	struct item item;
};

static bool parse(struct file_reader *r, const struct item_kind *kind, const char *owner,
		  struct listed *listed)
{
	struct record record;
	struct fields fields;

	if (!record_read(r->document, listed->node, &kind->schema, &record, r->err))
		return false;

	bool parsed = file_open_fields(r, &record, &fields);

	if (parsed && owner)
		fields.object = value_put(fields.object, "switch", json_string(owner));
	parsed = parsed && item_parse(r->topology, kind, &fields, &listed->item);
	return file_close_fields(r, listed->node, &record, &fields, parsed);
}

static bool refuse_repeat(const struct topology *topology, const struct item_kind *kind,
			  struct item item, struct error *err)
{
	json_t *object = kind->to_json(topology, item);

	error_format(err, "%s is given twice; keep one%s", item_key(kind, object).text,
		     kind->entries_max ? ", with a list of next hops if it has several" : "");
	json_decref(object);
	return false;
}

static bool add(struct file_reader *r, const struct item_kind *kind, struct listed *listed)
{
	struct topology *topology = r->topology;
	struct item place = item_find(topology, kind, listed->item.entries);
	uint32_t index = item_index(topology, kind, place), count = listed->item.count;

	return ((!place.count || refuse_repeat(topology, kind, place, r->err)) &&
		item_put(topology, kind, place, &listed->item, r->err) &&
		item_check(topology, kind, item_at(topology, kind, index, count), r->err)) ||
	       wrap_at(r, listed->node);
}

static int compare_listed(const void *a, const void *b, void *kind)
{
	const struct listed *left = a, *right = b;

	return ((const struct item_kind *)kind)->compare(left->item.entries, right->item.entries)
		       ?: (left->node > right->node) - (left->node < right->node);
}

/* A sorted kind is added in its order, so that no addition moves the others. */
static bool read_all(struct file_reader *r, const yaml_node_t *list, const struct item_kind *kind,
		     const char *owner, struct listed *listed)
{
	size_t count = list_length(list);

	for (size_t i = 0; i < count; i++) {
		listed[i].node = list_item(r->document, list, i);
		if (!parse(r, kind, owner, &listed[i]) ||
		    (!kind->is_sorted && !add(r, kind, &listed[i])))
			return false;
	}
	if (kind->is_sorted)
		qsort_r(listed, count, sizeof(*listed), compare_listed, (void *)kind);
	for (size_t i = 0; kind->is_sorted && i < count; i++)
		if (!add(r, kind, &listed[i]))
			return false;
	return true;
}

bool file_read_items(struct file_reader *r, const yaml_node_t *list, const struct item_kind *kind,
		     const char *owner)
{
	size_t count = list_length(list);

	if (count > kind->max)
		return fail_at(r, list_item(r->document, list, kind->max),
			       "too many %s; the limit is %u", kind->section, kind->max);

	struct listed *listed = calloc(count + 1, sizeof(*listed));
	bool done = listed ? read_all(r, list, kind, owner, listed)
			   : error_set(r->err, "%s: %m", kind->section);

	for (size_t i = 0; listed && i < count; i++)
		item_free(kind, &listed[i].item);
	free(listed);
	return done;
}

static bool read_step(struct file_reader *r, const yaml_node_t *item, const struct record *record)
{
	struct fields fields;
	bool added = file_open_fields(r, record, &fields) &&
		     topology_add_step(r->topology, &fields, item->start_mark.line + 1);

	return file_close_fields(r, item, record, &fields, added);
}

bool file_read_script(struct file_reader *r)
{
	return file_each_record(r, record_get(&r->top, "script"), &step_schema, read_step);
}
