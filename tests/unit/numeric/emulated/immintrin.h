/*
 * Stands in for the compiler's header, so that kernel/avx512.c builds unchanged for a CPU without
 * AVX-512. SIMDe supplies the intrinsics, except the two FP16 conversions, which only some of its
 * releases have.
 */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include "reduce/numeric/convert.h"

#undef _mm512_cvtph_ps
#undef _mm512_cvtps_ph

static __attribute__((noinline)) __m512 _mm512_cvtph_ps(__m256i halves)
{
	__m512 result;

	for (int i = 0; i < 16; i++)
		result[i] = (float)element_to_double(ELEMENT_F16, (char *)&halves + 2 * i);
	return result;
}

static __attribute__((noinline)) __m256i _mm512_cvtps_ph(__m512 x, int rounding)
{
	uint16_t codes[16];

	for (int i = 0; i < 16; i++) {
		element_from_double(ELEMENT_F16, &codes[i], x[i], false);
		if (rounding == _MM_FROUND_TO_ZERO &&
		    fabs(element_to_double(ELEMENT_F16, &codes[i])) > fabsf(x[i]))
			codes[i]--;
	}
	return _mm256_loadu_si256((const void *)codes);
}
