/*
 * Sum and average of floats. A tile of accumulators stays in registers while every source is added
 * to it. The tile is typed as FP32, and FP64 casts it.
 */
#pragma once

#include "reduce/numeric/kernel/bf16.h"
#include "reduce/numeric/kernel/extreme.h"
#include "reduce/numeric/kernel/fp8.h"
#include "reduce/numeric/spec.h"

INLINE enum element_type accumulator_type(enum element_type type)
{
	return format_of(type).size < sizeof(float) ? ELEMENT_F32 : type;
}

/* The bytes of elements that make one tile of accumulators. */
INLINE size_t element_tile_bytes(enum element_type type)
{
	return TILE_BYTES * format_of(type).size / format_of(accumulator_type(type)).size;
}

/* These types widen fastest into even and odd elements. Partials are in plain order. */
INLINE bool is_unzipped(enum element_type type)
{
	return type == ELEMENT_BF16 || format_of(type).size == 1;
}

INLINE f32v add(enum element_type type, f32v sum, f32v x)
{
	return type == ELEMENT_F64 ? (f32v)((f64v)sum + (f64v)x) : sum + x;
}

INLINE f32v divide(enum element_type type, f32v sum, uint32_t ranks)
{
	return type == ELEMENT_F64 ? (f32v)((f64v)sum / (double)ranks) : sum / (float)ranks;
}

/* Only E4M3 has a scale (fp8.h). */
INLINE void rescale(enum element_type type, f32v tile[TILE_VECTORS], float factor)
{
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i++)
		tile[i] = type == ELEMENT_E4M3 ? tile[i] * factor : tile[i];
}

INLINE void load_partial_pair(enum element_type type, f32v pair[2], const char *partials, int index)
{
	pair[0] = (f32v)vector_load(partials, index);
	pair[1] = (f32v)vector_load(partials, index + 1);
	if (is_unzipped(type))
		vector_unzip(pair);
}

INLINE void add_partials(enum element_type type, f32v sums[TILE_VECTORS], const char *partials)
{
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i += 2) {
		f32v pair[2];

		load_partial_pair(type, pair, partials, i);
		if (type == ELEMENT_E4M3) {
			pair[0] *= 1 / E4M3_SCALE;
			pair[1] *= 1 / E4M3_SCALE;
		}
		sums[i] = add(type, sums[i], pair[0]);
		sums[i + 1] = add(type, sums[i + 1], pair[1]);
	}
}

INLINE void add_elements(enum element_type type, f32v sums[TILE_VECTORS], const char *elements,
			 u8v peaks[TILE_VECTORS / 4])
{
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i++) {
		if (type == ELEMENT_F16)
			sums[i] += vector_load_f16(elements + i * VECTOR_BYTES / 2);
		else if (type == ELEMENT_BF16 && i % 2 == 0)
			add_bf16(&sums[i], (u32v)vector_load(elements, i / 2));
		else if (type == ELEMENT_E5M2 && i % 4 == 0)
			add_e5m2(&sums[i], vector_load(elements, i / 4));
		else if (type == ELEMENT_E4M3 && i % 4 == 0)
			add_e4m3(&sums[i], vector_load(elements, i / 4), &peaks[i / 4]);
	}
}

INLINE void add_sources(enum element_type type, f32v sums[TILE_VECTORS],
			const struct fold_source *sources, unsigned source_count, size_t tile)
{
	u8v peaks[TILE_VECTORS / 4] = {0};

	for (const struct fold_source *s = sources; s < sources + source_count; s++) {
		const char *data = s->data;

		if (type == accumulator_type(type) || __builtin_expect(s->partial, false))
			add_partials(type, sums, data + tile * TILE_BYTES);
		else
			add_elements(type, sums, data + tile * element_tile_bytes(type), peaks);
	}
	if (type == ELEMENT_E4M3) {
		add_e4m3_nans(&sums[0], peaks[0]);
		add_e4m3_nans(&sums[4], peaks[1]);
	}
}

/* NaNs are rare, and one in the tile shows in the tile's total, so look there first. */
INLINE void make_nans_canonical(enum element_type type, f32v sums[TILE_VECTORS])
{
	enum element_type wide = accumulator_type(type);
	f32v total = add(wide, add(wide, add(wide, sums[0], sums[1]), add(wide, sums[2], sums[3])),
			 add(wide, add(wide, sums[4], sums[5]), add(wide, sums[6], sums[7])));

	if (__builtin_expect(!vector_count(is_nan(wide, (u8v)total)), true))
		return;
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i++)
		sums[i] = (f32v)canonical(wide, (u8v)sums[i]);
}

INLINE void store_partials(enum element_type type, char *out, f32v sums[TILE_VECTORS])
{
	make_nans_canonical(type, sums);
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i++) {
		if (is_unzipped(type) && i % 2 == 0)
			vector_zip(&sums[i]);
		vector_store(out, i, (u8v)sums[i]);
	}
}

/* Returns how many saturated. The canonical FP32 NaN rounds to that of a 16-bit type. */
INLINE uint64_t store_rounded(enum element_type type, char *out, f32v sums[TILE_VECTORS],
			      bool saturate)
{
	uint64_t saturated = 0;

	if (format_of(type).size == 2)
		make_nans_canonical(type, sums);
	UNROLLED
	for (int i = 0; i < TILE_VECTORS; i += 2) {
		if (type == ELEMENT_F16)
			vector_store(out, i / 2, (u8v)vector_to_f16(sums[i], sums[i + 1], false));
		else if (type == ELEMENT_BF16)
			vector_store(out, i / 2, round_bf16(&sums[i]));
		else if (i % 4 == 0)
			vector_store(out, i / 4, round_fp8(type, &sums[i], saturate, &saturated));
	}
	return saturated;
}

INLINE uint64_t sum_tiles(enum element_type type, struct fold_spec spec, char *out,
			  const struct fold_source *sources, unsigned source_count, size_t count)
{
	struct format wide = format_of(accumulator_type(type));
	/* -0 + x is x for every x, +0 included. */
	f32v zero = (f32v)vector_splat(wide.sign, wide.size);
	bool average = spec.op == ELEMENT_AVG && !spec.partial;
	uint64_t saturated = 0;

	for (size_t tile = 0; tile < count * wide.size / TILE_BYTES; tile++) {
		f32v sums[TILE_VECTORS] = {zero, zero, zero, zero, zero, zero, zero, zero};

		add_sources(type, sums, sources, source_count, tile);
		if (average) {
			UNROLLED
			for (int i = 0; i < TILE_VECTORS; i++)
				sums[i] = divide(type, sums[i], spec.ranks);
		}
		if (type == accumulator_type(type) || spec.partial) {
			rescale(type, sums, E4M3_SCALE);
			store_partials(type, out + tile * TILE_BYTES, sums);
		} else {
			saturated += store_rounded(type, out + tile * element_tile_bytes(type),
						   sums, !spec.no_saturate);
		}
	}
	return saturated;
}
