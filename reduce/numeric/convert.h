/*
 * One element to and from a double, for making and reading test data. Every float is a double, so
 * these serve float too. The caller's floating-point mode has no effect. No state; any thread.
 * An element is little-endian and may have any alignment.
 */
#pragma once

#include "reduce/numeric/element.h"

/* Exact, except for an integer beyond 2^53. Every NaN becomes the canonical NaN. */
double element_to_double(enum element_type type, const void *element);

/*
 * Rounds once, to nearest with ties to even. Past the largest finite value it gives infinity (NaN
 * in E4M3), or with `saturate` that largest value, for an infinite input too, as the OCP
 * conversion does. An integer type always saturates, and takes NaN as 0.
 */
void element_from_double(enum element_type type, void *element, double value, bool saturate);
