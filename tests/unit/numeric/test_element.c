/* Names, and the scalar conversions where tests/vectors does not reach. */
#include "tests/unit/numeric/harness.h"

#include <math.h>
#include <string.h>

#include "base/rng.h"
#include "reduce/numeric/convert.h"

static void test_names(void **state UNUSED)
{
	static const char *const nccl[] = {"float",  "BFloat16", "f8e4m3", "F8E5M2", "half",
					   "double", "int32",    "int64",  "int8",   "uint8",
					   "uint32", "uint64",   "int16",  "uint16"};
	enum element_type type;
	enum element_op op;
	struct error err;

	for (enum element_type each = 0; each < ELEMENT_TYPE_COUNT; each++) {
		assert_true(element_type_parse(nccl[each], &type, &err) && type == each);
		assert_true(element_type_parse(element_type_name(each), &type, &err) &&
			    type == each);
	}
	for (enum element_op each = 0; each < ELEMENT_OP_COUNT; each++)
		assert_true(element_op_parse(element_op_name(each), &op, &err) && op == each);
	assert_true(element_op_parse("AVG", &op, &err) && op == ELEMENT_AVG);
	assert_false(element_op_parse("mulsum", &op, &err));
	assert_string_equal(err.text, "operator \"mulsum\": unknown; use sum, prod, min, max, avg, "
				      "band, bor, bxor, land, lor or lxor");
	assert_true(element_op_check(ELEMENT_E4M3, ELEMENT_PROD, &err));
	assert_true(element_op_check(ELEMENT_U16, ELEMENT_LXOR, &err));
	assert_false(element_op_check(ELEMENT_F64, ELEMENT_BAND, &err));
	assert_string_equal(err.text, "operator band is not defined for f64; use an integer type");
	assert_false(element_type_parse("fp8", &type, &err));
	assert_true(strstr(err.text, "\"fp8\"") && strstr(err.text, "e4m3"));
}

static uint64_t code_of(enum element_type type, double value, bool saturate)
{
	uint64_t code = 0;

	element_from_double(type, &code, value, saturate);
	return code;
}

static void test_16_bit_codes_come_back(void **state UNUSED)
{
	for (uint32_t code = 0; code <= UINT16_MAX; code++) {
		mode_set_hostile(true);

		uint64_t bf16 =
			code_of(ELEMENT_BF16, element_to_double(ELEMENT_BF16, &code), false);
		uint64_t f16 = code_of(ELEMENT_F16, element_to_double(ELEMENT_F16, &code), false);

		mode_set_hostile(false);
		assert_int_equal(bf16, (code & 0x7fff) > 0x7f80 ? 0x7fc0 : code);
		assert_int_equal(f16, (code & 0x7fff) > 0x7c00 ? 0x7e00 : code);
	}
}

static void test_f32_and_f64_match_the_cpu(void **state UNUSED)
{
	struct rng rng = rng_seeded(1, 0);

	for (int i = 0; i < 100000; i++) {
		double value =
			ldexp((double)(int64_t)rng_next(&rng), (int)rng_below(&rng, 320) - 230);
		double tiny = value * 0x1p-1000;
		float rounded = (float)value;

		assert_int_equal(code_of(ELEMENT_F32, value, false), code_get(&rounded, 4, 0));
		assert_true(element_to_double(ELEMENT_F32, &rounded) == rounded);
		assert_int_equal(code_of(ELEMENT_F64, value, false), code_get(&value, 8, 0));
		assert_int_equal(code_of(ELEMENT_F64, tiny, false), code_get(&tiny, 8, 0));
	}
}

static void test_a_double_rounds_once(void **state UNUSED)
{
	/* Through a float, this would become the tie between 1 and its neighbour, and then 1. */
	assert_int_equal(code_of(ELEMENT_BF16, 1 + 0x1p-8 + 0x1p-40, false), 0x3f81);
	assert_int_equal(code_of(ELEMENT_F32, 1e300, true), 0x7f7fffff);
}

static void test_integers(void **state UNUSED)
{
	assert_int_equal(code_of(ELEMENT_I32, 2.5, false), 2);
	assert_int_equal(code_of(ELEMENT_I32, -3.5, false), (uint32_t)-4);
	assert_int_equal(code_of(ELEMENT_I32, 1e-300, false), 0);
	assert_int_equal(code_of(ELEMENT_I32, 3e9, false), INT32_MAX);
	assert_int_equal(code_of(ELEMENT_I32, NAN, false), 0);
	assert_int_equal(code_of(ELEMENT_I64, 0x1p62, false), INT64_C(1) << 62);
	assert_int_equal(code_of(ELEMENT_I64, 0x1p63, false), INT64_MAX);
	assert_int_equal(code_of(ELEMENT_I64, -INFINITY, false), INT64_MIN);
	assert_int_equal(code_of(ELEMENT_I8, -200, false), 0x80);
	assert_int_equal(code_of(ELEMENT_U8, 300, false), UINT8_MAX);
	assert_int_equal(code_of(ELEMENT_U16, -3, false), 0);
	assert_int_equal(code_of(ELEMENT_U64, 0x1p64, false), UINT64_MAX);
	assert_true(element_to_double(ELEMENT_U32, &(uint32_t){UINT32_MAX}) == UINT32_MAX);
	assert_true(element_to_double(ELEMENT_I32, &(int32_t){-7}) == -7);
	assert_true(element_to_double(ELEMENT_I64, &(int64_t){INT64_MIN}) == -0x1p63);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names),
		cmocka_unit_test(test_16_bit_codes_come_back),
		cmocka_unit_test(test_f32_and_f64_match_the_cpu),
		cmocka_unit_test(test_a_double_rounds_once),
		cmocka_unit_test(test_integers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
