/* Min and Max. They compare bit patterns as integers, so no NaN or zero is left to the CPU. */
#pragma once

#include "reduce/numeric/format.h"
#include "reduce/numeric/kernel/vector.h"
#include "reduce/numeric/spec.h"

INLINE i8v is_nan(enum element_type type, u8v x)
{
	struct format format = format_of(type);

	return vector_greater(x & vector_splat(format.sign - 1, format.size),
			      vector_splat(MAX(format.largest, format.infinity), format.size),
			      format.size);
}

INLINE u8v canonical(enum element_type type, u8v x)
{
	struct format format = format_of(type);

	if (element_is_integer(type))
		return x;
	return vector_select(is_nan(type, x), vector_splat(format.nan, format.size), x);
}

/* Turns sign and magnitude into an integer of the same order, with -0 below +0, and back. */
INLINE u8v toggle_order(enum element_type type, u8v x)
{
	struct format format = format_of(type);

	if (element_is_integer(type))
		return x;
	return x ^ ((u8v)vector_greater((u8v){0}, x, format.size) &
		    vector_splat(format.sign - 1, format.size));
}

/* The greatest key wins. `reverse` has the bits to flip for that. A NaN beats everything. */
INLINE u8v extreme_key(enum element_type type, u8v x, u8v reverse)
{
	struct format format = format_of(type);
	u8v key = toggle_order(type, x) ^ reverse;

	if (element_is_integer(type))
		return key;
	return vector_select(is_nan(type, x), vector_splat(format.sign - 1, format.size), key);
}

/* For unsigned integers `type` is the signed one of their size. */
INLINE void extreme_tiles(enum element_type type, struct fold_spec spec, void *out,
			  const struct fold_source *sources, unsigned source_count, size_t count)
{
	struct format format = format_of(type);
	u8v reverse = vector_splat(spec.op == ELEMENT_MIN ? 0xff : 0, 1) ^
		      vector_splat(element_is_unsigned(spec.type) ? format.sign : 0, format.size);

	for (size_t at = 0; at < count * format.size / VECTOR_BYTES; at += TILE_VECTORS) {
		u8v best[TILE_VECTORS];

		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i++)
			best[i] = vector_splat(format.sign, format.size);
		for (unsigned s = 0; s < source_count; s++) {
			UNROLLED
			for (int i = 0; i < TILE_VECTORS; i++) {
				u8v x = vector_load(sources[s].data, at + i);
				u8v key = extreme_key(type, x, reverse);

				best[i] = vector_select(vector_greater(key, best[i], format.size),
							key, best[i]);
			}
		}
		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i++)
			vector_store(out, at + i,
				     canonical(type, toggle_order(type, best[i] ^ reverse)));
	}
}
