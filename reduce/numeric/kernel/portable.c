/* The kernel for any CPU. The compiler turns its 16-byte vectors into SSE2, NEON or scalars. */
#define VECTOR_BYTES 16
#include "reduce/numeric/kernel/kernel.h"

const struct fold_variant fold_portable = {"portable", TILE_BYTES, kernel};

/* FP32's exponent bias less FP16's, and FP16's smallest normal value, as FP32 bits. */
#define REBIAS ((127 - 15) << 23)
#define SMALLEST_NORMAL (REBIAS + (1 << 23))

INLINE i32v select_i32(i32v mask, i32v a, i32v b)
{
	return (mask & a) | (~mask & b);
}

INLINE f32v vector_load_f16(const void *halves)
{
	uint64_t four;

	memcpy(&four, halves, sizeof(four));

	u16v packed = (u16v)(u64v){four, 0};
	u32v half = (u32v)__builtin_shufflevector((u16v){0}, packed, 0, 8, 1, 9, 2, 10, 3, 11);
	i32v magnitude = (i32v)((half & 0x7fff0000) >> 3);
	i32v subnormal = magnitude < 1 << 23;
	i32v bits = magnitude + REBIAS + ((magnitude >= 0x1f << 23) & REBIAS);
	/* A subnormal is read with the exponent 1 and a leading one, which is then taken away. */
	f32v value = (f32v)(bits + (subnormal & 1 << 23)) - (f32v)(subnormal & SMALLEST_NORMAL);

	return (f32v)((u32v)value | (half & 0x80000000));
}

INLINE u16v narrow(f32v x, bool truncate)
{
	const i32v infinity = (i32v){0} + 0x7c00;
	i32v magnitude = (i32v)x & 0x7fffffff;
	i32v tiny = magnitude < SMALLEST_NORMAL;
	/* The last place of 0.5 is that of an FP16 subnormal, so adding it does the rounding. */
	i32v subnormal = truncate
				 ? __builtin_convertvector((f32v)(magnitude & tiny) * 0x1p24f, i32v)
				 : (i32v)((f32v)magnitude + 0.5f) & 0x7ff;
	i32v normal = magnitude - REBIAS + (truncate ? (i32v){0} : 0xfff + (magnitude >> 13 & 1));
	i32v limit = truncate ? infinity + (magnitude < 0x7f800000) : infinity;
	i32v code = select_i32(tiny, subnormal, normal >> 13);

	code = select_i32(code > limit, limit, code) | ((magnitude > 0x7f800000) & 0x200);
	return (u16v)(code | ((i32v)x >> 16 & 0x8000));
}

INLINE u16v vector_to_f16(f32v low, f32v high, bool truncate)
{
	return __builtin_shufflevector(narrow(low, truncate), narrow(high, truncate), 0, 2, 4, 6, 8,
				       10, 12, 14);
}

INLINE void vector_unzip(f32v pair[2])
{
	f32v a = pair[0], b = pair[1];

	pair[0] = __builtin_shufflevector(a, b, 0, 2, 4, 6);
	pair[1] = __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

INLINE void vector_zip(f32v pair[2])
{
	f32v a = pair[0], b = pair[1];

	pair[0] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
	pair[1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
}

INLINE i16v vector_low_byte_times_128(i16v x)
{
	return (i16v)((u16v)x << 8) >> 1;
}

INLINE u8v vector_max_u8(u8v a, u8v b)
{
	return vector_select(a > b, a, b);
}

INLINE unsigned vector_count(i8v mask)
{
	u64v ones = (u64v)(mask & 1);

	/* The product's top byte is the sum of all eight. */
	return (ones[0] + ones[1]) * 0x0101010101010101 >> 56;
}
