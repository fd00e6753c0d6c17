/* What to fold, and how (fold.h). Plain data; any thread. */
#pragma once

#include <stdint.h>

#include "reduce/numeric/element.h"

struct fold_spec {
	enum element_type type;
	enum element_op op;
	uint32_t ranks;   /* the divisor of an average: 1 or more */
	bool no_saturate; /* FP8 overflow gives NaN or infinity */
	bool partial;     /* below the root: write the accumulator, neither divided nor rounded */
	/*
	 * An average's accumulator is that of a sum, and can overflow. Old hosts ask for this, and
	 * it has no effect on the types after i64, which they lack.
	 */
	bool narrow_average;
	bool timing_only; /* a simulation without elements: read and write nothing */
};

struct fold_source {
	const void *data;
	bool partial; /* it holds accumulators from a fold below, not elements */
};

static inline bool fold_is_wide_average(const struct fold_spec *spec)
{
	return spec->op == ELEMENT_AVG && (!spec->narrow_average || spec->type > ELEMENT_I64);
}
