/* The tensors' arithmetic and the fold kernels were written apart, and check each other here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "reduce/numeric/fold.h"
#include "reduce/perf/tensor.h"

#define RANKS_MAX 72

static struct tensor inputs[RANKS_MAX], expected;
static struct fold_step by_rank[RANKS_MAX];
static uint8_t data[3 * sizeof(expected.period)];

static void make(const struct tensor_spec *spec)
{
	for (uint32_t rank = 0; rank < spec->ranks; rank++) {
		by_rank[rank] = (struct fold_step){rank, rank > 0};
		tensor_init_input(&inputs[rank], spec, rank);
	}
	tensor_init_result(&expected, spec);
}

/* Wrong elements in one period, when rank `odd` is folded in `copies` times. */
static uint64_t wrong_with(const struct tensor_spec *spec, uint32_t odd, unsigned copies)
{
	struct fold_spec how = {.type = spec->type, .op = spec->op, .ranks = spec->ranks};
	struct fold_source sources[RANKS_MAX + 1];
	unsigned count = 0;

	for (uint32_t rank = 0; rank < spec->ranks; rank++)
		for (unsigned n = rank == odd ? copies : 1; n > 0; n--)
			sources[count++] = (struct fold_source){.data = inputs[rank].period};
	fold(&how, data, sources, count, TENSOR_PERIOD);
	return tensor_compare(&expected, 0, 0, data, TENSOR_PERIOD * element_size(spec->type));
}

static void check_faults_show(const struct tensor_spec *spec, uint32_t odd)
{
	switch (spec->op) {
	case ELEMENT_MIN:
	case ELEMENT_MAX:
	case ELEMENT_BAND:
	case ELEMENT_BOR:
		assert_true(wrong_with(spec, odd, 0) >= TENSOR_PERIOD / spec->ranks);
		return;
	case ELEMENT_LAND:
	case ELEMENT_LOR:
		/* A quarter are decided by one rank alone. */
		assert_true(wrong_with(spec, odd, 0) >= TENSOR_PERIOD / spec->ranks / 8);
		return;
	default:
		break;
	}

	uint64_t exact = spec->order ? howmany(TENSOR_PERIOD, 3) : TENSOR_PERIOD;

	/* Without an order, so many ranks give anything to each element of a sum. */
	static const uint32_t givers[ELEMENT_TYPE_COUNT] = {
		[ELEMENT_E4M3] = 15, [ELEMENT_E5M2] = 7};

	if (!spec->order && spec->op == ELEMENT_SUM && givers[spec->type])
		exact = MIN(exact, exact / spec->ranks * givers[spec->type]);
	/* Half of the inputs are false, and one of 72 bytes hardly moves their average. */
	if (spec->op == ELEMENT_LXOR || (spec->op == ELEMENT_AVG && spec->type == ELEMENT_I8))
		exact = exact * 2 / 5;
	else if (spec->op == ELEMENT_AVG || spec->op == ELEMENT_PROD)
		exact = exact * 9 / 10;
	for (unsigned copies = 0; copies <= 2; copies += 2)
		assert_true(wrong_with(spec, odd, copies) >= exact);
}

static void right_passes_and_faults_show(void **state UNUSED)
{
	static const uint32_t groups[] = {1, 2, 3, 11, RANKS_MAX};

	for (size_t group = 0; group < 2 * ARRAY_SIZE(groups); group++)
		for (unsigned pair = 0; pair < ELEMENT_TYPE_COUNT * ELEMENT_OP_COUNT; pair++) {
			struct tensor_spec spec = {pair / ELEMENT_OP_COUNT, pair % ELEMENT_OP_COUNT,
						   groups[group / 2], group % 2 ? by_rank : NULL};

			/* Only sums and products of floats, i32 and i64 depend on the order. */
			if (!element_op_is_defined(spec.type, spec.op) ||
			    (spec.order && spec.type > ELEMENT_I64))
				continue;
			if (spec.ranks == RANKS_MAX && pair % 3 && !getenv("SUMWIRE_TEST_FULL"))
				continue;
			make(&spec);
			assert_int_equal(wrong_with(&spec, 0, 1), 0);
			if (spec.ranks > 1)
				check_faults_show(&spec, pair % spec.ranks);
		}
}

/* E5M2 has the fewest values to tell places apart by. */
static void stale_and_misplaced_show(void **state UNUSED)
{
	const size_t chunk = 1152;

	for (enum element_op op = 0; element_op_is_defined(ELEMENT_E5M2, op); op++) {
		make(&(struct tensor_spec){ELEMENT_E5M2, op, 8, by_rank});
		tensor_read(&expected, 5, 0, data, chunk);
		assert_int_equal(tensor_compare(&expected, 5, 0, data, chunk), 0);
		for (uint64_t apart = 1; apart <= 2048; apart++) {
			assert_true(tensor_compare(&expected, 5 + apart, 0, data, chunk) >
				    chunk / 4);
			assert_true(tensor_compare(&expected, 5, apart * chunk, data, chunk) >
				    chunk / 4);
		}
	}
}

static void parts_agree_with_the_whole(void **state UNUSED)
{
	const uint64_t far = UINT64_C(1) << 40;

	make(&(struct tensor_spec){ELEMENT_I64, ELEMENT_SUM, 2, by_rank});
	tensor_read(&expected, 9, far, data, sizeof(data));
	for (size_t at = 0; at + 8000 <= sizeof(data); at += 8000)
		assert_int_equal(tensor_compare(&expected, 9, far + at, data + at, 8000), 0);
	data[0] ^= 1;
	data[1] ^= 1;
	data[sizeof(data) - 1] ^= 1;
	assert_int_equal(tensor_compare(&expected, 9, far, data, sizeof(data)), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(right_passes_and_faults_show),
		cmocka_unit_test(stale_and_misplaced_show),
		cmocka_unit_test(parts_agree_with_the_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
