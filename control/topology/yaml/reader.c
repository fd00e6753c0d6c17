#include "control/topology/yaml/reader.h"

#include "control/topology/settings.h"

bool file_each_record(struct file_reader *r, const yaml_node_t *list,
		      const struct record_schema *schema,
		      bool (*read)(struct file_reader *, const yaml_node_t *,
				   const struct record *))
{
	for (size_t i = 0; i < list_length(list); i++) {
		const yaml_node_t *item = list_item(r->document, list, i);
		struct record record;

		if (!record_read(r->document, item, schema, &record, r->err) ||
		    !read(r, item, &record))
			return false;
	}
	return true;
}

static json_t *text_or_list(const struct document *document, const yaml_node_t *value)
{
	json_t *list;

	if (value->type != YAML_SEQUENCE_NODE)
		return json_string(scalar_text(value));
	list = json_array();
	for (size_t i = 0; i < list_length(value); i++)
		list = value_append(list, json_string(scalar_text(list_item(document, value, i))));
	return list;
}

bool file_open_fields(struct file_reader *r, const struct record *record, struct fields *fields)
{
	*fields =
		(struct fields){.object = json_object(), .directory = r->directory, .err = r->err};
	for (size_t i = 0; record->schema->keys[i]; i++) {
		const char *key = record->schema->keys[i];

		/* These have readers of their own. */
		if (!record->values[i] || !record_get(record, key) || strcmp(key, "ports") == 0 ||
		    settings_have(key))
			continue;

		json_t *value = text_or_list(r->document, record->values[i]);
		bool added =
			value ? fields_add(fields, key, value)
			      : fields_fail(fields, key, "write a value, or a list as in [A, B]");

		json_decref(value);
		if (!added)
			return false;
	}
	return true;
}

bool file_close_fields(struct file_reader *r, const yaml_node_t *item, const struct record *record,
		       struct fields *fields, bool succeeded)
{
	json_decref(fields->object);
	return succeeded ||
	       wrap_at(r, (fields->faulty ? record_get(record, fields->faulty) : NULL) ?: item);
}
