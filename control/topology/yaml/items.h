/* Reads the lists of a file that hold items (items/kind.h), and its script. */
#pragma once

#include "control/topology/items/kind.h"
#include "control/topology/yaml/reader.h"

/* `list` may be NULL. `owner` is the switch whose list it is, or NULL. */
bool file_read_items(struct file_reader *r, const yaml_node_t *list, const struct item_kind *kind,
		     const char *owner);
bool file_read_script(struct file_reader *r);
