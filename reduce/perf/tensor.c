#include "reduce/perf/tensor.h"

#include <math.h>
#include <string.h>

#include "base/rng.h"

#define ITERATION_SHIFT 1237 /* elements */

/*
 * Inputs and results are `unit` times a whole number from -`span` to `span`. The type holds twice
 * that exactly, which is the most that neighbours on a ring add up to, and the accumulator holds
 * the sum of any 4,096 inputs. E4M3's unit keeps an average of that many from vanishing.
 */
static const struct type_facts {
	int64_t span, unit;
	int exponent_bits, mantissa_bits; /* of the floats that C has no type for */
} facts_of[ELEMENT_TYPE_COUNT] = {
	[ELEMENT_F32] = {4096, 1, 0, 0},    [ELEMENT_BF16] = {128, 1, 8, 7},
	[ELEMENT_E4M3] = {8, 16, 4, 3},     [ELEMENT_E5M2] = {4, 1, 5, 2},
	[ELEMENT_F16] = {1024, 1, 5, 10},   [ELEMENT_F64] = {INT64_C(1) << 40, 1, 0, 0},
	[ELEMENT_I32] = {1 << 19, 1, 0, 0}, [ELEMENT_I64] = {INT64_C(1) << 50, 1, 0, 0},
};

static int64_t draw(uint32_t position, uint32_t stream, int64_t bound)
{
	struct rng rng = rng_seeded(position, stream);

	return rng_below(&rng, bound);
}

/* The sum of the ranks below `rank`, but for a constant. Neighbours differ, by their parity. */
static int64_t level(int64_t span, uint32_t position, uint32_t rank)
{
	return 2 * draw(position, rank, span / 2) + ((position + rank) & 1);
}

/* At each position one rank, in turn, has the maximum to itself. */
static int64_t contender(int64_t span, uint32_t position, uint32_t rank, uint32_t ranks)
{
	int64_t lead = 1 + draw(position, ranks, 2 * span);

	return (position % ranks == rank ? lead : draw(position, rank, lead)) - span;
}

static int64_t input_value(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	int64_t span = facts_of[spec->type].span, unit = facts_of[spec->type].unit;

	if (spec->op == ELEMENT_MAX)
		return unit * contender(span, position, rank, spec->ranks);
	if (spec->op == ELEMENT_MIN)
		return -unit * contender(span, position, rank, spec->ranks);
	return unit * (level(span, position, rank + 1) - level(span, position, rank));
}

static int64_t result_value(const struct tensor_spec *spec, uint32_t position)
{
	int64_t result = input_value(spec, position, 0);

	for (uint32_t rank = 1; rank < spec->ranks; rank++) {
		int64_t value = input_value(spec, position, rank);

		if (spec->op == ELEMENT_MIN)
			result = MIN(result, value);
		else if (spec->op == ELEMENT_MAX)
			result = MAX(result, value);
		else
			result += value;
	}
	return result;
}

/* Rounds a value that does not overflow. A mantissa that rounds up carries into the exponent. */
static uint64_t narrow_float(float value, const struct type_facts *facts)
{
	int lowest = 2 - (1 << (facts->exponent_bits - 1));
	int exponent = value == 0 ? lowest : MAX(ilogbf(value), lowest);
	uint64_t steps = llrintf(ldexpf(fabsf(value), facts->mantissa_bits - exponent));
	uint64_t sign = value < 0;

	return (sign << (facts->exponent_bits + facts->mantissa_bits)) +
	       ((uint64_t)(exponent - lowest) << facts->mantissa_bits) + steps;
}

/* Stores `value` / `divisor`, divided in the accumulator's type as an average is. */
static void store(struct tensor *tensor, enum element_type type, uint32_t position, int64_t value,
		  uint32_t divisor)
{
	union {
		float f32;
		double f64;
		int64_t bits;
	} element;

	if (type == ELEMENT_I32 || type == ELEMENT_I64)
		element.bits = value / divisor;
	else if (type == ELEMENT_F64)
		element.f64 = (double)value / divisor;
	else if (type == ELEMENT_F32)
		element.f32 = (float)value / (float)divisor;
	else
		element.bits = narrow_float((float)value / (float)divisor, &facts_of[type]);
	memcpy(&tensor->period[position * tensor->element_bytes], &element, tensor->element_bytes);
}

void tensor_init_input(struct tensor *tensor, const struct tensor_spec *spec, uint32_t rank)
{
	tensor->element_bytes = element_size(spec->type);
	for (uint32_t position = 0; position < TENSOR_PERIOD; position++)
		store(tensor, spec->type, position, input_value(spec, position, rank), 1);
}

void tensor_init_result(struct tensor *tensor, const struct tensor_spec *spec)
{
	tensor->element_bytes = element_size(spec->type);
	for (uint32_t position = 0; position < TENSOR_PERIOD; position++)
		store(tensor, spec->type, position, result_value(spec, position),
		      spec->op == ELEMENT_AVG ? spec->ranks : 1);
}

/* The bytes at `offset`. Cuts `length` to what lies in one piece there. */
static const uint8_t *piece_at(const struct tensor *tensor, uint64_t iteration, uint64_t offset,
			       size_t *length)
{
	size_t period_bytes = TENSOR_PERIOD * tensor->element_bytes;
	size_t shift = iteration % TENSOR_PERIOD * ITERATION_SHIFT * tensor->element_bytes;
	size_t at = (offset + shift) % period_bytes;

	*length = MIN(*length, period_bytes - at);
	return &tensor->period[at];
}

void tensor_read(const struct tensor *tensor, uint64_t iteration, uint64_t offset, void *to,
		 size_t length)
{
	for (size_t done = 0; done < length;) {
		size_t bytes = length - done;
		const uint8_t *piece = piece_at(tensor, iteration, offset + done, &bytes);

		memcpy((uint8_t *)to + done, piece, bytes);
		done += bytes;
	}
}

uint64_t elements_differing(const uint8_t *a, const uint8_t *b, size_t length, size_t element_bytes)
{
	uint64_t count = 0;

	if (memcmp(a, b, length) != 0)
		for (size_t at = 0; at < length; at += element_bytes)
			count += memcmp(a + at, b + at, element_bytes) != 0;
	return count;
}

uint64_t tensor_compare(const struct tensor *tensor, uint64_t iteration, uint64_t offset,
			const void *data, size_t length)
{
	uint64_t wrong = 0;

	for (size_t done = 0; done < length;) {
		size_t bytes = length - done;
		const uint8_t *piece = piece_at(tensor, iteration, offset + done, &bytes);

		wrong += elements_differing((const uint8_t *)data + done, piece, bytes,
					    tensor->element_bytes);
		done += bytes;
	}
	return wrong;
}
