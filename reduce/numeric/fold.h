/*
 * Folds several arrays into one under the numeric contract (docs/numerics.md). The bits do not
 * depend on the instruction set or on the caller's floating-point mode. It never allocates; any
 * thread. Arrays are little-endian and may have any alignment.
 */
#pragma once

#include "reduce/numeric/variant.h"

/*
 * A partial is `count` accumulators, which are elements for Min and Max, and for all operators on
 * integers but Average. For the average of f32, bf16 and f64 a bitmap follows them (scaled.h), so
 * read a partial with the count that it was written with. These give its exact length, and the most
 * elements whose partial fits in `bytes`.
 */
size_t fold_partial_bytes(const struct fold_spec *spec, size_t count);
size_t fold_partial_count(const struct fold_spec *spec, size_t bytes);

/* Bytes for each element that are enough for a partial of any count. A power of two. */
size_t fold_partial_size(enum element_type type, enum element_op op);

/*
 * Folds `count` elements of each of one or more sources, in the order given, into `out`, which
 * overlaps none of them. Returns how many FP8 results were clamped to the largest finite value
 * when rounding alone would have overflowed. The type and the operator must pass
 * element_op_is_defined().
 */
uint64_t fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
	      unsigned source_count, size_t count);

/* The same with a given variant, for tests and the benchmark. */
uint64_t fold_with(const struct fold_variant *variant, const struct fold_spec *spec, void *out,
		   const struct fold_source *sources, unsigned source_count, size_t count);

/* The kernels that fold() uses on this CPU: "avx512-vnni", "avx512", "avx2" or "portable". */
const char *fold_variant_name(void);
