/* Draws a tree's "nodes", root first, with a line for each engine and rank. No state. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void tree_draw(FILE *out, json_t *nodes);
