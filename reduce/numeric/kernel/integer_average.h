/*
 * The average of integers. Its accumulator has twice their bits and at least 32, so the sum is
 * exact. It is signed, for unsigned elements too.
 */
#pragma once

#include "reduce/numeric/format.h"
#include "reduce/numeric/kernel/integer.h"

typedef uint8_t u8quarter __attribute__((vector_size(VECTOR_BYTES / 4)));
typedef uint16_t u16half __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef int32_t i32half __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef uint32_t u32half __attribute__((vector_size(VECTOR_BYTES / 2)));

/* The elements that go with one vector of accumulators. */
union narrow_lanes {
	u8quarter u8;
	u16half u16;
	u32half u32;
};

INLINE unsigned widened_size(unsigned size)
{
	return size == 4 ? 8 : 4;
}

INLINE size_t narrow_bytes(unsigned size)
{
	return VECTOR_BYTES / widened_size(size) * size;
}

/* `sign` has the elements' sign bit, if they have one, in each lane. */
INLINE u8v load_widened(unsigned size, u8v sign, const struct fold_source *source, size_t index)
{
	union narrow_lanes x;
	u8v wide;

	if (source->partial)
		return vector_load(source->data, index);
	memcpy(&x, (const char *)source->data + index * narrow_bytes(size), narrow_bytes(size));
	if (size == 4)
		wide = (u8v) __builtin_convertvector(x.u32, u64v);
	else
		wide = (u8v) __builtin_convertvector(
			size == 1 ? __builtin_convertvector(x.u8, u16half) : x.u16, u32v);
	return IN_LANES(widened_size(size), wide ^ sign, -, sign);
}

/* A sum is below 2^44, so its quotient never rounds across an integer in a double. */
INLINE i32v divide_i32(i32v sum, uint32_t ranks)
{
	return __builtin_convertvector(__builtin_convertvector(sum, f64v2) / (double)ranks, i32v);
}

INLINE u32half divide_i64(u64v sum, struct fold_spec spec)
{
	/* Only AVX-512 DQ converts 64-bit integers. Adding one to this mantissa does too. */
	const f64v bias = (f64v){0} + 0x1.8p52;
	f64v mean = ((f64v)(sum + (u64v)bias) - bias) / (double)spec.ranks;

	return element_is_unsigned(spec.type) ? __builtin_convertvector(mean, u32half)
					      : (u32half) __builtin_convertvector(mean, i32half);
}

INLINE void store_mean(unsigned size, struct fold_spec spec, char *out, size_t index, u8v sum)
{
	union narrow_lanes mean;

	if (size == 4)
		mean.u32 = divide_i64((u64v)sum, spec);
	else
		mean.u16 = __builtin_convertvector(divide_i32((i32v)sum, spec.ranks), u16half);
	if (size == 1)
		mean.u8 = __builtin_convertvector(mean.u16, u8quarter);
	memcpy(out + index * narrow_bytes(size), &mean, narrow_bytes(size));
}

INLINE void average_tiles(unsigned size, struct fold_spec spec, char *out,
			  const struct fold_source *sources, unsigned source_count, size_t count)
{
	const unsigned wide = widened_size(size);
	const u8v sign = vector_splat(format_of(spec.type).sign, wide);

	for (size_t at = 0; at < count * wide / VECTOR_BYTES; at += TILE_VECTORS) {
		u8v sums[TILE_VECTORS] = {0};

		for (unsigned s = 0; s < source_count; s++) {
			UNROLLED
			for (int i = 0; i < TILE_VECTORS; i++)
				sums[i] = combine(ELEMENT_SUM, wide, sums[i],
						  load_widened(size, sign, &sources[s], at + i));
		}
		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i++) {
			if (spec.partial)
				vector_store(out, at + i, sums[i]);
			else
				store_mean(size, spec, out, at + i, sums[i]);
		}
	}
}

INLINE __int128 load_widened_64(uint64_t sign, const struct fold_source *source, size_t index)
{
	__int128 partial;
	uint64_t element;

	if (source->partial) {
		memcpy(&partial, (const char *)source->data + index * sizeof(partial),
		       sizeof(partial));
		return partial;
	}
	memcpy(&element, (const char *)source->data + index * sizeof(element), sizeof(element));
	return (__int128)(element ^ sign) - sign;
}

/* Dividing 128 bits takes a library call, and few sums need it. */
INLINE uint64_t divide_i128(__int128 sum, int64_t ranks)
{
	return sum == (int64_t)sum ? (uint64_t)((int64_t)sum / ranks) : (uint64_t)(sum / ranks);
}

INLINE void average_64(struct fold_spec spec, char *out, const struct fold_source *sources,
		       unsigned source_count, size_t count)
{
	const uint64_t sign = format_of(spec.type).sign;

	for (size_t at = 0; at < count; at++) {
		unsigned __int128 sum = 0;

		for (unsigned s = 0; s < source_count; s++)
			sum += load_widened_64(sign, &sources[s], at);
		if (spec.partial) {
			memcpy(out + at * sizeof(sum), &sum, sizeof(sum));
		} else {
			uint64_t mean = divide_i128((__int128)sum, spec.ranks);

			memcpy(out + at * sizeof(mean), &mean, sizeof(mean));
		}
	}
}

/* Turns wrapped sums of i32 or i64 into a narrow average (spec.h). */
INLINE void divide_in_place(unsigned size, uint32_t ranks, void *sums, size_t count)
{
	for (size_t at = 0; at < count * size / VECTOR_BYTES; at++) {
		u8v sum = vector_load(sums, at);

		vector_store(sums, at,
			     size == 4 ? (u8v)divide_i32((i32v)sum, ranks)
				       : (u8v)((i64v)sum / (int64_t)ranks));
	}
}
