/* The kernel for AVX-512 F and BW. */
#include <immintrin.h>

#define VECTOR_BYTES 64
#include "reduce/numeric/kernel/kernel.h"

const struct fold_variant fold_avx512 = {"avx512", TILE_BYTES, kernel};

INLINE f32v vector_load_f16(const void *halves)
{
	return _mm512_cvtph_ps(_mm256_loadu_si256(halves));
}

INLINE u16v join(__m256i low, __m256i high)
{
	return (u16v)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

INLINE u16v vector_to_f16(f32v low, f32v high, bool truncate)
{
	if (truncate)
		return join(_mm512_cvtps_ph(low, _MM_FROUND_TO_ZERO),
			    _mm512_cvtps_ph(high, _MM_FROUND_TO_ZERO));
	return join(_mm512_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT),
		    _mm512_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT));
}

/* Lanes 0 to 15 are those of the first vector, and 16 to 31 those of the second. */
INLINE void permute(f32v pair[2], i32v first_lanes, i32v second_lanes)
{
	f32v a = pair[0], b = pair[1];

	pair[0] = _mm512_permutex2var_ps(a, (__m512i)first_lanes, b);
	pair[1] = _mm512_permutex2var_ps(a, (__m512i)second_lanes, b);
}

INLINE void vector_unzip(f32v pair[2])
{
	const i32v even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

	permute(pair, even, even + 1);
}

INLINE void vector_zip(f32v pair[2])
{
	const i32v first = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};

	permute(pair, first, first + 8);
}

INLINE i16v vector_low_byte_times_128(i16v x)
{
	return (i16v)_mm512_maddubs_epi16(_mm512_set1_epi16(128), (__m512i)x);
}

INLINE u8v vector_max_u8(u8v a, u8v b)
{
	return (u8v)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

INLINE unsigned vector_count(i8v mask)
{
	return __builtin_popcountll(_mm512_movepi8_mask((__m512i)mask));
}
