/* The bit layout of each element type. Constants only, so that they fold into the kernels. */
#pragma once

#include <stdint.h>

#include "reduce/numeric/element.h"

/* For an integer type only `size` and `sign` are set. An unsigned one has no `sign`. */
struct format {
	unsigned size; /* bytes */
	unsigned mantissa_bits;
	int bias;
	uint64_t sign;
	uint64_t largest;  /* the code of the largest finite value */
	uint64_t infinity; /* 0 in E4M3, which has none */
	uint64_t nan;      /* the canonical one */
};

static inline struct format format_of(enum element_type type)
{
	static const struct format formats[ELEMENT_TYPE_COUNT] = {
		[ELEMENT_F32] = {4, 23, 127, 0x80000000, 0x7f7fffff, 0x7f800000, 0x7fc00000},
		[ELEMENT_BF16] = {2, 7, 127, 0x8000, 0x7f7f, 0x7f80, 0x7fc0},
		[ELEMENT_E4M3] = {1, 3, 7, 0x80, 0x7e, 0, 0x7f},
		[ELEMENT_E5M2] = {1, 2, 15, 0x80, 0x7b, 0x7c, 0x7e},
		[ELEMENT_F16] = {2, 10, 15, 0x8000, 0x7bff, 0x7c00, 0x7e00},
		[ELEMENT_F64] = {8, 52, 1023, 0x8000000000000000, 0x7fefffffffffffff,
				 0x7ff0000000000000, 0x7ff8000000000000},
		[ELEMENT_I32] = {.size = 4, .sign = 0x80000000},
		[ELEMENT_I64] = {.size = 8, .sign = 0x8000000000000000},
		[ELEMENT_I8] = {.size = 1, .sign = 0x80},
		[ELEMENT_U8] = {.size = 1},
		[ELEMENT_U32] = {.size = 4},
		[ELEMENT_U64] = {.size = 8},
		[ELEMENT_I16] = {.size = 2, .sign = 0x8000},
		[ELEMENT_U16] = {.size = 2},
	};

	return formats[type];
}
