/* Known faults, and seeded folds of every shape against the model, between guard pages. */
#include "tests/unit/numeric/harness.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/rng.h"
#include "reduce/numeric/convert.h"
#include "tests/unit/numeric/model.h"

#define SOURCES_MAX 4096
#define ARENA_BYTES 131072 /* whole pages, of any size */
#define ARENAS 20

struct example {
	struct fold_spec spec;
	unsigned count;
	double inputs[4];
	double result;
	uint64_t saturated;
};

static void check_example(const struct example *example)
{
	uint64_t inputs[4], expected, out;
	struct fold_source sources[4];

	for (unsigned s = 0; s < example->count; s++) {
		element_from_double(example->spec.type, &inputs[s], example->inputs[s], false);
		sources[s] = (struct fold_source){&inputs[s], false};
	}
	element_from_double(example->spec.type, &expected, example->result, false);
	trial_check(&(struct trial){"example", example->spec, sources, example->count, 1, &out,
				    &expected, &example->saturated});
}

static void test_examples(void **state UNUSED)
{
	const double nan = __builtin_nan(""), inf = __builtin_inf();
	const struct example examples[] = {
		/*
		 * The order of the sources decides, so the engine must not fold in arrival order.
		 */
		{{.type = ELEMENT_F32}, 3, {0x1p24, 1, -0x1p24}, 0, 0},
		{{.type = ELEMENT_F32}, 3, {0x1p24, -0x1p24, 1}, 1, 0},
		{{.type = ELEMENT_E4M3}, 2, {448, 18}, 448, 1},
		{{.type = ELEMENT_E4M3}, 2, {-448, -18}, -448, 1},
		{{.type = ELEMENT_E4M3}, 2, {448, 16}, 448, 0},
		{{.type = ELEMENT_E4M3}, 3, {448, 448, -448}, 448, 0},
		{{.type = ELEMENT_E4M3}, 3, {448, 448, nan}, nan, 0},
		{{.type = ELEMENT_E4M3, .no_saturate = true}, 2, {448, 18}, nan, 0},
		{{.type = ELEMENT_E5M2}, 2, {57344, 3584}, 57344, 0},
		{{.type = ELEMENT_E5M2}, 2, {57344, 4096}, 57344, 1},
		{{.type = ELEMENT_E5M2}, 2, {57344, inf}, inf, 0},
		{{.type = ELEMENT_E5M2, .no_saturate = true}, 2, {-57344, -4096}, -inf, 0},
		{{.type = ELEMENT_F16}, 2, {65504, 65504}, inf, 0},
		/* An average divides before it rounds. */
		{{ELEMENT_E4M3, ELEMENT_AVG, .ranks = 2}, 2, {448, 448}, 448, 0},
		{{ELEMENT_F16, ELEMENT_AVG, .ranks = 2}, 2, {65504, 65504}, 65504, 0},
		{{ELEMENT_BF16, ELEMENT_AVG, .ranks = 3}, 3, {256, 1, 1}, 86, 0},
		{{ELEMENT_I32, ELEMENT_AVG, .ranks = 2}, 2, {-3, -4}, -3, 0},
		{{ELEMENT_I32, ELEMENT_AVG, .ranks = 2}, 2, {0x1p30, 0x1p30}, 0x1p30, 0},
		{{ELEMENT_I64, ELEMENT_AVG, .ranks = 3}, 3, {-3, -4, -1}, -2, 0},
		/* Its sum does not overflow, and what is left of one that cancels is exact. */
		{{ELEMENT_I64, ELEMENT_AVG, .ranks = 3}, 3, {-0x1p63, -0x1p63, 0x1p62}, -0x1p62, 0},
		{{ELEMENT_F32, ELEMENT_AVG, .ranks = 2}, 2, {0x1p127, 0x1.8p127}, 0x1.4p127, 0},
		{{ELEMENT_F32, ELEMENT_AVG, .ranks = 4},
		 4,
		 {0x1p127, 0x1p127, -0x1p127, -0x1p127},
		 0,
		 0},
		{{ELEMENT_F32, ELEMENT_AVG, .ranks = 3}, 3, {0x1p127, 0x1p127, -inf}, -inf, 0},
		{{ELEMENT_BF16, ELEMENT_AVG, .ranks = 2}, 2, {-0x1p127, -0x1p127}, -0x1p127, 0},
		{{ELEMENT_F64, ELEMENT_AVG, .ranks = 2}, 2, {DBL_MAX, DBL_MAX}, DBL_MAX, 0},
		{{ELEMENT_I8, ELEMENT_AVG, .ranks = 3}, 3, {-128, -128, -127}, -127, 0},
		{{ELEMENT_U8, ELEMENT_AVG, .ranks = 3}, 3, {255, 255, 254}, 254, 0},
		{{ELEMENT_U32, ELEMENT_AVG, .ranks = 2}, 2, {0x1.8p31, 0x1.cp31}, 0x1.ap31, 0},
		/* A product is rounded once, and only its result saturates. */
		{{ELEMENT_BF16, .op = ELEMENT_PROD}, 3, {17, 17, 17}, 4928, 0},
		{{ELEMENT_F16, .op = ELEMENT_PROD}, 3, {1024, 1024, 0x1p-10}, 1024, 0},
		{{ELEMENT_F32, .op = ELEMENT_PROD}, 3, {0x1p100, 0x1p100, 0}, nan, 0},
		{{ELEMENT_E4M3, .op = ELEMENT_PROD}, 3, {448, 4, 0.125}, 224, 0},
		{{ELEMENT_E4M3, .op = ELEMENT_PROD}, 2, {448, -2}, -448, 1},
		{{ELEMENT_E5M2, .op = ELEMENT_PROD}, 2, {inf, -2}, -inf, 0},
		{{ELEMENT_U8, .op = ELEMENT_PROD}, 2, {16, 17}, 16, 0},
		{{ELEMENT_U8, .op = ELEMENT_MAX}, 2, {128, 127}, 128, 0},
		{{ELEMENT_I16, .op = ELEMENT_LAND}, 2, {256, 2}, 1, 0},
		{{ELEMENT_I64, .op = ELEMENT_LOR}, 1, {0x1p40}, 1, 0},
		/* An old host's average overflows. */
		{{ELEMENT_I32, ELEMENT_AVG, 2, .narrow_average = true},
		 2,
		 {0x1p30, 0x1p30},
		 -0x1p30,
		 0},
		{{ELEMENT_F32, ELEMENT_AVG, 2, .narrow_average = true},
		 2,
		 {0x1p127, 0x1p127},
		 inf,
		 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check_example(&examples[i]);
}

/* Rounding to BF16 at the first level would lose every 1 that meets the 256. */
static void test_bf16_over_two_levels(void **state UNUSED)
{
	const uint16_t big = 0x4380, one = 0x3f80, total = 0x4384; /* 256, 1, 264 */
	const float leaf_sums[] = {258, 3, 3};
	struct fold_spec leaf = {.type = ELEMENT_BF16, .partial = true};
	struct fold_source partials[3];
	float sums[3];
	uint16_t out;

	for (int i = 0; i < 3; i++) {
		struct fold_source ranks[] = {
			{i ? &one : &big, false}, {&one, false}, {&one, false}};

		trial_check(
			&(struct trial){"leaf", leaf, ranks, 3, 1, &sums[i], &leaf_sums[i], NULL});
		partials[i] = (struct fold_source){&sums[i], true};
	}
	trial_check(&(struct trial){
		"root", {.type = ELEMENT_BF16}, partials, 3, 1, &out, &total, NULL});
}

/* Each of 64 leaves has 64 ranks, and all give the same value. */
static void test_the_average_of_4096_extremes_is_that_extreme(void **state UNUSED)
{
	static const struct {
		enum element_type type;
		uint64_t code;
	} extremes[] = {
		{ELEMENT_I32, INT32_MAX},  {ELEMENT_I32, 0x80000000},
		{ELEMENT_I64, INT64_MAX},  {ELEMENT_I64, 0x8000000000000000},
		{ELEMENT_F32, 0xff400000}, {ELEMENT_F32, 1},
		{ELEMENT_BF16, 0x7f7f},    {ELEMENT_F64, 0x7fe8000000000000},
		{ELEMENT_I8, 0x80},        {ELEMENT_U8, UINT8_MAX},
		{ELEMENT_I16, 0x8000},     {ELEMENT_U16, UINT16_MAX},
		{ELEMENT_U32, UINT32_MAX}, {ELEMENT_U64, UINT64_MAX},
	};

	for (size_t i = 0; i < ARRAY_SIZE(extremes); i++) {
		struct fold_spec spec = {extremes[i].type, ELEMENT_AVG, 4096, .partial = true};
		struct fold_source ranks[64], leaves[64];
		uint64_t partial[2], out;

		for (int s = 0; s < 64; s++) {
			ranks[s] = (struct fold_source){&extremes[i].code, false};
			leaves[s] = (struct fold_source){partial, true};
		}
		fold(&spec, partial, ranks, 64, 1);
		spec.partial = false;
		trial_check(&(struct trial){"root", spec, leaves, 64, 1, &out, &extremes[i].code,
					    NULL});
	}
}

static void test_a_partial_has_one_length_for_each_count(void **state UNUSED)
{
	const struct fold_spec f32 = {.type = ELEMENT_F32, .op = ELEMENT_AVG};

	assert_int_equal(fold_partial_bytes(&f32, 32), 4 * 32 + 4);
	assert_int_equal(fold_partial_bytes(&f32, 33), 4 * 33 + 8);
	for (unsigned kind = 0; kind < ELEMENT_TYPE_COUNT * ELEMENT_OP_COUNT; kind++) {
		struct fold_spec spec = {.type = kind / ELEMENT_OP_COUNT,
					 .op = kind % ELEMENT_OP_COUNT};

		for (size_t count = 1; count < 300; count++) {
			size_t bytes = fold_partial_bytes(&spec, count);

			assert_int_equal(fold_partial_count(&spec, bytes), count);
			assert_int_equal(fold_partial_count(&spec, bytes - 1), count - 1);
			assert_true(bytes <= count * fold_partial_size(spec.type, spec.op));
		}
	}
}

/* Each arena lies between pages that fault, and an array touches one of them or the other. */
static char *arenas_map(void)
{
	char *arenas = mmap(NULL, (2 * ARENAS + 1) * ARENA_BYTES, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(arenas != MAP_FAILED);
	for (size_t i = 0; i < ARENAS; i++)
		assert_int_equal(mprotect(arenas + (2 * i + 1) * ARENA_BYTES, ARENA_BYTES,
					  PROT_READ | PROT_WRITE),
				 0);
	return arenas;
}

static char *arena_place(char *arenas, size_t index, size_t bytes, bool at_end)
{
	return arenas + (2 * index + 1) * ARENA_BYTES + (at_end ? ARENA_BYTES - bytes : 0);
}

/* Mostly values of like size, whose sum shows every one of them; some large; some of any bits. */
static void fill(struct rng *rng, enum element_type type, char *array, size_t count, double large,
		 double rarity)
{
	for (size_t i = 0; i < count; i++) {
		double value = (double)(int64_t)rng_next(rng) * 0x1p-63;

		element_from_double(type, array + i * element_size(type),
				    value * (i % 3 ? 8 : large), true);
		if (rng_chance(rng, rarity))
			code_set(array, element_size(type), i, rng_next(rng));
	}
}

static void check_random(struct rng *rng, char *arenas, struct fold_spec spec,
			 unsigned source_count, size_t count)
{
	static const double largest[] = {FLT_MAX, FLT_MAX, 448,   57344,  65504,  DBL_MAX, 0x1p31,
					 0x1p63,  0x1p7,   0x1p8, 0x1p32, 0x1p64, 0x1p15,  0x1p16};
	static struct fold_source sources[SOURCES_MAX];
	static char elements[ARENA_BYTES], expected[ARENA_BYTES];
	const struct fold_spec leaf = {spec.type, spec.op, .partial = true,
				       .narrow_average = spec.narrow_average};
	const struct fold_source twice[] = {{elements, false}, {elements, false}};
	size_t bytes[] = {count * element_size(spec.type), fold_partial_bytes(&spec, count)};
	double large = rng_chance(rng, 0.3) ? largest[spec.type] : MIN(largest[spec.type], 57344);
	unsigned distinct = MIN(source_count, ARENAS - 1);
	bool mixed = rng_chance(rng, 0.5);

	spec.ranks *= mixed ? 2 : 1; /* a partial stands for up to two */
	for (unsigned s = 0; s < distinct; s++) {
		bool partial = mixed && rng_chance(rng, 0.5);
		char *data = arena_place(arenas, 1 + s, bytes[partial], rng_chance(rng, 0.7));

		fill(rng, spec.type, partial ? elements : data, count, large, 0.2 / distinct);
		if (partial)
			model_fold(&leaf, data, twice, 1 + s % 2, count);
		sources[s] = (struct fold_source){data, partial};
	}
	for (unsigned s = distinct; s < source_count; s++)
		sources[s] = sources[rng_below(rng, distinct)];

	uint64_t saturated = model_fold(&spec, expected, sources, source_count, count);
	char *out = arena_place(arenas, 0, bytes[spec.partial], rng_chance(rng, 0.7));

	trial_check(&(struct trial){"model", spec, sources, source_count, count, out, expected,
				    &saturated});
}

/* Each type and operator with the chance `share`, or with SUMWIRE_TEST_FULL always. */
static void check_kinds(struct rng *rng, double share, unsigned source_count, size_t count)
{
	char *arenas = arenas_map();

	for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++) {
		for (enum element_op op = 0; element_op_is_defined(type, op); op++) {
			struct fold_spec spec = {type, op, .ranks = source_count};

			spec.ranks += rng_chance(rng, 0.3) ? rng_below(rng, 4096) : 0;
			spec.no_saturate = rng_chance(rng, 0.3);
			spec.narrow_average = rng_chance(rng, 0.2);
			spec.partial = rng_chance(rng, 0.3);
			if (rng_chance(rng, share) || getenv("SUMWIRE_TEST_FULL"))
				check_random(rng, arenas, spec, source_count, count);
		}
	}
	munmap(arenas, (2 * ARENAS + 1) * ARENA_BYTES);
}

static void test_every_short_length(void **state UNUSED)
{
	struct rng rng = rng_seeded(1, 0);

	for (size_t count = 0; count <= 260; count++)
		check_kinds(&rng, 0.25, 1 + rng_below(&rng, 10), count);
}

/* Either side of a group of sources, of the widest tile, and of the block between groups. */
static void test_many_sources_and_blocks(void **state UNUSED)
{
	static const unsigned shapes[][2] = {
		{1, 513},   {7, 511},   {8, 512},  {8, 8191}, {9, 8192},        {9, 2049},
		{16, 1023}, {17, 4099}, {72, 131}, {73, 300}, {SOURCES_MAX, 3},
	};
	struct rng rng = rng_seeded(1, 1);

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		check_kinds(&rng, 0.5, shapes[i][0], shapes[i][1]);
}

/* Codes from narrow bands of magnitude, so that sums tie, cancel, stay subnormal and overflow. */
static void fill_band(struct rng *rng, uint8_t *codes, size_t count, uint64_t band_seed)
{
	struct rng bands = rng_seeded(band_seed, 0);

	for (size_t i = 0; i < count; i++) {
		unsigned top = rng_below(&bands, 0x7f), width = 1 << rng_below(&bands, 8);
		bool negative = rng_chance(rng, i % 4 ? 0.5 : 0.95);

		codes[i] = negative << 7 | (top - rng_below(rng, MIN(width, top + 1)));
	}
}

/* The integer path: each count of sources, with NaNs in either half of a tile and in none. */
static void test_e4m3_groups(void **state UNUSED)
{
	enum {
		SOURCES = 8,
		COUNT = 16384
	};
	static uint8_t codes[SOURCES][COUNT];
	static float out[COUNT], expected[COUNT];
	struct fold_source sources[SOURCES];
	struct rng rng = rng_seeded(1, 2);

	for (unsigned count = 1; count <= SOURCES; count++) {
		for (unsigned s = 0; s < count; s++) {
			fill_band(&rng, codes[s], COUNT, count);
			codes[s][rng_below(&rng, COUNT)] = s % 2 ? 0xff : 0x7f;
			sources[s] = (struct fold_source){codes[s], false};
		}
		for (int mode = 0; mode < 3; mode++) {
			struct fold_spec spec = {ELEMENT_E4M3, .no_saturate = mode == 1,
						 .partial = mode == 2};
			uint64_t saturated = model_fold(&spec, expected, sources, count, COUNT);

			trial_check(&(struct trial){"bands", spec, sources, count, COUNT, out,
						    expected, &saturated});
		}
	}
}

static void test_the_best_variant_is_active(void **state UNUSED)
{
	const char *best = "portable";

#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		best = __builtin_cpu_supports("avx512bw") ? "avx512" : "avx2";
	if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi") &&
	    __builtin_cpu_supports("gfni"))
		best = "avx512-vnni";
#endif
	assert_string_equal(fold_variant_name(), best);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_examples),
		cmocka_unit_test(test_bf16_over_two_levels),
		cmocka_unit_test(test_the_average_of_4096_extremes_is_that_extreme),
		cmocka_unit_test(test_a_partial_has_one_length_for_each_count),
		cmocka_unit_test(test_every_short_length),
		cmocka_unit_test(test_many_sources_and_blocks),
		cmocka_unit_test(test_e4m3_groups),
		cmocka_unit_test(test_the_best_variant_is_active),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
