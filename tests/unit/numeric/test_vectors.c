/* Every file of tests/vectors (see its README), on every variant and on the scalar conversions. */
#include "tests/unit/numeric/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reduce/numeric/convert.h"
#include "tests/unit/numeric/table.h"

#define SWEEP_INPUTS 6144

static const enum element_type narrow_types[] = {ELEMENT_BF16, ELEMENT_F16, ELEMENT_E4M3,
						 ELEMENT_E5M2};
static const enum element_type fp8_types[] = {ELEMENT_E4M3, ELEMENT_E5M2};
static char out[1 + 8 * ROWS_MAX], expected[8 * ROWS_MAX];

/* zlib's CRC-32. The aarch64 run has no zlib. */
static uint32_t crc(const void *data, size_t size)
{
	uint32_t sum = UINT32_MAX;

	for (size_t i = 0; i < size; i++) {
		sum ^= ((const uint8_t *)data)[i];
		for (int bit = 0; bit < 8; bit++)
			sum = sum >> 1 ^ (-(sum & 1) & 0xedb88320);
	}
	return ~sum;
}

static void check(const char *what, struct fold_spec spec, const struct fold_source *sources,
		  unsigned source_count, size_t count)
{
	trial_check(
		&(struct trial){what, spec, sources, source_count, count, out + 1, expected, NULL});
}

static void test_decode(void **state UNUSED)
{
	for (size_t t = 0; t < ARRAY_SIZE(fp8_types); t++) {
		const struct table *table = table_read("decode", fp8_types[t]);
		uint8_t codes[256];

		assert_int_equal(table->row_count, 256);
		for (size_t i = 0; i < 256; i++) {
			codes[i] = table->rows[i][0];
			code_set(expected, 4, i, table->rows[i][1]);

			float value = (float)element_to_double(fp8_types[t], &codes[i]);

			assert_int_equal(code_get(&value, 4, 0), table->rows[i][1]);
		}
		check("decode", (struct fold_spec){.type = fp8_types[t], .partial = true},
		      &(struct fold_source){codes, false}, 1, 256);
	}
}

/* Fills `expected` by the scalar conversion, in the hostile mode. */
static void convert(enum element_type type, const float *inputs, size_t count, bool saturate)
{
	static double values[ROWS_MAX];

	for (size_t i = 0; i < count; i++)
		values[i] = inputs[i];
	mode_set_hostile(true);
	for (size_t i = 0; i < count; i++)
		element_from_double(type, expected + i * element_size(type), values[i], saturate);
	mode_set_hostile(false);
}

/* A fold of one partial is a conversion, but only FP8 saturates, and an E5M2 infinity stays. */
static void check_rounding(const char *what, enum element_type type, const float *inputs,
			   size_t count, bool saturate)
{
	if (saturate && element_size(type) > 1)
		return;
	for (size_t i = 0; i < count; i++) {
		if (type == ELEMENT_E5M2 && isinf(inputs[i]))
			code_set(expected, 1, i, inputs[i] < 0 ? 0xfc : 0x7c);
	}
	check(what, (struct fold_spec){.type = type, .no_saturate = !saturate},
	      &(struct fold_source){inputs, true}, 1, count);
}

static void test_round(void **state UNUSED)
{
	static float inputs[ROWS_MAX];

	for (size_t t = 0; t < ARRAY_SIZE(narrow_types); t++) {
		enum element_type type = narrow_types[t];
		const struct table *table = table_read("round", type);

		for (size_t i = 0; i < table->row_count; i++)
			code_set(inputs, 4, i, table->rows[i][0]);
		for (int saturate = 0; saturate < 2; saturate++) {
			convert(type, inputs, table->row_count, saturate);
			for (size_t i = 0; i < table->row_count; i++)
				assert_int_equal(code_get(expected, element_size(type), i),
						 table->rows[i][1 + saturate]);
			check_rounding("round", type, inputs, table->row_count, saturate);
		}
	}
}

