/*
 * Without an order, the test tensors give one result whatever folds them: a ring from any rank, or
 * a tree of any shape.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "reduce/numeric/convert.h"
#include "reduce/numeric/fold.h"
#include "reduce/perf/tensor.h"
#include "reduce/wire/message.h"

#define COUNT 512
#define BYTES (COUNT * sizeof(uint64_t))

static uint8_t inputs[WIRE_RANKS_MAX][BYTES];
static struct tensor expected;

static void make(const struct tensor_spec *spec)
{
	for (uint32_t rank = 0; rank < spec->ranks; rank++) {
		tensor_init_input(&expected, spec, rank);
		tensor_read(&expected, 0, 0, inputs[rank], COUNT * element_size(spec->type));
	}
	tensor_init_result(&expected, spec);
}

static uint64_t wrong_in(const uint8_t *result)
{
	return tensor_compare(&expected, 0, 0, result, COUNT * expected.element_bytes);
}

/*
 * Rounds to the element type at every hop, but an average of integers stays in accumulators. The
 * last hop, at rank `last`, divides an average.
 */
static void check_ring(const struct tensor_spec *spec, uint32_t last)
{
	bool widens = spec->op == ELEMENT_AVG && element_is_integer(spec->type);
	uint8_t carried[2 * BYTES], next[2 * BYTES];

	memcpy(carried, inputs[(last + 1) % spec->ranks], BYTES);
	for (uint32_t hop = 2; hop <= spec->ranks; hop++) {
		struct fold_source sources[] = {{carried, widens && hop > 2},
						{.data = inputs[(last + hop) % spec->ranks]}};
		struct fold_spec how = {spec->type, spec->op, .ranks = hop == spec->ranks ? hop : 1,
					.partial = widens && hop < spec->ranks};

		assert_int_equal(fold(&how, next, sources, 2, COUNT), 0);
		memcpy(carried, next, sizeof(next));
	}
	assert_int_equal(wrong_in(carried), 0);
}

/* Ranks of one parity meet first, which makes the partial sums as large as they can be. */
static void check_tree(const struct tensor_spec *spec)
{
	static struct fold_source ranks[WIRE_RANKS_MAX];
	struct fold_spec how = {spec->type, spec->op, .ranks = spec->ranks, .partial = true};
	uint8_t partials[2][2 * BYTES], result[BYTES];

	for (uint32_t parity = 0; parity < 2; parity++) {
		unsigned count = 0;

		for (uint32_t rank = parity; rank < spec->ranks; rank += 2)
			ranks[count++] = (struct fold_source){.data = inputs[rank]};
		fold(&how, partials[parity], ranks, count, COUNT);
	}
	how.partial = false;
	assert_int_equal(fold(&how, result,
			      (struct fold_source[]){{partials[0], true}, {partials[1], true}}, 2,
			      COUNT),
			 0);
	assert_int_equal(wrong_in(result), 0);
}

/* No sum of any ranks is further from 0 than that of all who give more than 0, or less. */
static void check_extreme_sums(const struct tensor_spec *spec)
{
	size_t size = element_size(spec->type);
	uint8_t code[sizeof(uint64_t)];

	for (size_t at = 0; at < COUNT; at++) {
		double sums[2] = {0};

		for (uint32_t rank = 0; rank < spec->ranks; rank++) {
			double value = element_to_double(spec->type, inputs[rank] + at * size);

			sums[value > 0] += value;
			element_from_double(spec->type, code, sums[value > 0], false);
			assert_true(element_to_double(spec->type, code) == sums[value > 0]);
		}
	}
}

static void check_shapes(const struct tensor_spec *spec)
{
	struct rng rng = rng_seeded(spec->ranks, spec->type);

	make(spec);
	check_tree(spec);
	if (spec->op == ELEMENT_SUM && spec->type < ELEMENT_I32)
		check_extreme_sums(spec);
	check_ring(spec, spec->ranks - 1);
	for (unsigned tries = 0; tries < 3; tries++)
		check_ring(spec, rng_below(&rng, spec->ranks));
}

static void every_type_and_operator(void **state UNUSED)
{
	for (unsigned pair = 0; pair < ELEMENT_TYPE_COUNT * ELEMENT_OP_COUNT; pair++)
		if (element_op_is_defined(pair / ELEMENT_OP_COUNT, pair % ELEMENT_OP_COUNT))
			check_shapes(&(struct tensor_spec){pair / ELEMENT_OP_COUNT,
							   pair % ELEMENT_OP_COUNT,
							   2 + pair * 7 % 40, NULL});
}

/*
 * An average needs an exact sum and a quotient that does not vanish. E4M3 has the least room for
 * both.
 */
static void the_most_ranks(void **state UNUSED)
{
	for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++)
		if (type == ELEMENT_E4M3 || getenv("SUMWIRE_TEST_FULL"))
			check_shapes(
				&(struct tensor_spec){type, ELEMENT_AVG, WIRE_RANKS_MAX, NULL});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_type_and_operator),
		cmocka_unit_test(the_most_ranks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
