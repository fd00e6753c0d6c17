/* The results of replay cases (cases.h), for people and for test runners. No state. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

size_t results_failed(json_t *results);

/* A line for each, after `prefix`. Of each kind it prints the first few, and counts the rest. */
void results_print_differences(FILE *out, const char *prefix, json_t *differences);

void results_print(FILE *out, json_t *results, bool updated);
void results_print_tap(FILE *out, json_t *results);
void results_print_junit(FILE *out, json_t *results);
