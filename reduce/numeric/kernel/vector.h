/*
 * The vectors that the kernel is written in. The compiler's vector extension supplies most
 * operations. A variant defines VECTOR_BYTES, includes kernel.h, and supplies the rest, which are
 * declared here. No state; any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lanes are read as little-endian");

/* The element type reaches every helper as a constant, so each type gets a loop of its own. */
#define INLINE static inline __attribute__((always_inline))

#define VECTOR_OF(lane) lane __attribute__((vector_size(VECTOR_BYTES)))
typedef VECTOR_OF(int8_t) i8v;
typedef VECTOR_OF(uint8_t) u8v;
typedef VECTOR_OF(int16_t) i16v;
typedef VECTOR_OF(uint16_t) u16v;
typedef VECTOR_OF(int32_t) i32v;
typedef VECTOR_OF(uint32_t) u32v;
typedef VECTOR_OF(int64_t) i64v;
typedef VECTOR_OF(uint64_t) u64v;
typedef VECTOR_OF(float) f32v;
typedef VECTOR_OF(double) f64v;
typedef double f64v2 __attribute__((vector_size(2 * VECTOR_BYTES)));

/* A tile is this many vectors of accumulators: enough to hide the latency of an addition. */
#define TILE_VECTORS 8
#define TILE_BYTES (TILE_VECTORS * VECTOR_BYTES)
#define UNROLLED _Pragma("GCC unroll 8")

/* Widens half a vector of FP16, exactly. */
INLINE f32v vector_load_f16(const void *halves);
/* Rounds to nearest even, or else towards zero. NaNs come out quiet. */
INLINE u16v vector_to_f16(f32v low, f32v high, bool truncate);
/* Splits the lanes of two vectors into the even ones, then the odd ones. Zipping undoes that. */
INLINE void vector_unzip(f32v pair[2]);
INLINE void vector_zip(f32v pair[2]);
/* The low byte of each lane, with its sign, times 128. */
INLINE i16v vector_low_byte_times_128(i16v x);
INLINE u8v vector_max_u8(u8v a, u8v b);
/* How many bytes of a comparison's result are true. */
INLINE unsigned vector_count(i8v mask);

INLINE u8v vector_load(const void *array, size_t index)
{
	u8v x;

	memcpy(&x, (const char *)array + index * VECTOR_BYTES, VECTOR_BYTES);
	return x;
}

INLINE void vector_store(void *array, size_t index, u8v x)
{
	memcpy((char *)array + index * VECTOR_BYTES, &x, VECTOR_BYTES);
}

/* `a` where a comparison's result is true, else `b`. */
INLINE u8v vector_select(i8v mask, u8v a, u8v b)
{
	return ((u8v)mask & a) | (~(u8v)mask & b);
}

/* These two work on lanes of `size` bytes. */
INLINE u8v vector_splat(uint64_t value, unsigned size)
{
	return (u8v)((u64v){0} + value * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size))));
}

INLINE i8v vector_greater(u8v a, u8v b, unsigned size)
{
	switch (size) {
	case 1:
		return (i8v)a > (i8v)b;
	case 2:
		return (i8v)((i16v)a > (i16v)b);
	case 4:
		return (i8v)((i32v)a > (i32v)b);
	default:
		return (i8v)((i64v)a > (i64v)b);
	}
}
