/* The one kernel. Each variant's file compiles it for its own vectors (vector.h). */
#pragma once

#include "reduce/numeric/kernel/extreme.h"
#include "reduce/numeric/kernel/integer_average.h"
#include "reduce/numeric/kernel/interface.h"
#include "reduce/numeric/kernel/product.h"

_Static_assert(TILE_BYTES <= FOLD_TILE_BYTES_MAX, "fold.c pads a source's end to one tile");

INLINE uint64_t fold_floats(enum element_type type, const struct fold_spec *spec, void *out,
			    const struct fold_source *sources, unsigned source_count, size_t count)
{
	if (spec->op == ELEMENT_SUM || spec->op == ELEMENT_AVG)
		return sum_tiles(type, *spec, out, sources, source_count, count);
	if (spec->op == ELEMENT_PROD)
		return product_tiles(type, *spec, out, sources, source_count, count);
	extreme_tiles(type, *spec, out, sources, source_count, count);
	return 0;
}

INLINE void average_integers(unsigned size, const struct fold_spec *spec, void *out,
			     const struct fold_source *sources, unsigned source_count, size_t count)
{
	if (size >= 4 && !fold_is_wide_average(spec)) {
		integer_tiles(ELEMENT_SUM, size, out, sources, source_count, count);
		if (!spec->partial)
			divide_in_place(size, spec->ranks, out, count);
	} else if (size == 8) {
		average_64(*spec, out, sources, source_count, count);
	} else {
		average_tiles(size, *spec, out, sources, source_count, count);
	}
}

/* `type` is signed. The unsigned type of its size shares its loops. Nothing saturates. */
INLINE uint64_t fold_integers(enum element_type type, const struct fold_spec *spec, void *out,
			      const struct fold_source *sources, unsigned source_count,
			      size_t count)
{
	const unsigned size = format_of(type).size;

	switch (spec->op) {
	case ELEMENT_MIN:
	case ELEMENT_MAX:
		extreme_tiles(type, *spec, out, sources, source_count, count);
		break;
	case ELEMENT_AVG:
		average_integers(size, spec, out, sources, source_count, count);
		break;
	case ELEMENT_SUM:
		integer_tiles(ELEMENT_SUM, size, out, sources, source_count, count);
		break;
	case ELEMENT_PROD:
		integer_tiles(ELEMENT_PROD, size, out, sources, source_count, count);
		break;
	case ELEMENT_BAND:
		integer_tiles(ELEMENT_BAND, size, out, sources, source_count, count);
		break;
	case ELEMENT_BOR:
		integer_tiles(ELEMENT_BOR, size, out, sources, source_count, count);
		break;
	case ELEMENT_BXOR:
		integer_tiles(ELEMENT_BXOR, size, out, sources, source_count, count);
		break;
	case ELEMENT_LAND:
		integer_tiles(ELEMENT_LAND, size, out, sources, source_count, count);
		break;
	case ELEMENT_LOR:
		integer_tiles(ELEMENT_LOR, size, out, sources, source_count, count);
		break;
	case ELEMENT_LXOR:
		integer_tiles(ELEMENT_LXOR, size, out, sources, source_count, count);
		break;
	case ELEMENT_OP_COUNT:
		__builtin_trap();
	}
	return 0;
}

static uint64_t kernel(const struct fold_spec *spec, void *out, const struct fold_source *sources,
		       unsigned source_count, size_t count)
{
	switch (spec->type) {
	case ELEMENT_F32:
		return fold_floats(ELEMENT_F32, spec, out, sources, source_count, count);
	case ELEMENT_BF16:
		return fold_floats(ELEMENT_BF16, spec, out, sources, source_count, count);
	case ELEMENT_E4M3:
		return fold_floats(ELEMENT_E4M3, spec, out, sources, source_count, count);
	case ELEMENT_E5M2:
		return fold_floats(ELEMENT_E5M2, spec, out, sources, source_count, count);
	case ELEMENT_F16:
		return fold_floats(ELEMENT_F16, spec, out, sources, source_count, count);
	case ELEMENT_F64:
		return fold_floats(ELEMENT_F64, spec, out, sources, source_count, count);
	case ELEMENT_I8:
	case ELEMENT_U8:
		return fold_integers(ELEMENT_I8, spec, out, sources, source_count, count);
	case ELEMENT_I16:
	case ELEMENT_U16:
		return fold_integers(ELEMENT_I16, spec, out, sources, source_count, count);
	case ELEMENT_I32:
	case ELEMENT_U32:
		return fold_integers(ELEMENT_I32, spec, out, sources, source_count, count);
	case ELEMENT_I64:
	case ELEMENT_U64:
		return fold_integers(ELEMENT_I64, spec, out, sources, source_count, count);
	case ELEMENT_TYPE_COUNT:
		break;
	}
	__builtin_trap();
}
