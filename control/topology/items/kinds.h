/* Every kind of item. Constant data. */
#pragma once

#include "control/topology/items/kind.h"

#define ITEM_KIND_COUNT 8

/* Each comes after those that it refers to. NULL follows the last. */
extern const struct item_kind *const item_kinds[ITEM_KIND_COUNT + 1];