static void sweep_block(enum element_type type, const uint64_t *row)
{
	static const uint32_t low_bits[] = {0, 1, 0xfff};
	static float inputs[SWEEP_INPUTS];

	for (size_t i = 0; i < SWEEP_INPUTS; i++)
		code_set(inputs, 4, i, row[0] << 23 | i / 3 << 12 | low_bits[i % 3]);
	for (int saturate = 0; saturate < 2; saturate++) {
		convert(type, inputs, SWEEP_INPUTS, saturate);
		assert_int_equal(crc(expected, SWEEP_INPUTS * element_size(type)),
				 row[1 + saturate]);
		check_rounding("sweep", type, inputs, SWEEP_INPUTS, saturate);
	}
}

static void test_sweep(void **state UNUSED)
{
	for (size_t t = 0; t < ARRAY_SIZE(narrow_types); t++) {
		const struct table *table = table_read("sweep", narrow_types[t]);

		assert_int_equal(table->row_count, 512);
		for (size_t i = 0; i < table->row_count; i++)
			sweep_block(narrow_types[t], table->rows[i]);
	}
}

/* What fold() gives has the file's CRC, and every variant gives that. */
static void pair_row(enum element_type type, const uint64_t *row)
{
	const struct fold_spec columns[] = {
		{.type = type},
		{.type = type, .no_saturate = true},
		{.type = type, .op = ELEMENT_MIN},
		{.type = type, .op = ELEMENT_MAX},
	};
	uint8_t a[256], b[256];
	const struct fold_source sources[] = {{a, false}, {b, false}};

	for (int i = 0; i < 256; i++) {
		a[i] = row[0];
		b[i] = i;
	}
	for (size_t c = 0; c < ARRAY_SIZE(columns); c++) {
		fold(&columns[c], expected, sources, 2, 256);
		assert_int_equal(crc(expected, 256), row[1 + c]);
		check("pairs", columns[c], sources, 2, 256);
	}
}

static void test_pairs(void **state UNUSED)
{
	for (size_t t = 0; t < ARRAY_SIZE(fp8_types); t++) {
		const struct table *table = table_read("pairs", fp8_types[t]);

		assert_int_equal(table->row_count, 256);
		for (size_t i = 0; i < table->row_count; i++)
			pair_row(fp8_types[t], table->rows[i]);
	}
}

/* The cases with one n and g, side by side and repeated to an odd length past a whole tile. */
struct batch {
	enum element_type type;
	unsigned n, g;
	const uint64_t *cases[ROWS_MAX];
	size_t case_count;
	size_t count;
	struct fold_source sources[SOURCES_MAX];
};

static void batch_column(const struct batch *batch, size_t column, void *array, size_t size)
{
	for (size_t i = 0; i < batch->count; i++)
		code_set(array, size, i, batch->cases[i % batch->case_count][column]);
}

static void check_column(const struct batch *batch, const char *what, size_t column,
			 struct fold_spec spec)
{
	spec.type = batch->type;
	spec.ranks = batch->n;
	batch_column(batch, column, expected,
		     spec.partial ? fold_partial_size(spec.type, spec.op)
				  : element_size(spec.type));
	check(what, spec, batch->sources, batch->n, batch->count);
}

static void check_tree(const struct batch *batch, size_t column, enum element_op op)
{
	struct fold_spec leaf = {.type = batch->type, .op = op, .partial = true};
	size_t bytes = batch->count * fold_partial_size(batch->type, op);
	unsigned leaves = (batch->n + batch->g - 1) / batch->g;
	char *partials = malloc(leaves * bytes);
	struct fold_source sources[SOURCES_MAX];

	for (unsigned i = 0; i < leaves; i++) {
		const struct fold_source *children = &batch->sources[i * batch->g];
		unsigned child_count = MIN(batch->g, batch->n - i * batch->g);

		fold(&leaf, expected, children, child_count, batch->count);
		check("leaf", leaf, children, child_count, batch->count);
		sources[i] =
			(struct fold_source){memcpy(partials + i * bytes, expected, bytes), true};
	}
	batch_column(batch, column, expected, element_size(batch->type));
	check("tree", (struct fold_spec){batch->type, op, .ranks = batch->n}, sources, leaves,
	      batch->count);
	free(partials);
}

