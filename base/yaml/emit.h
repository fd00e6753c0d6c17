/* Writes a JSON value as YAML that a person would write. No state; any thread. */
#pragma once

#include <jansson.h>

/*
 * A list or a mapping below the top is on one line, unless it holds a list of mappings or is a list
 * of the top level. The caller frees the text. NULL without memory.
 */
char *yaml_from_json(const json_t *document);
