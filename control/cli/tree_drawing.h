/* Draws a tree's "nodes", root first, with a line for each engine and rank. No state. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/clock.h"

/* A lane that has waited less is only busy. */
#define TREE_STALLED_NS (50 * NS_PER_MS)

void tree_draw(FILE *out, json_t *nodes);