static void check_reduce(const struct batch *batch)
{
	check_column(batch, "acc", ACC, (struct fold_spec){.partial = true});
	check_column(batch, "sum", SUM, (struct fold_spec){0});
	check_column(batch, "nosat", NOSAT, (struct fold_spec){.no_saturate = true});
	check_column(batch, "min", MINIMUM, (struct fold_spec){.op = ELEMENT_MIN});
	check_column(batch, "max", MAXIMUM, (struct fold_spec){.op = ELEMENT_MAX});
	check_tree(batch, TREE, ELEMENT_SUM);
	check_tree(batch, MINIMUM, ELEMENT_MIN);
}

/* Its columns up to `tree` are those of a sum. */
static void check_product(const struct batch *batch)
{
	check_column(batch, "acc", ACC, (struct fold_spec){.op = ELEMENT_PROD, .partial = true});
	check_column(batch, "prod", SUM, (struct fold_spec){.op = ELEMENT_PROD});
	check_column(batch, "nosat", NOSAT,
		     (struct fold_spec){.op = ELEMENT_PROD, .no_saturate = true});
	check_tree(batch, TREE, ELEMENT_PROD);
}

static const enum element_op operator_columns[] = {ELEMENT_PROD, ELEMENT_AVG,  ELEMENT_BAND,
						   ELEMENT_BOR,  ELEMENT_BXOR, ELEMENT_LAND,
						   ELEMENT_LOR,  ELEMENT_LXOR};

static void check_operators(const struct batch *batch)
{
	for (size_t i = 0; i < ARRAY_SIZE(operator_columns); i++) {
		check_column(batch, "flat", G + 1 + i,
			     (struct fold_spec){.op = operator_columns[i]});
		check_tree(batch, G + 1 + i, operator_columns[i]);
	}
}

struct file_kind {
	const char *name;
	size_t inputs; /* the column of the first */
	void (*check)(const struct batch *batch);
};

static void check_batch(const struct file_kind *kind, struct batch *batch)
{
	size_t size = element_size(batch->type);
	size_t stride = batch->count * size + 1; /* so the sources' alignments differ */
	char *inputs = malloc(batch->n * stride);

	for (unsigned s = 0; s < batch->n; s++) {
		batch_column(batch, kind->inputs + s, inputs + s * stride, size);
		batch->sources[s] = (struct fold_source){inputs + s * stride, false};
	}
	kind->check(batch);
	free(inputs);
}

static void check_file(const struct file_kind *kind, enum element_type type)
{
	static struct batch batch;
	const struct table *table = table_read(kind->name, type);
	bool done[ROWS_MAX] = {false};

	for (size_t first = 0; first < table->row_count; first++) {
		if (done[first])
			continue;
		batch = (struct batch){type, table->rows[first][N], table->rows[first][G],
				       .cases = {table->rows[first]}, .case_count = 1};
		for (size_t i = first + 1; i < table->row_count; i++) {
			if (table->rows[i][N] == batch.n && table->rows[i][G] == batch.g) {
				batch.cases[batch.case_count++] = table->rows[i];
				done[i] = true;
			}
		}
		batch.count = (batch.case_count + FOLD_TILE_BYTES_MAX / sizeof(float)) | 1;
		check_batch(kind, &batch);
	}
}

static void test_reduce(void **state UNUSED)
{
	const struct file_kind reduce = {"reduce", INPUTS, check_reduce};
	const struct file_kind product = {"product", TREE + 1, check_product};
	const struct file_kind operators = {"operators", G + 1 + ARRAY_SIZE(operator_columns),
					    check_operators};

	for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++) {
		check_file(&reduce, type);
		check_file(element_is_integer(type) ? &operators : &product, type);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_decode), cmocka_unit_test(test_round),
		cmocka_unit_test(test_sweep),  cmocka_unit_test(test_pairs),
		cmocka_unit_test(test_reduce),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
