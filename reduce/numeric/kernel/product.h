/* The product of floats. Its accumulators are those of a sum, but without E4M3's scale. */
#pragma once

#include "reduce/numeric/kernel/sum.h"

/*
 * An FP8 product that overflows FP32 becomes the largest finite FP32 and stays that, unless a
 * factor is zero, infinite or NaN. So finite inputs never give an infinity or a NaN.
 */
INLINE f32v multiply_fp8(f32v a, f32v b)
{
	const int32_t magnitude = INT32_MAX, largest = (int32_t)format_of(ELEMENT_F32).largest;
	i32v x = (i32v)a & magnitude, y = (i32v)b & magnitude, product = (i32v)(a * b);
	i32v overflowed = ((product & magnitude) > largest) | (x == largest) | (y == largest);
	i32v ordinary = (x <= largest) & (y <= largest) & ((product & magnitude) != 0);

	return (f32v)vector_select((i8v)(overflowed & ordinary),
				   (u8v)((product & ~magnitude) | largest), (u8v)product);
}

INLINE f32v multiply(enum element_type type, f32v a, f32v b)
{
	if (type == ELEMENT_F64)
		return (f32v)((f64v)a * (f64v)b);
	return format_of(type).size == 1 ? multiply_fp8(a, b) : a * b;
}

INLINE void load_factors(enum element_type type, f32v factors[TILE_VECTORS],
			 struct fold_source source, size_t tile)
{
	if (type == accumulator_type(type) || source.partial) {
		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i += 2)
			load_partial_pair(type, &factors[i],
					  (const char *)source.data + tile * TILE_BYTES, i);
		return;
	}
	/* Adding to -0 widens an element and changes nothing else. */
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i++)
		factors[i] = -(f32v){0};
	add_sources(type, factors, &source, 1, tile);
	rescale(type, factors, E4M3_SCALE);
}

INLINE uint64_t product_tiles(enum element_type type, struct fold_spec spec, char *out,
			      const struct fold_source *sources, unsigned source_count,
			      size_t count)
{
	size_t tiles = count * format_of(accumulator_type(type)).size / TILE_BYTES;
	f32v one = type == ELEMENT_F64 ? (f32v)((f64v){0} + 1) : (f32v){0} + 1;
	uint64_t saturated = 0;

	for (size_t tile = 0; tile < tiles; tile++) {
		f32v products[TILE_VECTORS] = {one, one, one, one, one, one, one, one};

		for (unsigned s = 0; s < source_count; s++) {
			f32v factors[TILE_VECTORS];

			load_factors(type, factors, sources[s], tile);
			UNROLLED
			for (int i = 0; i < TILE_VECTORS; i++)
				products[i] = multiply(type, products[i], factors[i]);
		}
		if (type == accumulator_type(type) || spec.partial) {
			store_partials(type, out + tile * TILE_BYTES, products);
		} else {
			/* This loses bits only of values that round to zero anyway. */
			rescale(type, products, 1 / E4M3_SCALE);
			saturated += store_rounded(type, out + tile * element_tile_bytes(type),
						   products, !spec.no_saturate);
		}
	}
	return saturated;
}
