#include "base/yaml/emit.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <yaml.h>

#include "base/macros.h"

/* Whether a reader of YAML 1.1 would take the bare text for something else. */
static bool needs_quotes(const char *text)
{
	static const char *const words[] = {"~", "null", "true", "false", "yes", "no",   "y",
					    "n", "on",   "off",  "<<",    "=",   ".inf", ".nan"};
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasecmp(text, words[i]) == 0)
			return true;
	strtod(text, &end);
	return !*end || !text[strspn(text, "0123456789_:")];
}

static bool emit_text(yaml_emitter_t *emitter, const char *text, bool is_quoted)
{
	yaml_event_t event;

	return yaml_scalar_event_initialize(
		       &event, NULL, NULL, (const yaml_char_t *)text, -1, true, true,
		       is_quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE) &&
	       yaml_emitter_emit(emitter, &event);
}

static bool emit_scalar(yaml_emitter_t *emitter, const json_t *value)
{
	if (json_is_string(value))
		return emit_text(emitter, json_string_value(value),
				 needs_quotes(json_string_value(value)));

	char *text = json_dumps(value, JSON_ENCODE_ANY);
	bool emitted = text && emit_text(emitter, text, false);

	free(text);
	return emitted;
}

static bool holds_list_of_mappings(const json_t *value)
{
	const char *key;
	json_t *item;
	size_t i;

	json_array_foreach(value, i, item)
		if (json_is_object(item))
			return true;
	json_object_foreach((json_t *)value, key, item)
		if (holds_list_of_mappings(item))
			return true;
	return false;
}

static bool emit(yaml_emitter_t *emitter, const json_t *value, unsigned depth);

static bool emit_list(yaml_emitter_t *emitter, const json_t *list, unsigned depth)
{
	bool is_block = depth <= 1 || holds_list_of_mappings(list);
	yaml_event_t event;
	json_t *item;
	size_t i;

	if (!yaml_sequence_start_event_initialize(&event, NULL, NULL, true,
						  is_block ? YAML_BLOCK_SEQUENCE_STYLE
							   : YAML_FLOW_SEQUENCE_STYLE) ||
	    !yaml_emitter_emit(emitter, &event))
		return false;
	json_array_foreach(list, i, item)
		if (!emit(emitter, item, depth + 1))
			return false;
	return yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_mapping(yaml_emitter_t *emitter, const json_t *mapping, unsigned depth)
{
	bool is_block = !depth || holds_list_of_mappings(mapping);
	yaml_event_t event;
	const char *key;
	json_t *item;

	if (!yaml_mapping_start_event_initialize(&event, NULL, NULL, true,
						 is_block ? YAML_BLOCK_MAPPING_STYLE
							  : YAML_FLOW_MAPPING_STYLE) ||
	    !yaml_emitter_emit(emitter, &event))
		return false;
	json_object_foreach((json_t *)mapping, key, item)
		if (!emit_text(emitter, key, needs_quotes(key)) || !emit(emitter, item, depth + 1))
			return false;
	return yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit(yaml_emitter_t *emitter, const json_t *value, unsigned depth)
{
	if (json_is_array(value))
		return emit_list(emitter, value, depth);
	return json_is_object(value) ? emit_mapping(emitter, value, depth)
				     : emit_scalar(emitter, value);
}

static bool emit_document(FILE *out, const json_t *document)
{
	yaml_emitter_t emitter;
	yaml_event_t event;

	if (!yaml_emitter_initialize(&emitter))
		return false;
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_unicode(&emitter, true);
	yaml_emitter_set_width(&emitter, -1);

	bool emitted = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
		       yaml_emitter_emit(&emitter, &event) &&
		       yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true) &&
		       yaml_emitter_emit(&emitter, &event) && emit(&emitter, document, 0) &&
		       yaml_document_end_event_initialize(&event, true) &&
		       yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);

	yaml_emitter_delete(&emitter);
	return emitted;
}

char *yaml_from_json(const json_t *document)
{
	char *text = NULL;
	size_t length;
	FILE *out = document ? open_memstream(&text, &length) : NULL;
	bool emitted = out && emit_document(out, document);

	if (out && fclose(out) == 0 && emitted)
		return text;
	free(text);
	return NULL;
}
