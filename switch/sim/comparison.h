/* The trials of one run, side by side. The caller owns the struct. Main thread. */
#pragma once

#include "switch/sim/trial.h"

struct comparison {
	struct trial trials[VARIANTS_MAX];
	size_t count;
};

/* The first of those that got furthest. The others' rows are for the same cases as its own. */
const struct trial *comparison_longest(const struct comparison *comparison);
/* The first trial's time for that row over this one's, or 0 if either has none. */
double comparison_speedup(const struct comparison *comparison, const struct trial *trial,
			  size_t row);

/* A new reference: the only trial's document, or one with the rows of them all. */
json_t *comparison_json(const struct comparison *comparison);
/* A table that follows the trials' own. */
void comparison_print(const struct comparison *comparison, FILE *out);
