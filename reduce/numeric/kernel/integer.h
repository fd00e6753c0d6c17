/*
 * The operators on integers whose accumulator is an element and whose bits do not depend on the
 * sign: Sum and Product, which wrap, and the bitwise and the logical ones.
 */
#pragma once

#include "reduce/numeric/kernel/vector.h"
#include "reduce/numeric/spec.h"

/* `a operator b` in lanes of `size` bytes. */
#define IN_LANES(size, a, operator, b) \
	((size) == 1   ? (u8v)((a) operator(b)) \
	 : (size) == 2 ? (u8v)((u16v)(a) operator(u16v)(b)) \
	 : (size) == 4 ? (u8v)((u32v)(a) operator(u32v)(b)) \
		       : (u8v)((u64v)(a) operator(u64v)(b)))

INLINE bool is_logical(enum element_op op)
{
	return op == ELEMENT_LAND || op == ELEMENT_LOR || op == ELEMENT_LXOR;
}

/* A logical operator is the bitwise one on lanes that are all ones if true. */
INLINE u8v load_operand(enum element_op op, unsigned size, const void *array, size_t index)
{
	const u8v zero = {0}, x = vector_load(array, index);

	return is_logical(op) ? IN_LANES(size, x, !=, zero) : x;
}

INLINE u8v combine(enum element_op op, unsigned size, u8v a, u8v b)
{
	switch (op) {
	case ELEMENT_PROD:
		return IN_LANES(size, a, *, b);
	case ELEMENT_BAND:
	case ELEMENT_LAND:
		return a & b;
	case ELEMENT_BOR:
	case ELEMENT_LOR:
		return a | b;
	case ELEMENT_BXOR:
	case ELEMENT_LXOR:
		return a ^ b;
	default:
		return IN_LANES(size, a, +, b);
	}
}

INLINE void integer_tiles(enum element_op op, unsigned size, void *out,
			  const struct fold_source *sources, unsigned source_count, size_t count)
{
	for (size_t at = 0; at < count * size / VECTOR_BYTES; at += TILE_VECTORS) {
		u8v tile[TILE_VECTORS];

		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i++)
			tile[i] = load_operand(op, size, sources[0].data, at + i);
		for (unsigned s = 1; s < source_count; s++) {
			UNROLLED
			for (int i = 0; i < TILE_VECTORS; i++)
				tile[i] = combine(op, size, tile[i],
						  load_operand(op, size, sources[s].data, at + i));
		}
		UNROLLED
		for (int i = 0; i < TILE_VECTORS; i++)
			vector_store(out, at + i,
				     is_logical(op) ? tile[i] & vector_splat(1, size) : tile[i]);
	}
}
