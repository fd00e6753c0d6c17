/* The kernel for AVX2 with F16C. */
#include <immintrin.h>

#define VECTOR_BYTES 32
#include "reduce/numeric/kernel/kernel.h"

const struct fold_variant fold_avx2 = {"avx2", TILE_BYTES, kernel};

INLINE f32v vector_load_f16(const void *halves)
{
	return _mm256_cvtph_ps(_mm_loadu_si128(halves));
}

INLINE u16v vector_to_f16(f32v low, f32v high, bool truncate)
{
	if (truncate)
		return (u16v)_mm256_setr_m128i(_mm256_cvtps_ph(low, _MM_FROUND_TO_ZERO),
					       _mm256_cvtps_ph(high, _MM_FROUND_TO_ZERO));
	return (u16v)_mm256_setr_m128i(_mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT),
				       _mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void vector_unzip(f32v pair[2])
{
	f32v a = pair[0], b = pair[1];

	pair[0] = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
	pair[1] = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
}

INLINE void vector_zip(f32v pair[2])
{
	f32v a = pair[0], b = pair[1];

	pair[0] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
	pair[1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
}

INLINE i16v vector_low_byte_times_128(i16v x)
{
	return (i16v)_mm256_maddubs_epi16(_mm256_set1_epi16(128), (__m256i)x);
}

INLINE u8v vector_max_u8(u8v a, u8v b)
{
	return (u8v)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

INLINE unsigned vector_count(i8v mask)
{
	return __builtin_popcount(_mm256_movemask_epi8((__m256i)mask));
}
