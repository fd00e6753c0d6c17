/* The one kernel. Each variant's file compiles it for its own vectors (vector.h). */
#pragma once

#include "reduce/numeric/kernel/extreme.h"
#include "reduce/numeric/kernel/integer_average.h"
#include "reduce/numeric/kernel/interface.h"
#include "reduce/numeric/kernel/sum.h"

_Static_assert(TILE_BYTES <= FOLD_TILE_BYTES_MAX, "fold.c pads a source's end to one tile");

INLINE uint64_t kernel_for(enum element_type type, const struct fold_spec *spec, void *out,
			   const struct fold_source *sources, unsigned source_count, size_t count)
{
	if (spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX)
		extreme_tiles(type, spec->op, out, sources, source_count, count);
	else if (type == ELEMENT_I32 && fold_is_wide_average(spec))
		average_i32(*spec, out, sources, source_count, count);
	else if (type == ELEMENT_I64 && fold_is_wide_average(spec))
		average_i64(*spec, out, sources, source_count, count);
	else
		return sum_tiles(type, *spec, out, sources, source_count, count);
	return 0;
}

static uint64_t kernel(const struct fold_spec *spec, void *out, const struct fold_source *sources,
		       unsigned source_count, size_t count)
{
	switch (spec->type) {
	case ELEMENT_F32:
		return kernel_for(ELEMENT_F32, spec, out, sources, source_count, count);
	case ELEMENT_BF16:
		return kernel_for(ELEMENT_BF16, spec, out, sources, source_count, count);
	case ELEMENT_E4M3:
		return kernel_for(ELEMENT_E4M3, spec, out, sources, source_count, count);
	case ELEMENT_E5M2:
		return kernel_for(ELEMENT_E5M2, spec, out, sources, source_count, count);
	case ELEMENT_F16:
		return kernel_for(ELEMENT_F16, spec, out, sources, source_count, count);
	case ELEMENT_F64:
		return kernel_for(ELEMENT_F64, spec, out, sources, source_count, count);
	case ELEMENT_I32:
		return kernel_for(ELEMENT_I32, spec, out, sources, source_count, count);
	case ELEMENT_I64:
		return kernel_for(ELEMENT_I64, spec, out, sources, source_count, count);
	default:
		break;
	}
	__builtin_trap();
}
