/* BF16 is the high half of an FP32. One vector of it goes with two: its even and odd elements. */
#pragma once

#include "reduce/numeric/kernel/vector.h"

INLINE void add_bf16(f32v sums[2], u32v codes)
{
	sums[0] += (f32v)(codes << 16);
	sums[1] += (f32v)(codes & 0xffff0000);
}

/* In integers, because the instruction that AVX-512 has for this flushes subnormals. */
INLINE u8v round_bf16(const f32v sums[2])
{
	u32v even = (u32v)sums[0], odd = (u32v)sums[1];

	even += 0x7fff + (even >> 16 & 1);
	odd += 0x7fff + (odd >> 16 & 1);
	return (u8v)(even >> 16 | (odd & 0xffff0000));
}
