/*
 * FP8 by way of FP16, which CPUs convert in one instruction. E5M2 is the high byte of an FP16.
 * E4M3, moved down one bit below its sign, is an FP16 of 1/256 the value, subnormals included.
 * Its accumulators keep that scale, which changes no rounding: sums are far inside FP32's range.
 *
 * One vector of FP8 goes with four of FP32: the even and the odd elements of its first half, then
 * those of its second half. In that order no byte has to leave its 16-bit lane.
 */
#pragma once

#include "reduce/numeric/format.h"
#include "reduce/numeric/kernel/vector.h"

#define E4M3_SCALE 256.0f

INLINE void add_f16(f32v *low_sum, f32v *high_sum, u16v halves)
{
	*low_sum += vector_load_f16(&halves);
	*high_sum += vector_load_f16((char *)&halves + VECTOR_BYTES / 2);
}

INLINE void add_e5m2(f32v sums[4], u8v codes)
{
	add_f16(&sums[0], &sums[2], (u16v)codes << 8);
	add_f16(&sums[1], &sums[3], (u16v)codes & 0xff00);
}

/* A NaN is added as 480. `peak` keeps twice the largest code seen, for add_e4m3_nans(). */
INLINE void add_e4m3(f32v sums[4], u8v codes, u8v *peak)
{
	add_f16(&sums[0], &sums[2], (u16v)vector_low_byte_times_128((i16v)codes) & 0xbf80);
	add_f16(&sums[1], &sums[3], (u16v)((i16v)codes >> 1) & 0xbf80);
	*peak = vector_max_u8(*peak, codes + codes);
}

INLINE void add_e4m3_nans(f32v sums[4], u8v peak)
{
	i8v nan = peak == 0xfe;

	/* In E5M2, 0xff is a NaN, and 0x80 is -0, which changes no sum. */
	if (__builtin_expect(vector_count(nan) > 0, false))
		add_e5m2(sums, (u8v)nan | 0x80);
}

/*
 * Sets the seventh significant bit if any below it is set ("round to odd"). That bit survives
 * truncation to FP16 from half the smallest FP8 up, so rounding the FP16 equals rounding the sum.
 */
INLINE f32v round_to_odd(f32v sum)
{
	const uint32_t seventh = 1 << 17;

	return (f32v)((u32v)sum | (((u32v)sum + (seventh - 1)) & seventh));
}

/* Rounds FP16 magnitudes, given as their high and low bytes. Overflow runs on past the format. */
INLINE u8v round_magnitude(enum element_type type, u8v high, u8v low)
{
	if (type == ELEMENT_E4M3) {
		high += high - (u8v)((i8v)low < 0);
		low += low;
	}
	/* Up if above one half, or at one half and odd. A true comparison is -1. */
	return high - (u8v)((i8v)((low | (high & 1)) ^ 0x80) > 0);
}

INLINE u8v round_fp8(enum element_type type, const f32v sums[4], bool saturate, uint64_t *saturated)
{
	struct format format = format_of(type);
	u16v even = vector_to_f16(round_to_odd(sums[0]), round_to_odd(sums[2]), true);
	u16v odd = vector_to_f16(round_to_odd(sums[1]), round_to_odd(sums[3]), true);
	u8v high = (u8v)(even >> 8 | (odd & 0xff00));
	u8v low = (u8v)((even & 0xff) | odd << 8);
	u8v code = round_magnitude(type, high & 0x7f, low);
	i8v nan = (i8v)(high & 0x7f) > 0x7c;
	i8v overflow = type == ELEMENT_E4M3 ? ((i8v)(code ^ 0x80) > -2) & ~nan
					    : (code == 0x7c) & ((i8v)(high & 0x7f) < 0x7c);

	if (saturate) {
		code = vector_select(overflow, vector_splat(format.largest, 1), code);
		*saturated += vector_count(overflow);
	} else if (type == ELEMENT_E4M3) {
		nan |= overflow;
	}
	return vector_select(nan, vector_splat(format.nan, 1), code | (high & 0x80));
}
