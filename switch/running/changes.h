/* Questions about a difference between two topologies (control/topology/diff.h). No state. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Whether the key is of that kind of item, such as "port". */
bool changes_key_is(const char *key, const char *kind);
/* Whether a difference has an item of one of `kinds`, which ends with NULL. */
bool changes_touch(json_t *changes, const char *const *kinds);
#define CHANGES_TOUCH(changes, ...) changes_touch(changes, (const char *const[]){__VA_ARGS__, NULL})
