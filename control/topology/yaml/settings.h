/* Reads a node's settings, from its own item or from `switch_defaults`. */
#pragma once

#include "control/topology/settings.h"
#include "control/topology/yaml/reader.h"

/* For a schema that has every setting. */
#define SETTING_KEY(field, ...) #field,
#define SETTING_KIND(field, option, type, ...) \
	SETTING_##type == SETTING_DSCP || SETTING_##type == SETTING_PFC_DSCP || \
			SETTING_##type == SETTING_QOS \
		? VALUE_ANY \
		: VALUE_TEXT,

/* Amends `settings`. A fault that no single key has is blamed on `item`. */
bool file_read_settings(struct file_reader *r, const yaml_node_t *item, const struct record *record,
			struct settings *settings);
