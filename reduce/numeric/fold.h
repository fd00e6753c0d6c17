/*
 * Folds several arrays into one under the numeric contract (docs/numerics.md). The bits do not
 * depend on the instruction set or on the caller's floating-point mode. It never allocates; any
 * thread. Arrays are little-endian and may have any alignment.
 */
#pragma once

#include <stdint.h>

#include "reduce/numeric/element.h"

struct fold_spec {
	enum element_type type;
	enum element_op op;
	uint32_t ranks;   /* the divisor of an average: 1 or more */
	bool no_saturate; /* FP8 overflow gives NaN or infinity */
	bool partial;     /* below the root: write the accumulator, neither divided nor rounded */
};

struct fold_source {
	const void *data;
	bool partial; /* it holds accumulators from a fold below, not elements */
};

/* Bytes of one accumulator. For Min and Max that is an element. */
size_t fold_partial_size(enum element_type type, enum element_op op);

/*
 * Folds `count` elements of each of one or more sources, in the order given, into `out`, which
 * overlaps none of them. Returns how many FP8 results were clamped to the largest finite value
 * when rounding alone would have overflowed.
 */
uint64_t fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
	      unsigned source_count, size_t count);

/* The kernels that fold() uses on this CPU: "avx512-vnni", "avx512", "avx2" or "portable". */
const char *fold_variant_name(void);
