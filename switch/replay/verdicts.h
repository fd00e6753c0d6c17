/* The results of replay cases (cases.h), for people and for test runners. No state. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

size_t verdicts_failed(json_t *results);

void verdicts_print(FILE *out, json_t *results, bool updated);
void verdicts_print_tap(FILE *out, json_t *results);
void verdicts_print_junit(FILE *out, json_t *results);
