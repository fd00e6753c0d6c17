/*
 * Test tensors: each rank's input, and the result that a reduction of them must give. Any part
 * can be made or checked by its byte offset, so nobody has to hold a whole one.
 *
 * A tensor repeats with a prime period, which no chunk or window divides, and starts at another
 * place in it in every iteration. Results come from plain arithmetic that owes nothing to the fold
 * kernels. For Sum and Average, three kinds of element take turns:
 *
 *   exact      Whole numbers whose sum the type holds. With a fold order, a sum that lacks a rank
 *              or has one twice is wrong in every one of these, in FP8 too.
 *   rounded    Small floats with any mantissa, whose sum shows each rounding on its way.
 *   cancelled  The same, but two ranks give a large value and its negative. The accumulator loses
 *              most of what is added between them, so even a narrow result shows the order.
 *
 * In the last two, integers have any bits, so that sums wrap and averages must not. The
 * unsigned integers and those of 8 and 16 bits have that in every element.
 *
 * A product of floats has exact and rounded elements too. For the bitwise and the logical operators
 * the ranks take turns to decide the result, which would otherwise be the same everywhere.
 *
 * The caller owns the struct, which is constant once made. Any thread.
 */
#pragma once

#include <stdint.h>

#include "reduce/numeric/element.h"
#include "reduce/wire/fold_order.h"

#define TENSOR_PERIOD 4099 /* elements: more than a tree has ranks, so each can be a maximum */

struct tensor {
	size_t element_bytes;
	uint8_t period[TENSOR_PERIOD * sizeof(uint64_t)];
};

struct tensor_spec {
	enum element_type type;
	enum element_op op;
	uint32_t ranks;
	/*
	 * Of the fold. NULL if sums are rounded on their way: then all elements are exact, and so
	 * is the sum of any ranks. A narrow type holds that only if the ranks take turns to give 0.
	 */
	const struct fold_step *order;
};

void tensor_init_input(struct tensor *tensor, const struct tensor_spec *spec, uint32_t rank);
void tensor_init_result(struct tensor *tensor, const struct tensor_spec *spec);

/* Offsets and lengths are in bytes, and hold whole elements. */
void tensor_read(const struct tensor *tensor, uint64_t iteration, uint64_t offset, void *to,
		 size_t length);
/* Returns how many elements of `data` differ from the tensor's. */
uint64_t tensor_compare(const struct tensor *tensor, uint64_t iteration, uint64_t offset,
			const void *data, size_t length);

uint64_t elements_differing(const uint8_t *a, const uint8_t *b, size_t length,
			    size_t element_bytes);
