/*
 * For the methods that add, change or delete one item of the topology (control/topology/diff.h).
 * Their parameters have the keys of a topology file. The control thread only.
 */
#pragma once

#include "switch/rpc/common.h"

/* Returned by value, so that `edit_key(...).text` can be an argument. */
struct edit_key {
	char text[256];
};

struct edit_key edit_key(const char *format, ...) PRINTF_LIKE(1, 2);

/* A new object of the parameters but those named, with numbers as people would type them. */
#define EDIT_VALUE(params, ...) edit_value(params, (const char *const[]){__VA_ARGS__, NULL})
json_t *edit_value(json_t *params, const char *const *left_out);

/* These take `value`, and answer with the item as the topology now has it and its "name". */

/* Refuses an item that exists. */
json_t *edit_add(struct running *running, const char *key, json_t *value, struct error *err);
/* Gives an item that exists the keys of `value`, and takes away those that are null there. */
json_t *edit_set(struct running *running, const char *key, json_t *value, struct error *err);
json_t *edit_delete(struct running *running, const char *key, struct error *err);
