#include "control/topology/yaml/settings.h"

#include <stdio.h>

static const char *const setting_keys[] = {SETTINGS(SETTING_KEY)};

static const struct record_schema class_schema = {
	.what = "a class",
	.example = "tc3: {dscp: 26, weight: 5}",
	.keys = {QOS_KEYS},
	.kinds = {VALUE_ANY},
};

/* A list of DSCPs stands for its items with commas between them. */
static bool read_setting(struct file_reader *r, const yaml_node_t *value, const char *key,
			 struct settings *settings)
{
	char joined[DSCP_TEXT_SIZE] = "none";
	size_t length = 0;

	if (value->type == YAML_MAPPING_NODE)
		return fail_at(r, value, "%s takes a list; write it as in [26, 46]", key);
	for (size_t i = 0; i < list_length(value); i++) {
		const char *item = scalar_text(list_item(r->document, value, i));

		length += snprintf(joined + length, sizeof(joined) - length, "%s,", item ?: "");
		if (!item || length >= sizeof(joined))
			return fail_at(r, value,
				       "%s takes up to 64 numbers; write it as in [26, 46]", key);
	}
	return settings_set(settings, key, scalar_text(value) ?: joined, r->err) ||
	       wrap_at(r, value);
}

static bool read_class(struct file_reader *r, const yaml_node_t *item, const char *name,
		       struct settings *settings)
{
	struct record record;
	char key[NAME_SIZE];

	if (!record_read(r->document, item, &class_schema, &record, r->err))
		return false;
	for (const char *const *field = class_schema.keys; *field; field++) {
		const yaml_node_t *value = record_get(&record, *field);

		snprintf(key, sizeof(key), "%s.%s", name, *field);
		if (value && !read_setting(r, value, key, settings))
			return false;
	}
	return true;
}

static bool read_classes(struct file_reader *r, const yaml_node_t *mapping,
			 struct settings *settings)
{
	struct record_schema schema = {.what = "qos", .example = "qos: {tc3: {dscp: 26}}"};
	struct record record;

	for (enum egress_class class = 0; class < CLASS_PAUSE; class ++) {
		schema.keys[class] = egress_class_name(class);
		schema.kinds[class] = VALUE_ANY;
	}
	if (!record_read(r->document, mapping, &schema, &record, r->err))
		return false;
	for (const char *const *name = schema.keys; *name; name++)
		if (record_get(&record, *name) &&
		    !read_class(r, record_get(&record, *name), *name, settings))
			return false;
	return true;
}

bool file_read_settings(struct file_reader *r, const yaml_node_t *item, const struct record *record,
			struct settings *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(setting_keys); i++) {
		const yaml_node_t *value = record_get(record, setting_keys[i]);

		if (value && !(i == SETTING_INDEX_qos && !scalar_text(value)
				       ? read_classes(r, value, settings)
				       : read_setting(r, value, setting_keys[i], settings)))
			return false;
	}
	return settings_check(settings, r->err) || wrap_at(r, record_get(record, "qos") ?: item);
}
